"""A stable set's matrices, as 16-bit integers times a scale for each level."""

from typing import Any

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.storage.columns import Variable

_LARGEST = 32766  # -32767 is netCDF's mark for a value that was never written

VARIABLES = {
    "packed_coefficient": Variable("i2", ("target", "predictor"), "1", "slope over its scale", (-_LARGEST, _LARGEST)),
    "coefficient_scale": Variable("f4", ("target",), "1", "scale of packed_coefficient", (0, 1e9)),
}


def _split(values: Floats, axis: int) -> tuple[Ints, Floats]:
    """Integers, and the scale that they share along `axis`.

    The scale is a power of two, so that their product is exact, and splitting it again loses nothing.
    """
    exponent = np.frexp(np.abs(values).max(axis=axis, keepdims=True, initial=0))[1]
    scale = np.ldexp(np.float32(1), np.maximum(exponent, -100) - 15)
    return np.rint(values / scale).clip(-_LARGEST, _LARGEST).astype(np.int16), scale


def pack(arrays: dict[str, Any]) -> dict[str, Any]:
    """A set's arrays as they are stored.

    The harmonics stay floats, but are rounded here as the library will round them, so that both engines agree.
    """
    stored = dict(arrays)
    integers, scale = _split(stored.pop("coefficient"), axis=2)
    stored |= {"packed_coefficient": integers, "coefficient_scale": scale[:, :, 0]}
    for name in stored.keys() & {"temperature_harmonics", "ozone_harmonics"}:
        stored[name] = np.multiply(*_split(stored[name], axis=1), dtype=np.float32)
    return stored


def unpack(stored: dict[str, Any]) -> dict[str, Any]:
    """Arrays that were never packed pass through."""
    arrays = dict(stored)
    if "packed_coefficient" in arrays:
        arrays["coefficient"] = arrays.pop("packed_coefficient") * arrays.pop("coefficient_scale")[:, :, None]
    return arrays
