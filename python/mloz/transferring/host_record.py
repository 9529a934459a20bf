"""The temperature of the host's calibration run, brought onto the set's levels."""

import calendar
from collections.abc import Iterator

import numpy as np

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.geometry.levels import TOP_MARGIN, Levels, Vertical, position_label, upward
from mloz.inference.host_columns import HostColumns, PredictorSpline, start_at_ground
from mloz.inference.runner import below_thermosphere
from mloz.io.reading import Field, LevelReader, Reader
from mloz.io.reading.ground import buried_levels, fill_below_ground
from mloz.runtime.progress import Progress
from mloz.statistics.climatology import MonthlyClimatology
from mloz.statistics.month_averager import rows_in_covered_months

_LEVEL_FIELDS: dict[Vertical, str] = {"height": "z_mc, zg or Z3", "pressure": "pres or pfull"}


class HostRecord:
    """Gives the statistics of the host's temperature on the set's predictor levels.

    Only months with most of their days count. Each method makes one pass over the record.
    """

    def __init__(self, field: Field, predictors: Levels) -> None:
        """`predictors` are the set's temperature levels in the host's columns."""
        _check_levels(field, predictors)
        self.field = _in_covered_months(below_thermosphere(field, predictors))
        self.predictors = predictors
        self._spline = PredictorSpline(predictors, engine=None)

    def monthly_means(self, progress: Progress) -> Floats:
        """Return (calendar month, predictor, column) the mean in K.

        It is NaN in every month where, at any step, the host has no temperature above or none below the predictor.
        """
        means = self._spline_of_means(progress)
        if means is None:
            means = self._means_of_splines(progress)
        if np.isnan(means[0]).all(axis=0).any():
            raise MlozError(f"in some columns, {self.field} does not reach any predictor at every step")
        return means

    def monthly_variances(self, cycle: Floats, terms: Floats, progress: Progress) -> Floats:
        """Return (calendar month, predictor, column) the mean square in K² of the departures from an annual cycle.

        The cycle is `terms` (time, term) times `cycle` (term, predictor, column).
        """
        squares = MonthlyClimatology(len(self.predictors), len(self.field.grid))
        for rows, temperature in self._on_predictors(progress):
            usual = np.tensordot(terms[rows].astype(cycle.dtype), cycle, 1)
            squares.add(self.field.times.months[rows], (temperature - usual) ** 2)
        return squares.by_month()

    def _spline_of_means(self, progress: Progress) -> Floats | None:
        """Return the means the quick way, or None if the levels move or the record has a gap.

        A spline on fixed levels is linear in the temperature, so it is needed for only twelve means.
        """
        field = self.field
        if field.motion:
            return None
        climatology = MonthlyClimatology(len(field.levels), len(field.grid))
        with Reader(field) as reader:
            for rows, temperature in reader.blocks():
                if np.isnan(temperature.max()):
                    return None
                climatology.add(field.times.months[rows], temperature)
                progress(rows.stop / len(field.times))
        means = HostColumns(climatology.by_month(np.float32), field.levels.positions.T[None])
        return self._spline.interpolate(means)

    def _means_of_splines(self, progress: Progress) -> Floats:
        """Return the means of the steps, each splined from its own levels."""
        climatology = MonthlyClimatology(len(self.predictors), len(self.field.grid))
        for rows, temperature in self._on_predictors(progress):
            climatology.add(self.field.times.months[rows], temperature)
        means = climatology.by_month(np.float32)
        lacks_a_step = climatology.count.sum(axis=0) < len(self.field.times)
        means[:, lacks_a_step] = np.nan
        return means

    def _on_predictors(self, progress: Progress) -> Iterator[tuple[slice, Floats]]:
        """Yield the rows of each block, and its temperature (time, predictor, column)."""
        with Reader(self.field) as reader, LevelReader(self.field) as level_reader:
            for rows, temperature in reader.blocks():
                levels = level_reader.read(rows)
                columns = HostColumns(levels.blank(temperature), levels.positions)
                yield rows, self._spline.interpolate(self._without_gaps(columns, rows))
                progress(rows.stop / len(self.field.times))

    def _without_gaps(self, columns: HostColumns, rows: slice) -> HostColumns:
        """Return the columns from the ground up. A gap anywhere else is refused."""
        if not np.isnan(columns.temperature.max()):
            return columns
        field = self.field
        buried = buried_levels(columns.temperature, field.levels)
        missing = np.isnan(fill_below_ground(columns.temperature, buried))
        if missing.any():
            step, level, column = np.argwhere(missing)[-1]
            raise MlozError(
                f"{field} is missing above the ground: at {field.times.label(rows.start + step)}, "
                f"{position_label(field.levels.positions[column, level], field.levels.vertical)}, longitude "
                f"{field.grid.lon[column]:.6g}, latitude {field.grid.lat[column]:.6g}; leave it out with --period"
            )
        return start_at_ground(columns, buried, field.levels.vertical, engine=None)


def _check_levels(field: Field, predictors: Levels) -> None:
    """Raise unless the host's levels are of the set's kind, and reach nearly to its top."""
    vertical = predictors.vertical
    if field.levels.vertical != vertical:
        raise MlozError(
            f"the set was trained on {vertical} levels, but {field} is on {field.levels.vertical} levels; add the "
            f"host's {vertical} field ({_LEVEL_FIELDS[vertical]}) to its files, and name any other with --level-field"
        )
    host_top = upward(field.levels.positions[:, -1], vertical)
    wanted_top = upward(predictors.positions[:, -1], vertical)
    is_too_low = host_top < wanted_top - TOP_MARGIN[vertical]
    covers_a_predictor = field.levels.covers(predictors).any(axis=1)
    if is_too_low.any() or not covers_a_predictor.all():
        raise MlozError(
            f"{field} has {field.levels.describe()}, which falls well short of the top predictor at "
            f"{position_label(predictors.typical[-1], vertical)}; train with a lower --top"
        )


def _in_covered_months(field: Field) -> Field:
    """Return the field without the months that lack too many days. Every calendar month must be left."""
    rows = rows_in_covered_months(field.times)
    absent = np.setdiff1d(np.arange(12), field.times.months[rows] % 12)
    if len(absent):
        raise MlozError(
            f"transfer needs one whole year, but {field} has {field.times.describe()}, "
            f"with no whole {calendar.month_name[absent[0] + 1]}"
        )
    return field.at_rows(rows)
