"""The output of the Unified Model, as the converters xconv and iris write it."""

import numpy as np
import xarray as xr

from mloz.io import cf
from mloz.io.conventions.editing import any_variable_has, axes, global_text

_XCONV_NAMES = {"field2101": cf.OZONE_FRACTION, "field8": "air_pressure"}
_STASH_NAMES = {
    "m01s00i033": "surface_altitude",
    "m01s00i407": "air_pressure",
    "m01s00i408": "air_pressure",
    "m01s00i409": "surface_air_pressure",
    "m01s15i101": "altitude",
    "m01s15i102": "altitude",
    "m01s16i004": "air_temperature",
    "m01s16i201": "geopotential_height",
    "m01s30i111": "air_temperature",
    "m01s34i001": cf.OZONE_FRACTION,
}


def is_xconv(dataset: xr.Dataset) -> bool:
    """Return whether xconv, or its script version convsh, wrote the dataset."""
    history = global_text(dataset, "history").upper()
    if "XCONV" in history or "CONVSH" in history or "field2101" in dataset.variables:
        return True
    if any(name.startswith("hybrid_ht") for name in axes(dataset)):
        return True
    return any(cf.text(each, "source").startswith("Unified Model Output") for each in dataset.variables.values())


def xconv_to_cf(dataset: xr.Dataset) -> None:
    """Name xconv's fields and levels, and remove the limits that are not meant as limits."""
    for name, variable in cf.variables_of(dataset).items():
        # These are one file's extremes. They would cut off the records that were joined to it later.
        variable.attrs.pop("valid_min", None)
        variable.attrs.pop("valid_max", None)
        if name in _XCONV_NAMES:
            variable.attrs.setdefault("standard_name", _XCONV_NAMES[name])
        if name == "ht":
            variable.attrs["standard_name"] = "surface_altitude" if "surface" in variable.dims else "altitude"
        if name == "p" and variable.ndim > 1 and "surface" not in variable.dims:
            variable.attrs["standard_name"] = "air_pressure"
    for name, axis in axes(dataset).items():
        if name.startswith("hybrid_ht") and _holds_metres(axis):
            axis.attrs["standard_name"] = cf.HYBRID_HEIGHT
            if cf.text(axis, "units") in ("", "level"):
                axis.attrs["units"] = "m"


def _holds_metres(axis: xr.Variable) -> bool:
    """Return whether the levels' labels can only be heights, and not level numbers or shares of the model's top."""
    labels = cf.numbers(axis)
    are_numbers = len(labels) > 1 and (np.abs(np.diff(labels)) == 1).all()
    return bool(labels.max() > 1 and not are_numbers)


def is_iris(dataset: xr.Dataset) -> bool:
    """Return whether iris wrote the dataset from the UM's own formats."""
    if any_variable_has(dataset, "um_stash_source"):
        return True
    return any(name.startswith(("level_height", "m01s")) for name in cf.variables_of(dataset))


def iris_to_cf(dataset: xr.Dataset) -> None:
    """Name the fields that iris knows only by their STASH codes, and state the formula of its levels.

    iris writes the formula itself only when it was given the orography.
    """
    variables = cf.variables_of(dataset)
    for name, variable in variables.items():
        if name in _STASH_NAMES:
            variable.attrs.setdefault("standard_name", _STASH_NAMES[name])
        if name.startswith("level_height") and variable.ndim == 1:
            variable.attrs["standard_name"] = cf.HYBRID_HEIGHT
    if "level_height" in variables and "sigma" in variables:
        variables["sigma"].attrs[cf.IMPLIED_FORMULA] = "a: level_height b: sigma"
