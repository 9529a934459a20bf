"""Small variables and their attributes."""

import warnings
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import xarray as xr
from cf_xarray.criteria import coordinate_criteria

from mloz.arrays import Floats

_PACKING = ("_FillValue", "missing_value", "scale_factor", "add_offset", "_Unsigned")


def text(variable: xr.Variable, attribute: str) -> str:
    """An attribute, wherever xarray keeps it, or the empty string."""
    return str(variable.attrs.get(attribute, variable.encoding.get(attribute, ""))).strip()


def is_cf(variable: xr.Variable, *roles: str) -> bool:
    """Whether CF attributes mark the variable as one of cf-xarray's axes or coordinates."""
    return any(
        text(variable, attribute) in accepted
        for role in roles
        for attribute, accepted in coordinate_criteria[role].items()
    )


def decode(stored: np.ndarray, attributes: Mapping[Hashable, Any]) -> np.ndarray:
    """Unpack stored numbers, with NaN for missing ones."""
    packing = {name: attributes[name] for name in _PACKING if name in attributes}
    if not packing:
        return stored
    if "missing_value" in packing and stored.dtype.kind == "f":
        # CMIP files give 1e20 in double precision for single-precision data, which would match nothing.
        packing["missing_value"] = np.asarray(packing["missing_value"]).astype(stored.dtype)
    variable = xr.Variable([f"axis_{k}" for k in range(stored.ndim)], stored, packing)
    with warnings.catch_warnings(action="ignore", category=xr.SerializationWarning):
        return xr.conventions.decode_cf_variable("field", variable, decode_times=False).values


def numbers(variable: xr.Variable) -> Floats:
    """A small variable's values in double precision."""
    return decode(np.asarray(variable.values), variable.attrs).astype(np.float64)
