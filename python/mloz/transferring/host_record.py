"""The temperature of the host's calibration run, brought onto the set's levels."""

import calendar
from collections.abc import Iterator

import numpy as np

from mloz.arrays import Floats, Mask
from mloz.errors import MlozError
from mloz.geometry.levels import TOP_MARGIN, Levels, Vertical, position_label, upward
from mloz.inference.host_columns import HostColumns, PredictorSpline, start_at_ground
from mloz.inference.runner import below_thermosphere
from mloz.io.reading import Field, LevelReader, Reader
from mloz.io.reading.ground import buried_levels, fill_below_ground
from mloz.runtime.progress import Progress, silent
from mloz.statistics.climatology import MonthlyClimatology

_LEAST_DAYS = 25  # in a month that counts
_LEVEL_FIELDS: dict[Vertical, str] = {"height": "z_mc, zg or Z3", "pressure": "pres or pfull"}


class HostRecord:
    """Only whole months count, and each calendar month counts equally however often it occurs."""

    def __init__(self, field: Field, predictors: Levels) -> None:
        """`predictors` are the set's temperature levels in the host's columns."""
        _check_levels(field, predictors)
        self.field = _whole_months(below_thermosphere(field, predictors))
        self.predictors = predictors
        self._spline = PredictorSpline(predictors, engine=None)
        self._means: Floats | None = None

    @property
    def reached(self) -> Mask:
        """(column, predictor): whether the host has temperature above and below it at every step."""
        return np.asarray(self.monthly_means(silent)[0].T != 0)

    def monthly_means(self, progress: Progress) -> Floats:
        """(month, predictor, column) K, and 0 where the predictor is not `reached`. The record is read only once."""
        if self._means is None:
            means = None if self.field.motion else self._spline_of_means(progress)
            self._means = np.nan_to_num(self._means_of_splines(progress) if means is None else means, copy=False)
            if not self._means[0].any(axis=0).all():
                raise MlozError(f"in some columns, {self.field} does not reach any predictor at every step")
        progress(1.0)
        return self._means

    def monthly_variances(self, cycle: Floats, terms: Floats, progress: Progress) -> Floats:
        """(month, predictor, column) K², about `terms` (time, term) times `cycle` (term, predictor, column)."""
        monthly = MonthlyClimatology(*cycle.shape[1:])
        for rows, columns in self._blocks(progress):
            anomaly = self._spline.interpolate(columns) - np.tensordot(terms[rows].astype(cycle.dtype), cycle, 1)
            monthly.add(self.field.times.months[rows], anomaly**2)
        return monthly.by_month()

    def _spline_of_means(self, progress: Progress) -> Floats | None:
        """The quick way: a spline on fixed levels is linear in the temperature. None if the record has a gap."""
        monthly = MonthlyClimatology(len(self.field.levels), len(self.field.grid))
        with Reader(self.field) as reader:
            for rows, temperature in reader.blocks():
                if np.isnan(temperature.max()):
                    return None
                monthly.add(self.field.times.months[rows], temperature)
                progress(rows.stop / len(self.field.times))
        return self._spline.interpolate(HostColumns(monthly.by_month(np.float32), self.field.levels.positions.T[None]))

    def _means_of_splines(self, progress: Progress) -> Floats:
        """Each step is splined from its own levels. A predictor that any step does not reach is NaN."""
        monthly = MonthlyClimatology(len(self.predictors), len(self.field.grid))
        for rows, columns in self._blocks(progress):
            monthly.add(self.field.times.months[rows], self._spline.interpolate(columns))
        means = monthly.by_month(np.float32)
        means[:, monthly.count.sum(axis=0) < len(self.field.times)] = np.nan
        return means

    def _blocks(self, progress: Progress) -> Iterator[tuple[slice, HostColumns]]:
        with Reader(self.field) as reader, LevelReader(self.field) as level_reader:
            for rows, temperature in reader.blocks():
                levels = level_reader.read(rows)
                yield rows, self._without_gaps(HostColumns(levels.blank(temperature), levels.positions), rows)
                progress(rows.stop / len(self.field.times))

    def _without_gaps(self, columns: HostColumns, rows: slice) -> HostColumns:
        if not np.isnan(columns.temperature.max()):
            return columns
        field = self.field
        buried = buried_levels(columns.temperature, field.levels)
        if (missing := np.isnan(fill_below_ground(columns.temperature, buried))).any():
            step, level, column = np.argwhere(missing)[-1]
            raise MlozError(
                f"{field} is missing above the ground: at {field.times.label(rows.start + step)}, "
                f"{position_label(field.levels.positions[column, level], field.levels.vertical)}, longitude "
                f"{field.grid.lon[column]:.6g}, latitude {field.grid.lat[column]:.6g}; leave it out with --period"
            )
        return start_at_ground(columns, buried, field.levels.vertical, engine=None)


def _check_levels(field: Field, predictors: Levels) -> None:
    vertical = predictors.vertical
    if field.levels.vertical != vertical:
        raise MlozError(
            f"the set was trained on {vertical} levels, but {field} is on {field.levels.vertical} levels; add the "
            f"host's {vertical} field ({_LEVEL_FIELDS[vertical]}) to its files, and name any other with --level-field"
        )
    host_top, wanted_top = (upward(levels.positions[:, -1], vertical) for levels in (field.levels, predictors))
    if (host_top < wanted_top - TOP_MARGIN[vertical]).any() or not field.levels.covers(predictors).any(axis=1).all():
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
