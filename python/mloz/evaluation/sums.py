"""What is kept of a field as it streams past: one group of columns after another, each in blocks of time."""

from collections.abc import Sequence

import numpy as np

from mloz.arrays import Floats, Mask
from mloz.evaluation.climate import Climate
from mloz.evaluation.points import Point
from mloz.evaluation.zones import Zones
from mloz.geometry.grid import Grid
from mloz.geometry.levels import Levels, upward
from mloz.geometry.timeline import Timeline
from mloz.geometry.vertical import interpolate
from mloz.statistics.climatology import calendar_means
from mloz.statistics.moments import departure_sums
from mloz.statistics.weighting import ratio


class ClimateSums:
    """Becomes a `Climate`. The values are multiplied by `unit`."""

    def __init__(
        self, grid: Grid, levels: Levels, times: Timeline, zones: Zones, unit: float, points: Sequence[Point] = ()
    ) -> None:
        self._levels, self._times, self._unit = levels, times, unit
        self._weights = zones.weights(grid)
        self._months = np.arange(times.months[0], times.months[-1] + 1)
        section = (len(levels), len(zones.lat))
        self._monthly_sum, self._monthly_weight = np.zeros((2, len(self._months), *section))
        self._variance_sum, self._variance_weight = np.zeros((2, *section))
        self._points = [_level_weights(grid, levels, point) for point in points]
        self._series = np.full((len(points), len(times)), np.nan, np.float32)

    @property
    def fixed_bytes(self) -> int:
        """With room for the copies that the comparison makes."""
        return 6 * self._monthly_sum.nbytes

    @property
    def column_bytes(self) -> int:
        """With a block that spans up to twelve months."""
        return 4 * int(self._weights.shape[1]) + (64 + 12 * 8) * len(self._levels)

    def start(self, columns: slice) -> None:
        """Begin a group of columns."""
        self._columns, self._matrix = columns, self._weights[columns].astype(np.float32).toarray()
        shape = (len(self._levels), len(self._matrix))
        self._count, self._sum, self._squares = np.zeros((3, *shape))
        # Departures from a typical value keep their digits in single precision.
        self._origin = np.zeros(shape, np.float32)

    def add(self, rows: slice, block: Floats, gaps: Mask | None) -> None:
        """`block` is (time, level, column). `gaps` must cover any NaN in it."""
        for series, (column, weights) in zip(self._series, self._points, strict=True):
            if self._columns.start <= column < self._columns.stop:
                place = (slice(None), weights != 0, column - self._columns.start)
                values = np.where(gaps is not None and gaps[place], np.nan, block[place])
                series[rows] = self._unit * values @ weights[weights != 0]
        if rows.start == 0:
            self._origin[:] = block[0] if gaps is None else np.nan_to_num(np.fmax.reduce(block))
        month_of = self._times.months[rows] - self._months[0]
        months = np.unique(month_of)
        in_month = month_of == months[:, None]
        totals, squares = departure_sums(block, self._origin, in_month, gaps)
        counts = in_month.sum(axis=1, dtype=np.float32)[:, None, None]
        if gaps is None:
            self._monthly_weight[months] += counts * self._matrix.sum(axis=0)
        else:
            counts = counts - np.stack([gaps[steps].sum(axis=0, dtype=np.int8) for steps in in_month])
            self._monthly_weight[months] += counts @ self._matrix
        self._squares += squares
        self._sum += totals.sum(axis=0)
        self._count += counts.sum(axis=0)
        totals += counts * self._origin
        self._monthly_sum[months] += totals @ self._matrix

    def finish(self) -> Floats:
        """End a group of columns. Returns its points' variance in time, (level, column)."""
        variance = np.maximum(ratio(self._squares, self._count) - ratio(self._sum, self._count) ** 2, 0) * self._unit**2
        self._variance_sum += np.nan_to_num(variance) @ self._matrix
        self._variance_weight += (self._count > 0) @ self._matrix
        del self._count, self._sum, self._squares, self._origin
        return np.asarray(variance)

    def climate(self) -> Climate:
        total, weight = self._unit * self._monthly_sum, self._monthly_weight
        mean_weight = calendar_means(weight, self._months)
        years = np.bincount(self._months % 12, minlength=12)[:, None, None]
        positions = self._weights.T @ self._levels.positions / self._weights.sum(axis=0)[:, None]
        return Climate(
            Levels(self._levels.vertical, positions),
            self._months,
            monthly=ratio(total, weight),
            cycle=ratio(calendar_means(total, self._months), mean_weight),
            sampling=np.nan_to_num(years * mean_weight),
            deviation=np.sqrt(ratio(self._variance_sum, self._variance_weight)),
            times=self._times,
            series=self._series,
        )


def gaps_in(block: Floats) -> Mask | None:
    """Where it is NaN, if anywhere."""
    return np.isnan(block) if np.isnan(block.max()) else None


def _level_weights(grid: Grid, levels: Levels, point: Point) -> tuple[int, Floats]:
    """The nearest column, and (level,) weights that interpolate it to the point; NaN if it does not reach that."""
    column = int(grid.nearest(point.lon, point.lat)[0])
    own, wanted = (upward(each, levels.vertical) for each in (levels.positions[column], np.array([point.position])))
    return column, interpolate(np.eye(len(levels)), own, wanted)[:, 0]
