"""The inputs that a trained model is applied to, as samples."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from mloz.arrays import Ints
from mloz.errors import MlozError
from mloz.io.reading import Archive
from mloz.surface.data.gridded import Gridded
from mloz.surface.data.inputs import SortedInputs
from mloz.surface.data.options import InputOptions
from mloz.surface.data.reference import require_hours
from mloz.surface.data.samples import GEOGRAPHY, Samples
from mloz.surface.data.stations import StationTable
from mloz.surface.model.bias_model import BiasModel

ModelOutput: TypeAlias = StationTable | Gridded
_ENOUGH_TO_JUDGE = 20


def open_output(model: BiasModel, inputs: SortedInputs, options: InputOptions) -> ModelOutput:
    needed = list(dict.fromkeys(each.name for each in (model.ozone, *model.predictors) if each.name not in GEOGRAPHY))
    if inputs.tables:
        if inputs.gridded:
            raise MlozError("give either gridded files or tables")
        return StationTable(inputs.tables, needed, options)
    archive = Archive(inputs.gridded, options.reading)
    if absent := [name for name in needed if name not in archive.catalogue.variables]:
        raise MlozError(f"the model needs {', '.join(absent)}, which {archive.catalogue} lacks")
    output = Gridded(archive, model.ozone.name, options.model_units, options.coverage)
    if model.measure == "mda8":
        require_hours(output, "this bias was learned for them")
    return output


def months_of(model: BiasModel, output: Gridded) -> Ints:
    """All the months of the ozone, each of which must have every predictor."""
    months = output.months()
    for each in model.predictors:
        if len(absent := np.setdiff1d(months, output.months([each.name]))):
            raise MlozError(f"{each.name} lacks {absent[0] // 12}-{absent[0] % 12 + 1:02d}; narrow the --period")
    return months


def each_part(model: BiasModel, output: ModelOutput) -> Iterator[Samples]:
    """A table block by block, or a grid month by month."""
    if isinstance(output, StationTable):
        parts: Iterator[Samples] = (rows.samples(model.ozone, model.predictors)[0] for rows in output.blocks())
    else:
        parts = output.samples(model.ozone, model.predictors, months_of(model, output), model.measure == "mda8")
    judged = False
    for part in parts:
        if not judged:
            refuse_other_units(model, part)
            judged = isinstance(output, Gridded) and bool(part.complete.any())
        yield part


def refuse_other_units(model: BiasModel, samples: Samples) -> None:
    """Where units are unstated or wrong, values far from all the training data are the only sign."""
    for each, values, low, high in zip(
        model.predictors, samples.values, model.ranges.low, model.ranges.high, strict=True
    ):
        if each.categories or each.name in GEOGRAPHY or high == low or np.isnan(values).all():
            continue
        least, most, span = np.nanmin(values), np.nanmax(values), high - low
        shifted = least > high + 2 * span or most < low - 2 * span
        grown = np.nanmedian(values) > high + 50 * span
        shrunk = len(values) >= _ENOUGH_TO_JUDGE and least < most and max(-least, most) < 1e-3 * span
        if shifted or grown or shrunk:
            raise MlozError(
                f"{each.name} runs from {least:.4g} to {most:.4g}, but from {low:.4g} to {high:.4g} "
                f"{each.units} in training; it seems to be in another unit"
            )
