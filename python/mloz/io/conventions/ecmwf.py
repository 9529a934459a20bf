"""ERA5, CAMS and other data from ECMWF, through its data stores, cfgrib or CDO."""

import xarray as xr

from mloz.io import cf
from mloz.io.conventions.editing import any_variable_has, axes, set_standard_names

_LOG_SURFACE_PRESSURE = ("lnsp", "lsp", "LNSP", "LSP")


def is_ecmwf(dataset: xr.Dataset) -> bool:
    """Return whether the dataset was converted from GRIB, or has one of ECMWF's own variables."""
    if "GRIB_centre" in dataset.attrs or any_variable_has(dataset, "GRIB_paramId"):
        return True
    if any(name in dataset.variables for name in ("valid_time", *_LOG_SURFACE_PRESSURE)):
        return True
    return bool(_bare_dates(dataset))


def ecmwf_to_cf(dataset: xr.Dataset) -> None:
    """Say which variables are the time, the surface pressure and the orography."""
    if "valid_time" in dataset.variables:
        set_standard_names(dataset, {"valid_time": "time", "time": "forecast_reference_time"})
    for axis, units in _bare_dates(dataset):
        axis.attrs["units"] = units
    for name, variable in cf.variables_of(dataset).items():
        if name in _LOG_SURFACE_PRESSURE:
            variable.attrs |= {"standard_name": "surface_air_pressure", "units": "Pa", cf.IS_LOGARITHM: "yes"}
        # `z` is the geopotential on any level, and only at the surface is it the orography.
        if name == "z" and cf.text(variable, "GRIB_typeOfLevel") == "surface":
            variable.attrs["standard_name"] = "surface_geopotential"
        if cf.text(variable, "GRIB_gridType") == "reduced_gg":
            dataset.attrs[cf.IS_MESH] = "yes"


def _bare_dates(dataset: xr.Dataset) -> list[tuple[xr.Variable, str]]:
    """Return each axis that holds digits such as 20010101, as in ERA5's monthly means, with the units it lacks."""
    found = []
    for name, axis in axes(dataset).items():
        is_number = axis.dtype.kind in "iuf" and cf.text(axis, "units") in ("", "1")
        if name not in ("date", "time") or not is_number or axis.size == 0:
            continue
        for digits, units in ((8, "day as %Y%m%d"), (6, "month as %Y%m")):
            if 10 ** (digits - 1) <= axis.values.min() and axis.values.max() < 10**digits:
                found.append((axis, units))
    return found
