"""Area-weighted means over bands of latitude."""

import numpy as np

from mloz.arrays import Floats
from mloz.geometry.grid import Grid
from mloz.statistics.weighting import ratio

_MOST_BANDS = 36


class Zones:
    """A coarse grid's own rows, or else bands of five degrees."""

    def __init__(self, grid: Grid) -> None:
        rows = np.round(grid.lat, 3)
        if len(np.unique(rows)) > _MOST_BANDS:
            rows = np.minimum((grid.lat + 90) // 5, 35)
        band = np.unique(rows, return_inverse=True)[1]
        self.matrix = np.zeros((len(grid), band.max() + 1))
        """(column, band) shares of the whole area"""
        self.matrix[np.arange(len(grid)), band] = grid.weights()
        self.area = self.matrix.sum(axis=0)
        self.lat = grid.lat @ self.matrix / self.area

    def mean(self, values: Floats) -> Floats:
        """(..., column) to (..., band), passing over NaN."""
        return ratio(np.nan_to_num(values) @ self.matrix, ~np.isnan(values) @ self.matrix)
