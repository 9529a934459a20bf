"""Blocks of data in the order that the sums want: each batch of columns side by side in memory."""

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.io.reading import Field, Reader

BATCH_COLUMNS = 16  # one cache line of single precision
_BATCH_ROW = np.dtype(f"V{4 * BATCH_COLUMNS}")


def batch_count(columns: int) -> int:
    return -(-columns // BATCH_COLUMNS)


def in_batches(field: Field, reader: Reader, rows: slice | Ints) -> Floats:
    """Read some rows as (time, batch, level, column of the batch). The last batch is padded with zeros."""
    whole, rest = divmod(len(field.grid), BATCH_COLUMNS)
    block = np.empty((len(field.times[rows]), whole + bool(rest), len(field.levels), BATCH_COLUMNS), np.float32)
    block[:, whole:] = 0
    filled = 0
    for slab in reader.slabs(rows):
        target = block[filled : filled + len(slab)]
        if whole:
            columns = slab[:, :, : whole * BATCH_COLUMNS]
            if slab.strides[2] != 4:
                columns = columns.copy()
            # NumPy moves a batch's row several times faster as one opaque item.
            target[:, :whole].view(_BATCH_ROW)[..., 0] = columns.view(_BATCH_ROW).transpose(0, 2, 1)
        if rest:
            target[:, whole, :, :rest] = slab[:, :, -rest:]
        filled += len(slab)
    return block
