"""A climatology: the mean of each calendar month, summed block by block."""

from itertools import pairwise

import numpy as np

from mloz.arrays import Floats, Ints, Mask
from mloz.io.reading import Field, Reader
from mloz.statistics.weighting import ratio


class MonthlyMeans:
    """Of values that have the given shape at each time, such as (level, column). NaN is passed over."""

    def __init__(self, *shape: int) -> None:
        self.total = np.zeros((12, *shape))
        self.count = np.zeros((12, *shape), np.int32)

    def add(self, months: Ints, values: Floats, part: int | slice = slice(None)) -> None:
        """`values` is (time, ...), for `part` of the first axis. `months` are numbered `12 * year + month - 1`."""
        for start, stop in pairwise([0, *(np.flatnonzero(np.diff(months)) + 1).tolist(), len(months)]):
            days = values[start:stop]
            total, count = days.sum(axis=0), stop - start
            if np.isnan(total.max()):
                present = days == days
                # Clearing the bits of the gaps is several times faster than np.where.
                total = (days.view(f"i{days.itemsize}") * present).view(days.dtype).sum(axis=0)
                count = present.view(np.uint8).sum(axis=0, dtype=np.min_scalar_type(len(days)))
            self.total[months[start] % 12, part] += total
            self.count[months[start] % 12, part] += count

    def by_month(self, dtype: type = float) -> Floats:
        """(12, ...) from January, with NaN where a month has no value."""
        means: Floats = np.empty(self.total.shape, dtype)
        for month in range(12):  # one at a time, since a fine grid's twelve take gigabytes
            means[month] = ratio(self.total[month], self.count[month])
        return means

    def means(self) -> tuple[Floats, Mask]:
        """(column, month, level) with empty months filled in, and (column, level): ever seen.

        The shape is (level, column), or (batch, level, column of the batch).
        """
        total, count = (
            np.moveaxis(each, (0, -2), (-2, -1)).reshape(-1, 12, each.shape[-2]) for each in (self.total, self.count)
        )
        means, seen = total / np.maximum(count, 1), count > 0
        months = np.arange(12)
        for column, level in np.argwhere(seen.any(axis=1) & ~seen.all(axis=1)):
            known = seen[column, :, level]
            means[column, :, level] = np.interp(months, months[known], means[column, known, level], period=12)
        return np.ascontiguousarray(means, np.float32), np.asarray(seen.any(axis=1))


def calendar_means(series: Floats, months: Ints) -> Floats:
    """(12, ...): `MonthlyMeans.by_month` of a series (time, ...) that is in memory."""
    flat = series.reshape(len(series), -1)
    monthly = MonthlyMeans(flat.shape[1])
    monthly.add(months, flat)
    return monthly.by_month().reshape(12, *series.shape[1:])


def ozone_climatology(field: Field) -> tuple[Floats, Mask]:
    """`MonthlyMeans.means` of a whole field of ozone."""
    monthly = MonthlyMeans(len(field.level_order), len(field.grid))
    with Reader(field) as reader:
        for rows, ozone in reader.blocks():
            monthly.add(field.times.months[rows], ozone)
    return monthly.means()
