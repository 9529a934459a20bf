"""The inputs that a trained model is applied to, as samples."""

from collections.abc import Iterator

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.errors import MlozError
from mloz.io.reading import Archive
from mloz.surface.data.gridded import Gridded
from mloz.surface.data.inputs import SortedInputs
from mloz.surface.data.options import InputOptions
from mloz.surface.data.samples import GEOGRAPHY, Samples
from mloz.surface.data.stations import StationTable
from mloz.surface.model.bias_model import BiasModel

# How far values must lie from the training data to be in another unit, in multiples of the training range.
_SHIFTED = 2
_GROWN = 50
_SHRUNK = 1e-3
_MIN_SAMPLES_TO_SEE_SHRINKING = 20


def open_inputs(model: BiasModel, inputs: SortedInputs, options: InputOptions) -> StationTable | Gridded:
    """Return the tables or the gridded run, which must have the model's ozone and all its predictors."""
    if not inputs.tables:
        return open_gridded(model, inputs, options)
    if inputs.gridded:
        raise MlozError("give either gridded files or tables")
    return StationTable(inputs.tables, _needed_names(model), options)


def open_gridded(model: BiasModel, inputs: SortedInputs, options: InputOptions) -> Gridded:
    """Return the gridded run, which must have the model's ozone and all its predictors."""
    archive = Archive(inputs.gridded, options.reading)
    absent = [name for name in _needed_names(model) if name not in archive.catalogue.variables]
    if absent:
        raise MlozError(f"the model needs {', '.join(absent)}, which {archive.catalogue} lacks")
    run = Gridded(archive, model.ozone.name, options.model_units, options.coverage)
    if model.measure == "mda8":
        run.ozone_series.require_mda8("this bias was learned for them")
    return run


def _needed_names(model: BiasModel) -> list[str]:
    names = dict.fromkeys(variable.name for variable in (model.ozone, *model.predictors))
    return [name for name in names if name not in GEOGRAPHY]


def months_to_correct(model: BiasModel, run: Gridded) -> Ints:
    """Return all the months of the run's ozone, each of which must have every predictor."""
    months = run.months()
    for predictor in model.predictors:
        absent = np.setdiff1d(months, run.months([predictor.name]))
        if len(absent):
            year, month = divmod(absent[0], 12)
            raise MlozError(f"{predictor.name} lacks {year}-{month + 1:02d}; narrow the --period")
    return months


def samples_in_parts(model: BiasModel, source: StationTable | Gridded) -> Iterator[Samples]:
    """Yield the samples of a table chunk by chunk, or those of a gridded run month by month."""
    if isinstance(source, StationTable):
        for rows in source.chosen_rows():
            samples, _ = rows.samples(model.ozone, model.predictors)
            refuse_other_units(model, samples)
            yield samples
        return

    is_checked = False  # a run has one unit throughout, so one month is enough
    months = months_to_correct(model, source)
    for samples in source.samples(model.ozone, model.predictors, months, model.measure == "mda8"):
        if not is_checked:
            refuse_other_units(model, samples)
            is_checked = bool(samples.complete.any())
        yield samples


def refuse_other_units(model: BiasModel, samples: Samples) -> None:
    """Refuse a predictor that lies far from all its training data. Where units are unstated, that is the only sign."""
    for row, predictor in enumerate(model.predictors):
        values = samples.values[row]
        low = model.ranges.low[row]
        high = model.ranges.high[row]
        if predictor.is_measured and _lies_far_from(values, low, high):
            raise MlozError(
                f"{predictor.name} runs from {np.nanmin(values):.4g} to {np.nanmax(values):.4g}, but from {low:.4g} "
                f"to {high:.4g} {predictor.units} in training; it seems to be in another unit"
            )


def _lies_far_from(values: Floats, low: float, high: float) -> bool:
    span = high - low
    if span == 0 or np.isnan(values).all():
        return False
    least = np.nanmin(values)
    most = np.nanmax(values)
    is_shifted = least > high + _SHIFTED * span or most < low - _SHIFTED * span
    is_grown = np.nanmedian(values) > high + _GROWN * span
    can_be_shrunk = len(values) >= _MIN_SAMPLES_TO_SEE_SHRINKING and least < most
    is_shrunk = can_be_shrunk and max(-least, most) < _SHRUNK * span
    return bool(is_shifted or is_grown or is_shrunk)
