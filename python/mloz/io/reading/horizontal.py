"""Finding the latitude and longitude of each column of a variable."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import xarray as xr

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.geometry.grid import GRID_UUID, Grid, Layout, PlaceKind
from mloz.geometry.rotation import RotatedPole
from mloz.io import cf

_KEPT_ATTRIBUTES = ("units", "standard_name", "long_name", "axis")
# CDO knows a mesh again by these global attributes.
_GRID_IDENTITY = (GRID_UUID, "number_of_grid_used", "grid_file_uri")


@dataclass(frozen=True, eq=False)
class Coordinate:
    """A variable of latitudes or longitudes."""

    name: str
    variable: xr.Variable
    dims: tuple[str, ...]
    """The data's names for the variable's dimensions. A grid file has its own."""

    def same_as(self, other: "Coordinate") -> bool:
        """Return whether the two hold the same positions."""
        if self.dims != other.dims or cf.text(self.variable, "units") != cf.text(other.variable, "units"):
            return False
        if self.variable is other.variable:  # from one grid file, which need not be read again
            return True
        return np.array_equal(cf.numbers(self.variable), cf.numbers(other.variable))

    def for_output(self) -> xr.Variable:
        """Return the values on the data's dimensions, with the attributes that output should repeat."""
        attributes = {name: self.variable.attrs[name] for name in _KEPT_ATTRIBUTES if name in self.variable.attrs}
        return xr.Variable(self.dims, cf.numbers(self.variable), attributes)


@dataclass(frozen=True, eq=False)
class Positions:
    """Which variables place the columns. Nothing as large as the grid is made until `grid` is called."""

    coordinates: tuple[Coordinate, ...]
    """Latitude, then longitude unless the data is a zonal mean."""
    sizes: dict[str, int]
    """The horizontal dimensions, in stored order."""
    holder: xr.Dataset
    """The file that holds the coordinates: the data's own, or a grid file."""
    pole: RotatedPole | None = None
    """For coordinates that are rotated ones."""

    def same_as(self, other: "Positions") -> bool:
        """Return whether the two give the same columns in the same order."""
        if list(self.sizes.items()) != list(other.sizes.items()) or self.pole != other.pole:
            return False
        if len(self.coordinates) != len(other.coordinates):
            return False
        return all(map(Coordinate.same_as, self.coordinates, other.coordinates))

    def grid(
        self, variable: xr.Variable, files: Sequence[xr.Dataset], stated_kind: PlaceKind | None, label: str
    ) -> Grid:
        """Return the grid of `variable`. `files` are its own and then the grid files, which may hold cell areas."""
        coords = {coordinate.name: coordinate.for_output() for coordinate in self.coordinates}
        lat, *others = (_degrees(each, self.sizes) for each in coords.values())
        lon = others[0] if others else np.zeros_like(lat)
        if not (np.abs(lat).max() <= 90.001 and np.abs(lon).max() <= 720):
            raise MlozError(f"{label}: its latitudes or longitudes are missing or out of range; check their units")

        corners = {}
        if self.pole is None:
            for coordinate in self.coordinates:
                if (bounds := self._corners(coordinate)) is not None:
                    coords[coordinate.name].attrs["bounds"] = f"{coordinate.name}_bnds"
                    corners[f"{coordinate.name}_bnds"] = bounds
        else:
            lat, lon = self.pole.unrotate(lat, lon)
            coords = _true_coordinates(lat, lon, self.sizes)

        identity: dict[str, object] = {}
        for file in (self.holder, files[0]):
            identity |= {name: file.attrs[name] for name in _GRID_IDENTITY if name in file.attrs}
        is_list = len(coords) == 2 and len({each.dims for each in coords.values()}) == 1
        area = self._cell_areas(variable, files) if is_list else None
        place_kind: PlaceKind | None = "cells"
        if is_list and len(self.sizes) <= 1:
            place_kind = stated_kind or _place_kind(
                [files[0], self.holder], has_extent=bool(corners) or area is not None
            )
        return Grid(lon % 360, lat, Layout(self.sizes, coords, corners, identity), is_list, area, place_kind)

    def _corners(self, coordinate: Coordinate) -> xr.Variable | None:
        """Return a coordinate's CF bounds, on the data's dimensions and then one for the corners."""
        bounds = self.holder.variables.get(cf.text(coordinate.variable, "bounds"))
        own_dims = coordinate.variable.dims
        if bounds is None or bounds.ndim != len(own_dims) + 1 or not set(own_dims) < set(bounds.dims):
            return None
        values = cf.numbers(bounds.transpose(*own_dims, ...))
        corner_dim = "bnds" if values.shape[-1] == 2 else "vertices"
        return xr.Variable((*coordinate.dims, corner_dim), values)

    def _cell_areas(self, variable: xr.Variable, files: Sequence[xr.Dataset]) -> Floats | None:
        """Return the (column,) areas that `cell_measures` names, or else those with CF's standard name."""
        named = cf.named_variables(cf.text(variable, "cell_measures")).get("area")
        # A grid file has its own names for the dimensions.
        holder_dims = dict(zip(self.coordinates[0].dims, self.coordinates[0].variable.dims, strict=True))
        for file in files:
            dims = list(self.sizes)
            if file is self.holder:
                dims = [str(holder_dims.get(dim, dim)) for dim in dims]
            for name, area in cf.variables_of(file).items():
                if name != named and cf.standard_name(area) != "cell_area":
                    continue
                if set(area.dims) == set(dims):
                    area = area.transpose(*dims)
                if area.shape == tuple(self.sizes.values()):
                    return cf.numbers(area).ravel()
        return None


def find_positions(
    dataset: xr.Dataset, variable: xr.Variable, time_dims: Collection[str], grids: Sequence[xr.Dataset], label: str
) -> Positions:
    """Return the file's own true positions, or else those of a grid file, or else those of its rotated pole."""
    sizes = {str(dim): size for dim, size in variable.sizes.items() if dim not in time_dims}

    def positions(coordinates: Sequence[Coordinate], holder: xr.Dataset, pole: RotatedPole | None = None) -> Positions:
        dims = {dim for coordinate in coordinates for dim in coordinate.dims}
        return Positions(tuple(coordinates), {dim: sizes[dim] for dim in sizes if dim in dims}, holder, pole)

    mapping_name = cf.text(variable, "grid_mapping").split(":")[0]
    poles = _rotated_poles(dataset)
    true, rotated = _own_coordinates(dataset, variable, axes_are_rotated=mapping_name in poles)
    if "latitude" in true:
        return positions(_without_time(true, time_dims, label), dataset)

    uuid = dataset.attrs.get(GRID_UUID)
    other_uuids = []
    for grid in grids:
        if uuid is not None and grid.attrs.get(GRID_UUID, uuid) != uuid:
            other_uuids.append(grid.attrs[GRID_UUID])
        elif coordinates := _grid_file_coordinates(grid, sizes):
            return positions(coordinates, grid)

    if poles and len(rotated) == 2:
        pole = poles.get(mapping_name) or next(iter(poles.values()))
        return positions(_without_time(rotated, time_dims, label), dataset, pole)
    if other_uuids:
        raise MlozError(
            f"{label} is on the grid with the {GRID_UUID} {uuid}, but the --grid file has {other_uuids[0]}; "
            "give the grid file that the run used"
        )
    raise MlozError(f"{label} has no latitudes for its dimensions {sizes}; supply the positions with --grid FILE")


def _own_coordinates(
    dataset: xr.Dataset, variable: xr.Variable, axes_are_rotated: bool
) -> tuple[dict[str, Coordinate], dict[str, Coordinate]]:
    """Return the variable's true coordinates and its rotated ones, each under "latitude" and then "longitude"."""
    true: dict[str, Coordinate] = {}
    rotated: dict[str, Coordinate] = {}
    for role in ("latitude", "longitude"):
        for name, candidate in cf.variables_of(dataset).items():
            if not set(candidate.dims) <= set(variable.dims):
                continue
            coordinate = Coordinate(name, candidate, tuple(map(str, candidate.dims)))
            if cf.standard_name(candidate) == f"grid_{role}":
                rotated.setdefault(role, coordinate)
            elif cf.has_role(candidate, role):
                is_rotated = axes_are_rotated and candidate.dims == (name,) and cf.standard_name(candidate) != role
                (rotated if is_rotated else true).setdefault(role, coordinate)
    return true, rotated


def _without_time(coordinates: Mapping[str, Coordinate], time_dims: Collection[str], label: str) -> list[Coordinate]:
    """Return the coordinates without any time dimension that joining files gave them."""
    fixed = []
    for coordinate in coordinates.values():
        variable = cf.constant_along(coordinate.variable, time_dims)
        if variable is None:
            raise MlozError(
                f"{label}: its position {coordinate.name} changes with time, and mloz needs columns that stay put"
            )
        fixed.append(Coordinate(coordinate.name, variable, tuple(map(str, variable.dims))))
    return fixed


def _rotated_poles(dataset: xr.Dataset) -> dict[str, RotatedPole]:
    """Return each grid mapping that is a rotated pole, by the name of its variable."""
    poles = {}
    for name, mapping in cf.variables_of(dataset).items():
        if cf.text(mapping, "grid_mapping_name") == "rotated_latitude_longitude":
            poles[name] = RotatedPole(
                lat=float(mapping.attrs.get("grid_north_pole_latitude", 0)),
                lon=float(mapping.attrs.get("grid_north_pole_longitude", 0)),
                true_pole_lon=float(mapping.attrs.get("north_pole_grid_longitude", 0)),
            )
    return poles


def _grid_file_coordinates(grid: xr.Dataset, sizes: Mapping[str, int]) -> list[Coordinate]:
    """Return a grid file's first latitude and longitude that fit the data's dimensions, or none."""
    latitudes = _true_positions_in(grid, "latitude")
    longitudes = _true_positions_in(grid, "longitude")
    pairs = product(latitudes, longitudes) if longitudes else product(latitudes)  # zonal means have no longitude

    for names in pairs:
        grid_sizes: dict[str, int] = {}
        for name in names:
            grid_sizes |= {str(dim): size for dim, size in grid.variables[name].sizes.items()}
        data_dim = _matching_dims(grid_sizes, sizes)
        if data_dim is not None:
            coordinates = []
            for name in names:
                variable = grid.variables[name]
                coordinates.append(Coordinate(name, variable, tuple(data_dim[str(dim)] for dim in variable.dims)))
            return coordinates
    return []


def _true_positions_in(grid: xr.Dataset, role: cf.Role) -> list[str]:
    """Return the names of a grid file's latitudes or longitudes, without any rotated ones."""
    names = []
    for name, variable in cf.variables_of(grid).items():
        if variable.ndim and cf.has_role(variable, role) and cf.standard_name(variable) != f"grid_{role}":
            names.append(name)
    return names


def _matching_dims(grid_sizes: Mapping[str, int], data_sizes: Mapping[str, int]) -> dict[str, str] | None:
    """Return the data's dimension for each of a grid file's: by name, or else by length, from the last."""
    matched = {dim: dim for dim, size in grid_sizes.items() if data_sizes.get(dim) == size}
    for dim, size in reversed(list(grid_sizes.items())):
        if dim in matched:
            continue
        free = [own for own, own_size in data_sizes.items() if own_size == size and own not in matched.values()]
        if not free:
            return None
        matched[dim] = free[-1]
    return matched


def _place_kind(files: Sequence[xr.Dataset], has_extent: bool) -> PlaceKind | None:
    """Return what a list of places is, if the files say. `has_extent` is whether they have corners or areas."""
    if any("featureType" in file.attrs for file in files):
        return "stations"
    if has_extent or any(cf.IS_MESH in file.attrs or GRID_UUID in file.attrs for file in files):
        return "cells"
    return None


def _degrees(coordinate: xr.Variable, sizes: Mapping[str, int]) -> Floats:
    """Return a coordinate's (column,) values in degrees."""
    values: Floats = coordinate.set_dims(sizes).values.ravel()  # type: ignore[no-untyped-call]
    return cf.in_degrees(values, coordinate)


def _true_coordinates(lat: Floats, lon: Floats, sizes: Mapping[str, int]) -> dict[str, xr.Variable]:
    """Return the coordinates for output on a rotated grid, under names that its dimensions leave free."""
    dims = tuple(sizes)
    shape = tuple(sizes.values())
    lat_name, lon_name = ("latitude", "longitude") if "lat" in sizes else ("lat", "lon")
    return {
        lat_name: xr.Variable(dims, lat.reshape(shape), {"standard_name": "latitude", "units": "degrees_north"}),
        lon_name: xr.Variable(dims, lon.reshape(shape) % 360, {"standard_name": "longitude", "units": "degrees_east"}),
    }
