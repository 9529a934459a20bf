"""The horizontal axes of a variable."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import xarray as xr

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.geometry.grid import Grid
from mloz.io.reading import spellings
from mloz.io.reading.attributes import constant_along, is_called, numbers, text

_CF_UNITS = {"latitude": re.compile("degrees?_?(north|N)"), "longitude": re.compile("degrees?_?(east|E)")}
_KEPT_ATTRIBUTES = ("units", "standard_name", "long_name", "axis")


@dataclass(frozen=True, eq=False)
class Coordinate:
    name: str
    variable: xr.Variable
    dims: tuple[str, ...]
    """The data's names for the variable's dimensions. A grid file has its own."""

    def same_as(self, other: "Coordinate") -> bool:
        ours, theirs = self.variable, other.variable
        if self.dims != other.dims or text(ours, "units") != text(theirs, "units"):
            return False
        # One and the same variable of a grid file is not read again.
        return ours is theirs or np.array_equal(numbers(ours), numbers(theirs))

    def plain(self) -> xr.Variable:
        kept = {name: self.variable.attrs[name] for name in _KEPT_ATTRIBUTES if name in self.variable.attrs}
        return xr.Variable(self.dims, numbers(self.variable), kept)


@dataclass(frozen=True, eq=False)
class Positions:
    """Which variables place the columns. Nothing as large as the grid is made until it is asked for."""

    coordinates: tuple[Coordinate, ...]
    """Latitude, then longitude unless the data is a zonal mean."""
    sizes: dict[str, int]
    pole: tuple[float, float, float] | None = None
    """For rotated coordinates: the pole's latitude and longitude, and the rotated longitude of the true pole."""

    def same_as(self, other: "Positions") -> bool:
        return (
            list(self.sizes.items()) == list(other.sizes.items())
            and (self.pole, len(self.coordinates)) == (other.pole, len(other.coordinates))
            and all(map(Coordinate.same_as, self.coordinates, other.coordinates))
        )

    def grid(self, holders: Sequence[xr.Dataset], label: str) -> Grid:
        """`holders` are searched for the cells' areas."""
        # Keep the names, so that output can carry the user's own coordinates.
        coords = {coordinate.name: coordinate.plain() for coordinate in self.coordinates}
        north, *others = (_degrees(name, variable, self.sizes) for name, variable in coords.items())
        east = others[0] if others else np.zeros_like(north)
        if not (np.abs(north).max() <= 90.001 and np.abs(east).max() <= 720):
            raise MlozError(f"{label}: its latitudes or longitudes are missing or out of range; check their units")
        if self.pole is not None:
            north, east = _unrotated(north, east, *self.pole)
            coords = _true_coordinates(north, east, self.sizes)
        is_list = len(coords) == 2 and len({variable.dims for variable in coords.values()}) == 1
        areas = [
            numbers(holder.variables[name])
            for holder, name in product(holders, spellings.CELL_AREAS)
            if is_list and name in holder.variables and holder.variables[name].shape == north.shape
        ]
        return Grid(east % 360, north, self.sizes, coords, is_list, areas[0] if areas else None)


def find_positions(
    dataset: xr.Dataset, variable: xr.Variable, time_dims: Collection[str], grids: Sequence[xr.Dataset], label: str
) -> Positions:
    """The file's own true positions, or else those of a --grid file, or else those that its rotated pole gives."""
    sizes = {str(dim): size for dim, size in variable.sizes.items() if dim not in time_dims}
    mapping = _pole_mapping(dataset, text(variable, "grid_mapping").split(":")[0])
    true, rotated = [], []
    for role in _CF_UNITS:
        own = [pair for pair in _ranked(dataset, role) if set(pair[1].dims) <= set(variable.dims)]
        turned = [pair for pair in own if _is_rotated(*pair, role, has_pole=mapping is not None)]
        true.append(
            next((pair for pair in own if pair[0] not in dict(turned) and not _is_axis_only(*pair, role)), None)
        )
        rotated.append(next(iter(turned), None))
    pole, coordinates = None, _own(true, time_dims, label) or next(_from_grids(grids, sizes), ())
    mapping = _pole_mapping(dataset, *dataset.variables) if mapping is None else mapping
    if not coordinates and mapping is not None and all(rotated):
        coordinates = _own(rotated, time_dims, label)
        angles = ("grid_north_pole_latitude", "grid_north_pole_longitude", "north_pole_grid_longitude")
        latitude, longitude, turn = (float(mapping.attrs.get(name, 0)) for name in angles)
        pole = (latitude, longitude, turn)
    if not coordinates:
        raise MlozError(f"{label} has no latitudes for its dimensions {sizes}; supply the positions with --grid FILE")
    return Positions(coordinates, {dim: n for dim, n in sizes.items() if any(dim in c.dims for c in coordinates)}, pole)


def _is_marked(variable: xr.Variable, role: str) -> bool:
    return text(variable, "standard_name") == role or bool(_CF_UNITS[role].fullmatch(text(variable, "units")))


def _ranked(dataset: xr.Dataset, role: str) -> list[tuple[str, xr.Variable]]:
    """Variables that CF marks as `role`, then those that are only named like it."""
    variables = [(str(name), variable) for name, variable in dataset.variables.items()]
    named = spellings.POSITIONS[role] + spellings.ROTATED_POSITIONS[role]
    marked = [pair for pair in variables if _is_marked(pair[1], role)]
    return marked + [pair for pair in variables if is_called(*pair, named)]


def _is_axis_only(name: str, variable: xr.Variable, role: str) -> bool:
    """ICON gives the standard name of a rotated axis to its cells, but to its edges and vertices too."""
    return not _is_marked(variable, role) and name.lower() not in spellings.POSITIONS[role]


def _is_rotated(name: str, variable: xr.Variable, role: str, has_pole: bool) -> bool:
    if variable.dims != (name,) or text(variable, "standard_name") == role:
        return False
    return has_pole or is_called(name, variable, spellings.ROTATED_POSITIONS[role])


def _pole_mapping(dataset: xr.Dataset, *names: object) -> xr.Variable | None:
    variables = (dataset.variables[name] for name in names if name in dataset.variables)
    return next((v for v in variables if text(v, "grid_mapping_name") == "rotated_latitude_longitude"), None)


def _own(
    found: Sequence[tuple[str, xr.Variable] | None], time_dims: Collection[str], label: str
) -> tuple[Coordinate, ...]:
    coordinates = []
    for name, variable in filter(None, found if found[0] else []):
        fixed = constant_along(variable, time_dims)
        if fixed is None:
            raise MlozError(f"{label}: its position {name} changes with time, and mloz needs columns that stay put")
        coordinates.append(Coordinate(name, fixed, tuple(map(str, fixed.dims))))
    return tuple(coordinates)


def _from_grids(grids: Sequence[xr.Dataset], sizes: Mapping[str, int]) -> Iterator[tuple[Coordinate, ...]]:
    """Each pair of positions that fits. Dimensions are matched by name, or else by length from the last."""
    for grid in grids:
        latitudes, longitudes = (
            [
                pair
                for pair in _ranked(grid, role)
                if pair[1].ndim and not _is_axis_only(*pair, role) and not _is_rotated(*pair, role, has_pole=False)
            ]
            for role in _CF_UNITS
        )
        for pairs in product(latitudes, *([longitudes] if longitudes else [])):
            theirs = {str(dim): size for _, variable in pairs for dim, size in variable.sizes.items()}
            ours = {dim: dim for dim, size in theirs.items() if sizes.get(dim) == size}
            for dim, size in reversed(theirs.items()):
                free = [own for own in reversed(list(sizes)) if sizes[own] == size and own not in ours.values()]
                if dim not in ours and free:
                    ours[dim] = free[0]
            if len(ours) == len(theirs):
                yield tuple(Coordinate(name, v, tuple(ours[str(dim)] for dim in v.dims)) for name, v in pairs)


def _degrees(name: str, variable: xr.Variable, sizes: Mapping[str, int]) -> Floats:
    """(column,)"""
    units = text(variable, "units").lower()
    in_radians = units.startswith("rad") or (not units and name in spellings.IN_RADIANS)
    values: Floats = variable.set_dims(sizes).values.ravel()  # type: ignore[no-untyped-call]
    return np.degrees(values) if in_radians else values


def _unrotated(lat: Floats, lon: Floats, pole_lat: float, pole_lon: float, turn: float) -> tuple[Floats, Floats]:
    """True latitudes and longitudes: tilt the sphere until its pole lies at `pole_lat`, then turn it into place."""
    north, east, tilt = np.radians(lat), np.radians(lon - turn), np.radians(pole_lat)
    x, y, z = np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)
    x, z = np.sin(tilt) * x - np.cos(tilt) * z, np.cos(tilt) * x + np.sin(tilt) * z
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x)) + pole_lon + 180


def _true_coordinates(lat: Floats, lon: Floats, sizes: Mapping[str, int]) -> dict[str, xr.Variable]:
    coords = {}
    for role, values, towards in (("latitude", lat, "north"), ("longitude", lon % 360, "east")):
        name = next(name for name in spellings.POSITIONS[role] if name not in sizes)
        attributes = {"standard_name": role, "units": f"degrees_{towards}"}
        coords[name] = xr.Variable(tuple(sizes), values.reshape(tuple(sizes.values())), attributes)
    return coords
