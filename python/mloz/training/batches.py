"""Blocks of data in the order that the sums want: each batch of columns side by side in memory."""

import math

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.io.reading import Reader
from mloz.training.job import BLOCK_STEPS

BATCH_COLUMNS = 32  # two cache lines of single precision, and enough work to be worth each call of NumPy


def batch_count(columns: int) -> int:
    """Return the number of batches that hold so many columns."""
    return math.ceil(columns / BATCH_COLUMNS)


def padded_count(columns: int) -> int:
    """Return the number of columns, with those that fill up the last batch."""
    return BATCH_COLUMNS * batch_count(columns)


def columns_of(batch: int) -> slice:
    """Return the columns of one batch. Those of the last may run past the tile's end."""
    return slice(batch * BATCH_COLUMNS, (batch + 1) * BATCH_COLUMNS)


class BatchReader:
    """Reads one quantity's blocks. Fresh pages cost as much as the reading, so a block that is given back is reused."""

    def __init__(self, levels: int, columns: int) -> None:
        self._shape = (batch_count(columns), BLOCK_STEPS, levels, BATCH_COLUMNS)
        self._given_back: list[Floats] = []

    def read(self, reader: Reader, rows: slice | Ints) -> Floats:
        """Return these rows as (batch, time, level, column of the batch). The last batch is padded with zeros."""
        block = self._given_back.pop() if self._given_back else np.zeros(self._shape, np.float32)
        steps_read = 0
        for slab in reader.slabs(rows):
            _copy_into_batches(slab, block[:, steps_read : steps_read + len(slab)])
            steps_read += len(slab)
        return block[:, :steps_read]

    def give_back(self, block: Floats) -> None:
        """Take back a result of `read` that the caller is done with."""
        self._given_back.append(np.asarray(block.base))


def _copy_into_batches(slab: Floats, batches: Floats) -> None:
    """Copy (time, level, column) into (batch, time, level, column of the batch)."""
    steps, levels, columns = slab.shape
    whole, rest = divmod(columns, BATCH_COLUMNS)
    in_whole_batches = slab[:, :, : columns - rest].reshape(steps, levels, whole, BATCH_COLUMNS)
    batches[:whole] = np.moveaxis(in_whole_batches, 2, 0)
    if rest:
        batches[whole, :, :, :rest] = slab[:, :, -rest:]
