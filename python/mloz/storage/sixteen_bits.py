"""A stable set's matrices, as 16-bit integers times a scale for each level."""

from typing import Any

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.storage.columns import SLOPE_LIMITS, Variable

_MAX_INT = 32766  # -32767 is netCDF's mark for a value that was never written
_VALUE_BITS = 15  # beside the sign
_MIN_EXPONENT = -100  # keeps the scale of tiny values within the normal range of single precision

VARIABLES = {
    "packed_coefficient": Variable("i2", ("target", "predictor"), "1", "slope over its scale", (-_MAX_INT, _MAX_INT)),
    "coefficient_scale": Variable("f4", ("target",), "1", "scale of packed_coefficient", SLOPE_LIMITS),
}


def _split(values: Floats, axis: int) -> tuple[Ints, Floats]:
    """Return 16-bit integers, and the scale that they share along `axis`.

    The scale is a power of two, so that their product is exact, and splitting it again loses nothing.
    """
    largest = np.abs(values).max(axis=axis, keepdims=True, initial=0)
    _, exponent = np.frexp(largest)
    scale = np.ldexp(np.float32(1), np.maximum(exponent, _MIN_EXPONENT) - _VALUE_BITS)
    integers = np.rint(values / scale).clip(-_MAX_INT, _MAX_INT)
    return integers.astype(np.int16), scale


def pack(arrays: dict[str, Any]) -> dict[str, Any]:
    """Return a stable set's arrays as they are stored.

    The harmonics stay floats, but are rounded here as the library will round them, so that both engines agree.
    """
    stored = dict(arrays)
    integers, scale = _split(stored.pop("coefficient"), axis=2)
    stored["packed_coefficient"] = integers
    stored["coefficient_scale"] = scale[:, :, 0]
    for name in ("temperature_harmonics", "ozone_harmonics"):
        if name in stored:
            integers, scale = _split(stored[name], axis=1)
            stored[name] = np.multiply(integers, scale, dtype=np.float32)
    return stored


def unpack(stored: dict[str, Any]) -> dict[str, Any]:
    """Return stored arrays with `coefficient` in place of its integers and scales. Unpacked ones pass through."""
    arrays = dict(stored)
    if "packed_coefficient" in arrays:
        integers = arrays.pop("packed_coefficient")
        scale = arrays.pop("coefficient_scale")
        arrays["coefficient"] = integers * scale[:, :, None]
    return arrays
