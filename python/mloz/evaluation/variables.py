"""The building blocks of a dataset of metrics. docs/evaluation.md lists its variables."""

from typing import TypeAlias

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from mloz.arrays import Floats, Ints
from mloz.evaluation.zones import Zones
from mloz.geometry.levels import LEVEL_UNITS, Levels

Variables: TypeAlias = dict[str, xr.Variable]
SECTION = "level lat"


def variable(dims: str, values: ArrayLike, long_name: str, units: str | None = None) -> xr.Variable:
    """`dims` are separated by spaces."""
    return xr.Variable(dims.split(), np.asarray(values), {"long_name": long_name} | ({"units": units} if units else {}))


def coordinates(levels: Levels, zones: Zones) -> Variables:
    return {
        "layer": variable("layer", list(layers_of(levels)), "range of levels"),
        "level": variable("level", levels.typical, levels.vertical, LEVEL_UNITS[levels.vertical]),
        "lat": variable("lat", zones.lat, "stations" if zones.are_stations else "latitude", "degrees_north"),
    }


def layers_of(levels: Levels) -> dict[str, Ints]:
    return {"all": np.arange(len(levels)), **levels.layers()}


def largest(values: ArrayLike) -> float:
    """The value furthest from zero, with its sign."""
    array: Floats = np.asarray(values)
    return float(array.flat[np.nanargmax(np.abs(array))]) if np.isfinite(array).any() else np.nan
