"""Names and spellings that many models share, and that mean the same in all of them."""

import xarray as xr

from mloz.io import cf
from mloz.io.conventions.editing import axes, time_axes
from mloz.io.units import metres_per, pascals_per

_SPELLINGS = {
    "air_temperature": ("ta", "t", "temp", "temperature", "air"),
    "altitude": (
        *("alt", "z_mc", "zfull", "z_ifc", "zhalf", "hhl"),
        *("geometric_height_at_full_level_center", "geometric_height_at_half_level_center"),
    ),
    "geopotential_height": ("zg", "zghalf", "z3", "gh", "hgt", "mid_layer_heights", "edge_heights"),
    "geopotential": ("geopot",),
    "air_pressure": (
        *("pressure", "pres", "plev", "pfull", "pl", "pmid", "met_pmid", "mid_level_pressure"),
        *("phalf", "pres_ifc", "ple", "pint", "edge_pressure"),
    ),
    "surface_altitude": ("orog", "topography_c", "hsurf", "zsurf", "surface_height"),
    "surface_geopotential": ("phis", "geosp", "surface_geopotential_height"),
    "surface_air_pressure": ("ps", "aps", "sp", "pres_sfc", "surface_pressure"),
    "cell_area": ("areacella", "area"),
    "grid_latitude": ("rlat",),
    "grid_longitude": ("rlon",),
}
"""Each standard name, and what files write in its place: as a variable's name, or as its standard name."""
_STANDARD_NAME_FOR = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in (name, *spellings)}

_OZONE = ("o3", "tro3", "ozone", "vmro3", "go3")
_LATITUDES = ("lat", "lats", "latitude")
_LONGITUDES = ("lon", "lons", "longitude")
_HALF_LEVEL_FIELDS = ("z_ifc", "zghalf", "zhalf", "hhl", "zle", "phalf", "pres_ifc", "ple", "pint")
_HALF_LEVEL_WORDS = ("half level", "half-level", "interface", "edge")
_MESH_DIMENSIONS = {"cell", "cells", "ncells", "ncol", "rgrid"}
_STATION_DIMENSIONS = {"station", "stations", "site", "sites"}


def always(dataset: xr.Dataset) -> bool:
    """Return True: any dataset may have usual names."""
    return True


def usual_names_to_cf(dataset: xr.Dataset) -> None:
    """Give variables with a usual name the attributes by which CF would know them."""
    variables = cf.variables_of(dataset)
    for name, variable in variables.items():
        name = name.lower()
        described = cf.description(variable)
        if name in _HALF_LEVEL_FIELDS or any(words in described for words in _HALF_LEVEL_WORDS):
            variable.attrs[cf.ON_HALF_LEVELS] = "yes"
        if "formula_term" in variable.attrs:  # as in CNRM's and GFDL's CMIP6 files
            variable.attrs.setdefault("formula_terms", variable.attrs["formula_term"])
        if name in _LATITUDES:
            _mark_position(variable, "latitude", "degrees_north")
        elif name in _LONGITUDES:
            _mark_position(variable, "longitude", "degrees_east")
        elif standard_name := _standard_name(name, variable):
            variable.attrs["standard_name"] = standard_name

    for name, time in time_axes(dataset).items():
        for bounds in (f"{name}_bnds", f"{name}_bounds"):
            if bounds in variables and cf.text(time, "bounds") not in variables:
                time.attrs["bounds"] = bounds

    dims = {str(dim).lower() for dim in dataset.dims}
    if dims & _STATION_DIMENSIONS:
        dataset.attrs.setdefault("featureType", "timeSeries")
    elif dims & _MESH_DIMENSIONS:
        dataset.attrs[cf.IS_MESH] = "yes"


def _standard_name(name: str, variable: xr.Variable) -> str | None:
    """Return the standard name that a variable should have, or None to leave it as it is.

    A standard name that the file gives counts for more than the variable's name, so that a `temp` which is said to
    be a potential temperature is not taken for the air's.
    """
    stated = cf.standard_name(variable).lower().replace(" ", "_")
    if name in _OZONE and (not stated or "o3" in stated or "ozone" in stated):
        if "mass" in stated:
            return f"mass_{cf.OZONE_FRACTION}"
        if "mole" in stated or "volume" in stated:
            return f"mole_{cf.OZONE_FRACTION}"
        return cf.OZONE_FRACTION
    if not stated and name == "z" and cf.text(variable, "units").replace(" ", "").startswith(("m2", "m**2", "m^2")):
        return "geopotential"
    found = _STANDARD_NAME_FOR.get(stated or name)
    if found == "air_temperature" and variable.ndim < 2:  # `t` is also a name for time
        return None
    if found == "geopotential_height" and "geometric" in cf.description(variable):  # ICON's `zg`
        return "altitude"
    return found


def _mark_position(variable: xr.Variable, standard_name: str, cf_units: str) -> None:
    """Mark a latitude or longitude that has no units, or some other spelling of degrees or radians."""
    units = cf.text(variable, "units").lower()
    if units.startswith("rad"):
        variable.attrs.setdefault("standard_name", standard_name)
    elif not units or units.startswith("deg"):
        variable.attrs["units"] = cf_units


def has_hybrid_levels_without_formula(dataset: xr.Dataset) -> bool:
    """Return whether the dataset has the coefficients of CAM, ECHAM and the IFS, or levels that it calls hybrid."""
    return "hybm" in dataset.variables or bool(_hybrid_axes(dataset))


def hybrid_levels_to_cf(dataset: xr.Dataset) -> None:
    """State that the levels' labels are only nominal, and how `hyam` and `hybm` give their pressures."""
    for axis in _hybrid_axes(dataset):
        units = cf.text(axis, "units")
        if pascals_per(units):
            axis.attrs["standard_name"] = cf.HYBRID_PRESSURE
        elif metres_per(units):
            axis.attrs["standard_name"] = cf.HYBRID_HEIGHT
    if "hyam" in dataset.variables and "hybm" in dataset.variables:
        terms = "a: hyam b: hybm p0: P0" if "P0" in dataset.variables else "ap: hyam b: hybm"
        dataset.variables["hybm"].attrs[cf.IMPLIED_FORMULA] = terms


def _hybrid_axes(dataset: xr.Dataset) -> list[xr.Variable]:
    """Return the axes that are described as hybrid, but have no formula."""
    described = [axis for axis in axes(dataset).values() if "hybrid" in cf.description(axis)]
    return [axis for axis in described if not cf.text(axis, "formula_terms")]
