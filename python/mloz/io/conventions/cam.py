"""The output of CAM and WACCM, as the model writes it and as it was published for CMIP6."""

import numpy as np
import xarray as xr

from mloz.io import cf
from mloz.io.conventions.editing import any_variable_has, global_text, time_axes


def is_cam(dataset: xr.Dataset) -> bool:
    """Return whether the dataset is from a history file of CAM, or of E3SM's atmosphere, which descends from it."""
    return global_text(dataset, "source") in ("CAM", "E3SM Atmosphere Model") or any_variable_has(dataset, "mdims")


def cam_to_cf(dataset: xr.Dataset) -> None:
    """State that only the time bounds can date a record. Older versions date a mean by its end."""
    for time in time_axes(dataset).values():
        time.attrs[cf.TIMESTAMP_MARKS] = "unknown"


def is_cesm2_for_cmip6(dataset: xr.Dataset) -> bool:
    """Return whether the levels have the placeholder for a standard name that CESM2's CMIP6 files kept."""
    return "lev" in dataset.variables and cf.standard_name(dataset.variables["lev"]) == "alevel"


def cesm2_for_cmip6_to_cf(dataset: xr.Dataset) -> None:
    """Put the terms of the hybrid levels in the order of the levels and the data. They are stored in reverse."""
    if "lev" not in dataset.variables:
        return
    levels = dataset.variables["lev"]
    levels.attrs["standard_name"] = cf.HYBRID_PRESSURE
    nominal_pressure = np.abs(cf.numbers(levels))  # hPa; the labels are negative
    for a_name, b_name in (("a", "b"), ("a_bnds", "b_bnds")):
        if levels.ndim == 0 or a_name not in dataset.variables or b_name not in dataset.variables:
            continue
        # The weight `b` of the surface pressure must grow toward the ground.
        b = dataset.variables[b_name]
        b_change = float(b.isel(lev=-1).values.mean() - b.isel(lev=0).values.mean())
        if b_change * (nominal_pressure[-1] - nominal_pressure[0]) < 0:
            for name in (a_name, b_name):
                dataset[name] = dataset.variables[name].isel(lev=slice(None, None, -1))
