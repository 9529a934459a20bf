"""The output of models on GFDL's Flexible Modeling System: GFDL's own, Isca, and NOAA's UFS."""

import numpy as np
import xarray as xr

from mloz.io import cf
from mloz.io.conventions.editing import any_variable_has, set_standard_names, time_axes

_NO_ORIGIN = "0000-00-00"
# FMS's Gregorian calendar has no switch from the Julian one in 1582.
_CALENDARS = {"thirty_day_months": "360_day", "gregorian": "proleptic_gregorian"}


def is_fms(dataset: xr.Dataset) -> bool:
    """Return whether the dataset has FMS's time axis or its levels."""
    if any_variable_has(dataset, "calendar_type") or "bk" in dataset.variables or _is_on_model_levels(dataset):
        return True
    return any(
        _NO_ORIGIN in cf.text(time, "units") or cf.text(time, "calendar").lower() == "thirty_day_months"
        for time in time_axes(dataset).values()
    )


def fms_to_cf(dataset: xr.Dataset) -> None:
    """Respell the calendar, and state the formula of the levels."""
    for time in time_axes(dataset).values():
        if "units" not in time.attrs:  # xarray has decoded it already
            continue
        time.attrs["units"] = cf.text(time, "units").replace(_NO_ORIGIN, "0001-01-01")
        calendar = (cf.text(time, "calendar") or cf.text(time, "calendar_type")).lower()
        time.attrs["calendar"] = _CALENDARS.get(calendar, calendar)
    if _is_on_model_levels(dataset):
        set_standard_names(dataset, {"pfull": cf.HYBRID_PRESSURE})
    if "pk" in dataset.variables and "bk" in dataset.variables:
        dataset.variables["bk"].attrs[cf.IMPLIED_FORMULA] = "ap: pk b: bk"


def _is_on_model_levels(dataset: xr.Dataset) -> bool:
    """Return whether the axis `pfull` holds only each level's pressure for a nominal surface pressure.

    Output that was interpolated to fixed pressures keeps the name, but is described as plain pressure.
    """
    if "pfull" not in dataset.dims or "pfull" not in dataset.variables:
        return False
    long_name = cf.text(dataset.variables["pfull"], "long_name")
    return long_name.startswith(("ref", "approx")) or (not long_name and "bk" in dataset.variables)


def is_ufs(dataset: xr.Dataset) -> bool:
    """Return whether the dataset is a history file of the Unified Forecast System."""
    return "ak" in dataset.attrs and "bk" in dataset.attrs


def ufs_to_cf(dataset: xr.Dataset) -> None:
    """Name the fields, and turn the levels' coefficients from global attributes into FMS's variables."""
    names = {"tmp": "air_temperature", "o3mr": "mass_fraction_of_ozone_in_air", "pressfc": "surface_air_pressure"}
    set_standard_names(dataset, names)
    if is_ufs(dataset):
        dataset["pk"] = xr.Variable("interface", np.asarray(dataset.attrs["ak"], float), {"units": "Pa"})
        dataset["bk"] = xr.Variable("interface", np.asarray(dataset.attrs["bk"], float))
