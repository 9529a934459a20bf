"""Small variables and their attributes."""

import warnings
from collections.abc import Collection, Hashable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from mloz.arrays import Floats

_PACKING = ("_FillValue", "missing_value", "scale_factor", "add_offset", "_Unsigned")


def text(variable: xr.Variable, attribute: str) -> str:
    """An attribute, wherever xarray keeps it, or the empty string."""
    return str(variable.attrs.get(attribute, variable.encoding.get(attribute, ""))).strip()


def description(variable: xr.Variable) -> str:
    """The standard and long names, as words in lower case."""
    return f"{text(variable, 'standard_name')} {text(variable, 'long_name')}".replace("_", " ").lower()


def is_called(name: Hashable, variable: xr.Variable, spellings: Collection[str]) -> bool:
    """Whether its name or its standard name is one of those in a list of `spellings`."""
    return str(name).lower() in spellings or text(variable, "standard_name") in spellings


def decode(stored: np.ndarray, attributes: Mapping[Hashable, Any]) -> np.ndarray:
    """Unpack stored numbers, with NaN for missing ones."""
    # A fill value of NaN, which xarray gives to every coordinate, changes nothing.
    packing = {name: attributes[name] for name in _PACKING if str(attributes.get(name, "nan")) != "nan"}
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


def constant_along(variable: xr.Variable, dims: Collection[Hashable]) -> xr.Variable | None:
    """The variable without those dimensions, or None if it ends other than it begins.

    Tools that join files give a time axis even to positions and to the terms of a formula.
    """
    present = [dim for dim in variable.dims if dim in dims]
    if not present:
        return variable
    first, last = (variable.isel(dict.fromkeys(present, end)) for end in (0, -1))
    return first if np.allclose(numbers(first), numbers(last), rtol=1e-5, atol=0, equal_nan=True) else None
