"""The inputs that a trained model is applied to."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from mloz.arrays import Ints
from mloz.errors import MlozError
from mloz.io.reading import Archive, ReadOptions
from mloz.surface.data.gridded import Gridded
from mloz.surface.data.inputs import Sorted
from mloz.surface.data.samples import GEOGRAPHY, Samples
from mloz.surface.data.stations import Stations
from mloz.surface.model.bias_model import BiasModel

Source: TypeAlias = Stations | Gridded


def open_source(model: BiasModel, inputs: Sorted, reading: ReadOptions) -> Source:
    needed = [each.name for each in (model.ozone, *model.predictors) if each.name not in GEOGRAPHY]
    if inputs.table is not None:
        if inputs.gridded or reading.period:
            raise MlozError("give either gridded files or one whole table")
        return inputs.stations(list(dict.fromkeys(needed)))
    archive = Archive([source.origin for source in inputs.gridded], reading)
    if absent := [name for name in dict.fromkeys(needed) if name not in archive.catalogue.variables]:
        raise MlozError(f"the model needs {', '.join(absent)}, which {archive.catalogue} lacks")
    return Gridded(archive, model.ozone.name)


def months_of(model: BiasModel, source: Gridded) -> Ints:
    """All the months of the ozone, each of which must have every predictor."""
    months = source.months([model.ozone.name])
    for each in model.predictors:
        if len(absent := np.setdiff1d(months, source.months([model.ozone.name, each.name]))):
            raise MlozError(f"{each.name} lacks {absent[0] // 12}-{absent[0] % 12 + 1:02d}; narrow the --period")
    return months


def each_part(model: BiasModel, source: Source) -> Iterator[Samples]:
    """A table whole, or a grid month by month."""
    if isinstance(source, Stations):
        parts = iter([source.samples(model.ozone, model.predictors)])
    else:
        parts = source.samples(model.ozone, model.predictors, months_of(model, source))
    for number, part in enumerate(parts):
        if number == 0:
            _refuse_other_units(model, part)
        yield part


def _refuse_other_units(model: BiasModel, samples: Samples) -> None:
    """Where units are unstated or wrong, values far from all the training data are the only sign."""
    for each, values, low, high in zip(
        model.predictors, samples.values, model.scaling.low, model.scaling.high, strict=True
    ):
        if each.categories or each.name in GEOGRAPHY or high == low or np.isnan(values).all():
            continue
        least, most = np.nanmin(values), np.nanmax(values)
        shrunk = len(values) >= 20 and least < most and max(-least, most) < 1e-3 * (high - low)
        if (
            least > high + 2 * (high - low)
            or most < low - 2 * (high - low)
            or np.nanmedian(values) > high + 50 * (high - low)
            or shrunk
        ):
            raise MlozError(
                f"{each.name} runs from {least:.4g} to {most:.4g}, but from {low:.4g} to {high:.4g} "
                f"{each.units} in training; it seems to be in another unit"
            )
