"""The horizontal axes of a variable."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from mloz.errors import MlozError
from mloz.geometry.grid import Grid
from mloz.io.reading.attributes import is_cf, numbers, text

_NAMES = {"latitude": {"lat", "latitude", "clat", "lats"}, "longitude": {"lon", "longitude", "clon", "lons"}}
_AREA_NAMES = ("cell_area", "areacella", "area")


def find_grid(dataset: xr.Dataset, sizes: dict[str, int], grids: Sequence[xr.Dataset], label: str) -> Grid:
    """`sizes` are the variable's dimensions other than time. `grids` are the --grid files."""
    lat, lon = (_own_position(dataset, role, sizes) for role in _NAMES)
    if lat is None:
        lat, lon = (_cell_position(grids, role, sizes) for role in _NAMES)
    if lat is None:
        raise MlozError(f"{label} has no latitudes for its dimensions {sizes}; supply the positions with --grid FILE")
    # Keep the names, so that output can carry the user's own coordinates.
    coords = {name: _plain(variable) for name, variable in filter(None, (lat, lon))}
    own_sizes = {dim: size for dim, size in sizes.items() if any(dim in c.dims for c in coords.values())}
    north = _degrees(*lat, own_sizes)
    east = np.zeros_like(north) if lon is None else _degrees(*lon, own_sizes)
    if not (np.abs(north).max() <= 90.001 and np.abs(east).max() <= 720):
        raise MlozError(f"{label}: its latitudes or longitudes are missing or out of range; check their units")
    is_list = lon is not None and lat[1].dims == lon[1].dims
    areas = [
        numbers(holder.variables[name])
        for holder in (dataset, *grids)
        for name in _AREA_NAMES
        if is_list and name in holder.variables and holder.variables[name].shape == north.shape
    ]
    return Grid(east % 360, north, own_sizes, coords, is_list, areas[0] if areas else None)


def _ranked(dataset: xr.Dataset, role: str) -> list[tuple[str, xr.Variable]]:
    """Variables that are marked as `role`, then those that are only named like it."""
    variables = [(str(name), variable) for name, variable in dataset.variables.items()]
    marked = [pair for pair in variables if is_cf(pair[1], role)]
    return marked + [pair for pair in variables if pair[0].lower() in _NAMES[role]]


def _own_position(dataset: xr.Dataset, role: str, sizes: dict[str, int]) -> tuple[str, xr.Variable] | None:
    return next((pair for pair in _ranked(dataset, role) if set(pair[1].dims) <= set(sizes)), None)


def _cell_position(grids: Sequence[xr.Dataset], role: str, sizes: dict[str, int]) -> tuple[str, xr.Variable] | None:
    """A grid file has its own name for the cell dimension, so match it by length, last dimension first."""
    for dim, size in reversed(sizes.items()):
        for name, variable in (pair for grid in grids for pair in _ranked(grid, role)):
            if variable.shape == (size,):
                return name, xr.Variable(dim, variable.values, variable.attrs)
    return None


def _plain(variable: xr.Variable) -> xr.Variable:
    kept = {
        name: variable.attrs[name] for name in ("units", "standard_name", "long_name", "axis") if name in variable.attrs
    }
    return xr.Variable(variable.dims, numbers(variable), kept)


def _degrees(name: str, variable: xr.Variable, sizes: dict[str, int]) -> np.ndarray:
    units = text(variable, "units").lower()
    in_radians = units.startswith("rad") or (not units and name in ("clon", "clat"))
    shape = [size if dim in variable.dims else 1 for dim, size in sizes.items()]
    ordered = numbers(variable.transpose(*sizes, missing_dims="ignore")).reshape(shape)
    values = np.broadcast_to(ordered, tuple(sizes.values())).ravel()
    return np.degrees(values) if in_radians else values
