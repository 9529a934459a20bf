"""A climatology: the mean of each calendar month, summed block by block."""

from itertools import pairwise

import numpy as np

from mloz.arrays import Floats, Ints, Mask
from mloz.io.reading import Field, Reader


class MonthlyMeans:
    def __init__(self, levels: int, columns: int) -> None:
        self.total = np.zeros((12, levels, columns))
        self.count = np.zeros((12, levels, columns), np.int32)

    def add(self, months: Ints, values: Floats, columns: slice = slice(None)) -> None:
        """`values` is (time, level, column), and `months` rises."""
        for start, stop in pairwise([0, *(np.flatnonzero(np.diff(months)) + 1).tolist(), len(months)]):
            days = values[start:stop]
            total, count = days.sum(axis=0), stop - start
            if np.isnan(total.max()):
                present = days == days
                # Clearing the bits of the gaps is several times faster than np.where.
                total = (days.view(np.int32) * present).view(np.float32).sum(axis=0)
                count = present.view(np.int8).sum(axis=0, dtype=np.int8)
            self.total[months[start] % 12, :, columns] += total
            self.count[months[start] % 12, :, columns] += count

    def means(self) -> tuple[Floats, Mask]:
        """(column, month, level) with empty months filled in, and (column, level): ever observed."""
        means = (self.total / np.maximum(self.count, 1)).transpose(2, 0, 1)
        seen = self.count.transpose(2, 0, 1) > 0
        months = np.arange(12)
        for column, level in np.argwhere(seen.any(axis=1) & ~seen.all(axis=1)):
            known = seen[column, :, level]
            means[column, :, level] = np.interp(months, months[known], means[column, known, level], period=12)
        return np.ascontiguousarray(means, np.float32), np.asarray(seen.any(axis=1))


def monthly_means(field: Field) -> tuple[Floats, Mask]:
    """`MonthlyMeans.means` of a whole field."""
    monthly = MonthlyMeans(len(field.level_order), len(field.grid))
    with Reader(field) as reader:
        for rows, block in reader.blocks():
            monthly.add(field.times.months[rows], block)
    return monthly.means()
