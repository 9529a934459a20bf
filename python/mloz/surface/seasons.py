"""Seasonal means of raw and corrected ozone, and their change over the paper's regions."""

import numpy as np

from mloz.arrays import Floats, Ints, Mask
from mloz.errors import MlozError
from mloz.geometry.grid import Grid
from mloz.statistics.monthly import MonthlyMeans
from mloz.statistics.weighting import weighted_mean

SEASONS = ("DJF", "MAM", "JJA", "SON", "annual")
REGIONS = {
    "globe": (-90, 90, -180, 180),
    "North America": (15, 55, -125, -60),
    "Europe": (25, 65, -10, 50),
    "East Asia": (15, 50, 95, 160),
    "South Asia": (5, 35, 50, 95),
}
"""South, north, west and east edges, in degrees."""


def in_region(grid: Grid, region: str) -> Mask:
    south, north, west, east = REGIONS[region]
    lon = (grid.lon + 180) % 360 - 180
    return (south <= grid.lat) & (grid.lat <= north) & (west <= lon) & (lon <= east)


class SeasonalMeans:
    def __init__(self, grid: Grid, months: Ints) -> None:
        self.grid, self._months = grid, months
        self._monthly = MonthlyMeans(2, len(grid))

    @staticmethod
    def check(*runs: "SeasonalMeans") -> None:
        runs[1].grid.find(runs[0].grid, "the future run", "the present run")
        if any(len(np.unique(run._months % 12)) < 12 for run in runs):
            raise MlozError("seasonal changes need every month of the year in both runs")

    def add(self, month: int, raw: Floats, corrected: Floats) -> None:
        self._monthly.add(np.array([month]), np.where(np.isnan(corrected), np.nan, [[raw, corrected]]))

    def means(self, order: Grid) -> Floats:
        """(raw or corrected, season, column), with the columns in the given order. Months count equally."""
        monthly = self._monthly.by_month().swapaxes(0, 1)
        seasons = np.roll(monthly, 1, axis=1).reshape(2, 4, 3, -1).mean(axis=2)
        return np.concatenate([seasons, seasons.mean(axis=1, keepdims=True)], axis=1)[
            ..., self.grid.find(order, "", "")
        ]


def regional_changes(present: SeasonalMeans, future: SeasonalMeans) -> dict[str, dict[str, dict[str, float]]]:
    """Future minus present, weighted by area: by region and season, `raw` and `corrected`."""
    grid = present.grid
    change = future.means(grid) - present.means(grid)
    return {
        region: {
            season: {"raw": float(raw), "corrected": float(corrected)}
            for season, (raw, corrected) in zip(SEASONS, weighted_mean(change, grid.weights() * inside).T, strict=True)
        }
        for region in REGIONS
        if (inside := in_region(grid, region)).any()
    }
