"""The temperature of the host's calibration run, brought onto the set's levels."""

import calendar
from collections.abc import Iterator

import numpy as np

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.geometry.levels import TOP_MARGIN, Levels, Vertical, position_label, upward
from mloz.inference.factory import make_spline
from mloz.inference.runner import below_thermosphere
from mloz.io.reading import Field, Reader
from mloz.io.reading.ground import fill_below_ground
from mloz.runtime.progress import Progress
from mloz.statistics.monthly import MonthlyMeans

_LEAST_DAYS = 25  # in a month that counts
_LEVEL_FIELDS: dict[Vertical, str] = {"height": "z_mc, zg or Z3", "pressure": "pres or pfull"}


class HostRecord:
    """Only whole months count, and each calendar month counts equally however often it occurs."""

    def __init__(self, field: Field, predictors: Levels) -> None:
        """`predictors` are the set's temperature levels in the host's columns."""
        _check_levels(field, predictors)
        self.field = _whole_months(below_thermosphere(field, predictors))
        self.predictors = predictors
        self.reached = self.field.levels.reaches(predictors)
        """(column, predictor): whether the host has levels above and below it."""
        self._spline = make_spline(self.field.levels, predictors, engine=None)

    def monthly_means(self, progress: Progress) -> Floats:
        """(month, predictor, column) K. The spline is linear, so it is applied to the twelve means alone."""
        monthly = MonthlyMeans(len(self.field.levels), len(self.field.grid))
        for rows, temperature in self._blocks(progress):
            monthly.add(self.field.times.months[rows], temperature)
        return self._spline.interpolate(monthly.by_month(np.float32))

    def monthly_variances(self, cycle: Floats, terms: Floats, progress: Progress) -> Floats:
        """(month, predictor, column) K², about `terms` (time, term) times `cycle` (term, predictor, column)."""
        monthly = MonthlyMeans(*cycle.shape[1:])
        for rows, temperature in self._blocks(progress):
            anomaly = self._spline.interpolate(temperature) - np.tensordot(terms[rows].astype(cycle.dtype), cycle, 1)
            monthly.add(self.field.times.months[rows], anomaly**2)
        return monthly.by_month()

    def _blocks(self, progress: Progress) -> Iterator[tuple[slice, Floats]]:
        with Reader(self.field) as reader:
            for rows, temperature in reader.blocks():
                yield rows, self._without_gaps(temperature, rows) if np.isnan(temperature.max()) else temperature
                progress(rows.stop / len(self.field.times))

    def _without_gaps(self, temperature: Floats, rows: slice) -> Floats:
        field = self.field
        filled = fill_below_ground(temperature, field.levels)
        if (missing := np.isnan(filled)).any():
            step, level, column = np.argwhere(missing)[-1]
            raise MlozError(
                f"{field} is missing above the ground: at {field.times.label(rows.start + step)}, "
                f"{position_label(field.levels.positions[column, level], field.levels.vertical)}, longitude "
                f"{field.grid.lon[column]:.6g}, latitude {field.grid.lat[column]:.6g}; leave it out with --period"
            )
        return filled


def _check_levels(field: Field, predictors: Levels) -> None:
    vertical = predictors.vertical
    if field.levels.vertical != vertical:
        raise MlozError(
            f"the set was trained on {vertical} levels, but {field} is on {field.levels.vertical} levels; add the "
            f"host's {vertical} field ({_LEVEL_FIELDS[vertical]}) to its files, and name any other with --level-field"
        )
    host_top, wanted_top = (upward(levels.positions[:, -1], vertical) for levels in (field.levels, predictors))
    if (host_top < wanted_top - TOP_MARGIN[vertical]).any() or not field.levels.reaches(predictors).any(axis=1).all():
        raise MlozError(
            f"{field} has {field.levels.describe()}, which falls well short of the top predictor at "
            f"{position_label(predictors.typical[-1], vertical)}; train with a lower --top"
        )


def _whole_months(field: Field) -> Field:
    times = field.times
    months, steps = np.unique(times.months, return_counts=True)
    whole = months[steps >= _LEAST_DAYS] if times.step == "day" else months
    if len(absent := np.setdiff1d(np.arange(12), whole % 12)):
        raise MlozError(
            f"transfer needs one whole year, but {field} has {times.describe()}, "
            f"with no whole {calendar.month_name[absent[0] + 1]}"
        )
    return field.at_rows(np.flatnonzero(np.isin(times.months, whole)))
