"""A climatology: the mean of each of the twelve calendar months, over all the years of a record."""

import numpy as np

from mloz.arrays import Floats, Ints, Mask
from mloz.statistics.month_averager import runs_of, sum_and_count
from mloz.statistics.weighting import ratio


class MonthlyClimatology:
    """Accumulates the sum and the count of each calendar month, block by block. NaN is passed over."""

    def __init__(self, *shape: int) -> None:
        """Prepare for values that have this shape at each time, such as (level, column)."""
        self.total = np.zeros((12, *shape))
        self.count = np.zeros((12, *shape), np.int32)

    def add(self, months: Ints, values: Floats, part: slice = slice(None)) -> None:
        """Add `values` (time, ...), which fill `part` of the first axis of the shape.

        `months` (time,) are numbered `12 * year + month - 1`.
        """
        for steps in runs_of(months):
            calendar_month = months[steps.start] % 12
            total, count = sum_and_count(values[steps])
            self.total[calendar_month, part] += total
            self.count[calendar_month, part] += count

    def by_month(self, dtype: type = float) -> Floats:
        """Return the means (12, ...) from January on, with NaN where a month has no value."""
        means: Floats = np.empty(self.total.shape, dtype)
        for month in range(12):  # one at a time, since a fine grid's twelve take gigabytes
            means[month] = ratio(self.total[month], self.count[month])
        return means

    def observed(self) -> Mask:
        """Return (...) whether each point has any value."""
        return np.asarray(self.count.any(axis=0))

    def filled(self) -> Floats:
        """Return the means (12, ...) in single precision, without NaN.

        A month with no value is interpolated linearly between its neighbours. A point that was never observed is 0.
        """
        means = np.nan_to_num(self.by_month(), copy=False)
        months = np.arange(12)
        lacks_a_month = self.observed() & ~self.count.all(axis=0)
        for point in np.argwhere(lacks_a_month):
            cycle = means[:, *point]
            known = self.count[:, *point] > 0
            cycle[:] = np.interp(months, months[known], cycle[known], period=12)
        return means.astype(np.float32)


def calendar_means(series: Floats, months: Ints) -> Floats:
    """Return the mean (12, ...) of each calendar month of a series (time, ...) that is in memory."""
    flat = series.reshape(len(series), -1)
    climatology = MonthlyClimatology(flat.shape[1])
    climatology.add(months, flat)
    return climatology.by_month().reshape(12, *series.shape[1:])
