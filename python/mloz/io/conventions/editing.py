"""What the conventions share: looking for a signature, and finding the variables to correct."""

from collections.abc import Mapping

import xarray as xr

from mloz.io import cf


def global_text(dataset: xr.Dataset, attribute: str) -> str:
    """Return a global attribute, or the empty string."""
    return str(dataset.attrs.get(attribute, ""))


def any_variable_has(dataset: xr.Dataset, attribute: str) -> bool:
    """Return whether some variable has the attribute. Unlike a global one, it survives in a DataArray."""
    return any(attribute in variable.attrs for variable in dataset.variables.values())


def axes(dataset: xr.Dataset) -> dict[str, xr.Variable]:
    """Return the coordinates of the dimensions, by name."""
    return {name: variable for name, variable in cf.variables_of(dataset).items() if variable.dims == (name,)}


def time_axes(dataset: xr.Dataset) -> dict[str, xr.Variable]:
    """Return the variables that hold dates and have at most one dimension, by name."""
    found = {}
    for name, variable in cf.variables_of(dataset).items():
        is_time = name == "time" or cf.has_role(variable, "T") or " since " in cf.text(variable, "units")
        is_decoded = variable.dtype.kind == "M"
        if (is_time or is_decoded) and variable.ndim <= 1:
            found[name] = variable
    return found


def set_standard_names(dataset: xr.Dataset, standard_names: Mapping[str, str]) -> None:
    """Give these variables these standard names. Those that the dataset lacks are passed over."""
    for name, standard_name in standard_names.items():
        if name in dataset.variables:
            dataset.variables[name].attrs["standard_name"] = standard_name
