"""The range of climates in the training data: each column's coldest and warmest year in the upper stratosphere."""

from collections.abc import Sequence

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.geometry.levels import Levels
from mloz.geometry.timeline import Timeline
from mloz.statistics.weighting import ratio
from mloz.storage.climate import watched_levels


def number_years(runs: Sequence[Timeline]) -> list[Ints]:
    """Number each step's year, counting on from run to run.

    A year is twelve months from the run's start. The months left over join the last, since they are mostly weather.
    """
    numbered, before = [], 0
    for times in runs:
        elapsed = times.months - times.months[0]
        whole_years = max(1, (elapsed[-1] + 1) // 12)
        numbered.append(before + np.minimum(elapsed // 12, whole_years - 1))
        before += whole_years
    return numbered


class YearlyMeans:
    """Sums the temperature of the watched layer over each year, block by block."""

    def __init__(self, predictors: Levels, years: int) -> None:
        watched = watched_levels(predictors.positions, predictors.vertical).T  # (level, column)
        self._lowest = int(watched.any(axis=1).argmax())
        self._watched = watched[self._lowest :]
        self.total = np.zeros((years, watched.shape[1]))
        self.count = np.zeros_like(self.total)

    def add(self, years: Ints, temperature: Floats, first: int) -> None:
        """Add a batch (time, level, column of the batch) of the columns from `first` on. Gaps are passed over."""
        batch = slice(first, first + temperature.shape[2])
        watched = self._watched[:, batch]
        upper = temperature[:, self._lowest :, : watched.shape[1]]
        layer = upper.sum(axis=1, where=watched) / watched.sum(axis=0)  # (time, column) K
        present = ~np.isnan(layer)
        numbers, starts = np.unique(years, return_index=True)
        self.total[numbers, batch] += np.add.reduceat(np.where(present, layer, 0), starts)
        self.count[numbers, batch] += np.add.reduceat(present, starts, dtype=float)

    def extremes(self) -> tuple[Floats, Floats]:
        """Return (column,) the coldest and the warmest year's departure from the mean of all, in K."""
        # cumsum adds year by year whatever the number of columns, so no bit depends on the tiling.
        overall = ratio(self.total.cumsum(axis=0)[-1], self.count.cumsum(axis=0)[-1])
        anomaly = np.nan_to_num(ratio(self.total, self.count) - overall)
        return anomaly.min(axis=0), anomaly.max(axis=0)
