"""Blocks of data in the order that the sums want: each batch of columns side by side in memory."""

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.io.reading import Reader
from mloz.training.runs import BLOCK_STEPS

BATCH_COLUMNS = 32  # two cache lines of single precision, and enough work to be worth each call of NumPy
_BATCH_ROW = np.dtype(f"V{4 * BATCH_COLUMNS}")


def batch_count(columns: int) -> int:
    return -(-columns // BATCH_COLUMNS)


class BlockReader:
    """Reads one quantity's blocks. Fresh pages cost as much as the reading, so a block that is given back is reused."""

    def __init__(self, levels: int, columns: int) -> None:
        self._columns = columns
        self._shape = (batch_count(columns), BLOCK_STEPS, levels, BATCH_COLUMNS)
        self._given_back: list[Floats] = []

    def read(self, reader: Reader, rows: slice | Ints) -> Floats:
        """(batch, time, level, column of the batch). The last batch is padded with zeros."""
        block = self._given_back.pop() if self._given_back else np.zeros(self._shape, np.float32)
        whole, rest = divmod(self._columns, BATCH_COLUMNS)
        filled = 0
        for slab in reader.slabs(rows):
            target = block[:, filled : filled + len(slab)].swapaxes(0, 1)
            if whole:
                columns = slab[:, :, : whole * BATCH_COLUMNS]
                if slab.strides[2] != 4:
                    columns = columns.copy()
                # NumPy moves a batch's row several times faster as one opaque item.
                target[:, :whole].view(_BATCH_ROW)[..., 0] = columns.view(_BATCH_ROW).mT
            if rest:
                target[:, whole, :, :rest] = slab[:, :, -rest:]
            filled += len(slab)
        return block[:, :filled]

    def give_back(self, block: Floats) -> None:
        """The caller is done with a result of `read`."""
        self._given_back.append(np.asarray(block.base))
