"""Blocks of data in the order that the sums want: each batch of columns side by side in memory."""

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.io.reading import Field, Reader
from mloz.training.runs import BLOCK_STEPS

BATCH_COLUMNS = 16  # one cache line of single precision
_BATCH_ROW = np.dtype(f"V{4 * BATCH_COLUMNS}")


def batch_count(columns: int) -> int:
    return -(-columns // BATCH_COLUMNS)


def empty_block(field: Field) -> Floats:
    """(time, batch, level, column of the batch). The last batch is padded with zeros."""
    return np.zeros((BLOCK_STEPS, batch_count(len(field.grid)), len(field.levels), BATCH_COLUMNS), np.float32)


def fill_block(block: Floats, reader: Reader, rows: slice | Ints) -> Floats:
    """Returns the filled part of `block`."""
    filled = 0
    for slab in reader.slabs(rows):
        target, (whole, rest) = block[filled : filled + len(slab)], divmod(slab.shape[2], BATCH_COLUMNS)
        if whole:
            columns = (
                slab[:, :, : whole * BATCH_COLUMNS]
                if slab.strides[2] == 4
                else slab[:, :, : whole * BATCH_COLUMNS].copy()
            )
            # NumPy moves a batch's row several times faster as one opaque item.
            target[:, :whole].view(_BATCH_ROW)[..., 0] = columns.view(_BATCH_ROW).transpose(0, 2, 1)
        if rest:
            target[:, whole, :, :rest] = slab[:, :, -rest:]
        filled += len(slab)
    return block[:filled]
