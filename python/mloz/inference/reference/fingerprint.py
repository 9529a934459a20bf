"""The number by which a restart knows its column of its set. docs/file-formats.md defines it."""

import numpy as np

from mloz.arrays import Floats, Mask

_SHORT = 2**24
_SHORT_PRIME, _LONG_PRIME = 16777213, 268435399
_SHORT_ARRAYS = ("coefficient", "ozone_mean", "temperature_mean", "temperature_scale")


def fingerprint(arrays: dict[str, np.ndarray]) -> Floats:
    """(column,) from the arrays that ozone depends on, as they are stored."""

    def words(values: np.ndarray) -> np.ndarray:
        rows = np.ascontiguousarray(values).reshape(len(values), int(np.prod(values.shape[1:])))
        return rows.view(np.int32 if rows.itemsize >= 4 else rows.dtype).astype(np.int64)

    short = sum(words(arrays[name].astype(np.float32)).sum(axis=1) for name in _SHORT_ARRAYS if name in arrays)
    long = sum(each @ np.arange(1, each.shape[1] + 1) % _LONG_PRIME for each in map(words, arrays.values()))
    return np.asarray(short % _SHORT_PRIME + _SHORT * (long % _LONG_PRIME + 1), float)


def same_set(stored: Floats, own: Floats) -> Mask:
    """Format 1's restarts hold only the short part."""
    return np.asarray(stored == np.where(stored < _SHORT, own % _SHORT, own))
