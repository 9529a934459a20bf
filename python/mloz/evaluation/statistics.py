"""What is kept of an ozone record as it streams past."""

from dataclasses import dataclass

import numpy as np

from mloz.arrays import Floats, Ints, Mask
from mloz.constants import GRAVITY, OZONE_MASS_PER_DOBSON, OZONE_TO_AIR_MOLAR_MASS
from mloz.evaluation.zones import Zones
from mloz.geometry.grid import Grid
from mloz.geometry.levels import Levels, upward
from mloz.geometry.timeline import Timeline
from mloz.geometry.vertical import hydrostatic_pressure
from mloz.statistics.moments import departure_sums
from mloz.statistics.monthly import calendar_means
from mloz.statistics.weighting import ratio

PPMV = 1e6
_TYPICAL_TEMPERATURE = 240.0  # K


@dataclass(frozen=True)
class Point:
    lon: float
    lat: float
    position: float
    """m or Pa"""

    def find(self, grid: Grid, levels: Levels) -> tuple[int, int]:
        """The nearest level and column."""
        column = int(grid.nearest(np.array([self.lon]), np.array([self.lat]))[0])
        heights = upward(np.append(levels.positions[column], self.position), levels.vertical)
        return int(np.abs(heights[:-1] - heights[-1]).argmin()), column


class OzoneStatistics:
    """In ppmv: each point's mean and variance, monthly zonal means, and the chosen points' series."""

    def __init__(self, grid: Grid, levels: Levels, times: Timeline, points: list[Point]) -> None:
        self.grid, self.levels, self.times, self.zones = grid, levels, times, Zones(grid)
        self.months, self._month_of = np.unique(times.months, return_inverse=True)
        self.places = [point.find(grid, levels) for point in points]
        self.series = np.full((len(points), len(times)), np.nan, np.float32)
        shape = (len(levels), len(grid))
        self.count, self._sum, self._squares = np.zeros((3, *shape))
        self._origin = np.zeros(shape, np.float32)
        self._zonal_sum, self._zonal_weight = np.zeros((2, len(self.months), len(levels), len(self.zones.lat)))

    def add(self, columns: slice, rows: slice, ozone: Floats, gaps: Mask | None) -> None:
        """`ozone` is (time, level, column) in mol/mol. `gaps` must cover any NaN in it."""
        for point, (level, column) in enumerate(self.places):
            if columns.start <= column < columns.stop:
                place = (slice(None), level, column - columns.start)
                self.series[point, rows] = np.where(gaps is not None and gaps[place], np.nan, PPMV * ozone[place])
        origin, matrix = self._origin[:, columns], self.zones.matrix[columns]
        if rows.start == 0:
            origin[:] = np.nan_to_num(ozone[0])
        months = np.unique(self._month_of[rows])
        in_month = self._month_of[rows] == months[:, None]
        totals, squares = departure_sums(ozone, origin, in_month, gaps)
        self._squares[:, columns] += squares
        for month, steps, total in zip(months, in_month, totals, strict=True):
            count = np.full(origin.shape, steps.sum(), np.float32)
            if gaps is not None:
                count -= gaps[steps].sum(axis=0, dtype=np.int8)
            self._sum[:, columns] += total
            self.count[:, columns] += count
            self._zonal_sum[month] += (total + count * origin) @ matrix
            self._zonal_weight[month] += count @ matrix

    @property
    def mean(self) -> Floats:
        return PPMV * (self._origin + ratio(self._sum, self.count))

    @property
    def variance(self) -> Floats:
        return PPMV**2 * np.maximum(ratio(self._squares, self.count) - ratio(self._sum, self.count) ** 2, 0)

    @property
    def monthly(self) -> Floats:
        """(month, level, band)"""
        return PPMV * ratio(self._zonal_sum, self._zonal_weight)


def anomalies(series: Floats, months: Ints) -> Floats:
    """(month, ...) less the mean of each calendar month."""
    return np.asarray(series - calendar_means(series, months)[months % 12])


def trend_per_decade(series: Floats, months: Ints) -> Floats:
    """The slope of (month, ...), fitted together with a mean for each calendar month. NaN within one year."""
    decades = np.where(np.isnan(series), np.nan, (months / 120).reshape(-1, *[1] * (series.ndim - 1)))
    time, values = anomalies(decades, months), anomalies(series, months)
    return ratio(np.nansum(time * values, axis=0), np.nansum(time * time, axis=0))


def dobson_per_ppmv(levels: Levels, temperature: Floats | None) -> Floats:
    """(level, column): each layer's share of the column. `temperature` is its mean on the same levels.

    On heights, pressure is hydrostatic from a standard sea-level pressure.
    """
    pressure = levels.positions.T
    if levels.vertical == "height":
        kelvin = np.nan_to_num(_TYPICAL_TEMPERATURE if temperature is None else temperature, nan=_TYPICAL_TEMPERATURE)
        pressure = hydrostatic_pressure(pressure, kelvin)
    edges = np.vstack([pressure[:1], np.sqrt(pressure[1:] * pressure[:-1]), np.zeros_like(pressure[:1])])
    return np.asarray(-np.diff(edges, axis=0) / GRAVITY * OZONE_TO_AIR_MOLAR_MASS / OZONE_MASS_PER_DOBSON / PPMV)
