"""Seasonal means of raw and corrected ozone, and their change over the paper's regions."""

import numpy as np

from mloz.arrays import Floats, Ints, Mask
from mloz.errors import MlozError
from mloz.geometry.grid import Grid
from mloz.statistics.climatology import MonthlyClimatology
from mloz.statistics.weighting import weighted_mean
from mloz.surface.data.samples import signed_longitude

SEASONS = ("DJF", "MAM", "JJA", "SON", "annual")
REGIONS = {
    "globe": (-90, 90, -180, 180),
    "North America": (15, 55, -125, -60),
    "Europe": (25, 65, -10, 50),
    "East Asia": (15, 50, 95, 160),
    "South Asia": (5, 35, 50, 95),
}
"""South, north, west and east edges, in degrees."""


class SeasonalMeans:
    """Accumulates one run's raw and corrected ozone, month by month."""

    def __init__(self, grid: Grid, months: Ints, present_grid: Grid) -> None:
        """Prepare for a run on `grid` with these months. Its means come in the order of the present run's columns."""
        self._order = grid.find(present_grid, "the future run", "the present run")
        if len(np.unique(months % 12)) < 12:
            raise MlozError("seasonal changes need every month of the year in both runs")
        self._monthly = MonthlyClimatology(2, len(grid))

    def add(self, month: int, raw: Floats, corrected: Floats) -> None:
        """Take one month's (column,) values. Raw ozone counts only where it could be corrected."""
        both = np.where(np.isnan(corrected), np.nan, [raw, corrected])
        self._monthly.add(np.array([month]), both[None])

    def means(self) -> Floats:
        """Return (raw or corrected, season, column). Months count equally."""
        by_month = self._monthly.by_month().swapaxes(0, 1)
        from_december = np.roll(by_month, 1, axis=1)
        seasons = from_december.reshape(2, 4, 3, -1).mean(axis=2)
        annual = seasons.mean(axis=1, keepdims=True)
        return np.concatenate([seasons, annual], axis=1)[..., self._order]


def regional_changes(grid: Grid, change: Floats) -> dict[str, dict[str, dict[str, float]]]:
    """Return the area-weighted means of (raw or corrected, season, column), by region and season."""
    changes: dict[str, dict[str, dict[str, float]]] = {}
    for region in REGIONS:
        inside = _in_region(grid, region)
        if not inside.any():
            continue
        raw, corrected = weighted_mean(change, grid.weights() * inside)
        changes[region] = {}
        for index, season in enumerate(SEASONS):
            changes[region][season] = {"raw": float(raw[index]), "corrected": float(corrected[index])}
    return changes


def _in_region(grid: Grid, region: str) -> Mask:
    south, north, west, east = REGIONS[region]
    lon = signed_longitude(grid.lon)
    return (south <= grid.lat) & (grid.lat <= north) & (west <= lon) & (lon <= east)
