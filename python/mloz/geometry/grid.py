"""A horizontal grid as a flat list of columns, which remembers the dimensions that it came from."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy as np
import xarray as xr

from mloz.arrays import Floats, Ints
from mloz.errors import MlozError

if TYPE_CHECKING:
    from scipy.spatial import KDTree

PlaceKind: TypeAlias = Literal["cells", "stations"]
"""What columns are: cells, which stand for the area around them, or stations, which stand for themselves alone."""
GRID_UUID = "uuidOfHGrid"
"""The global attribute that tells one mesh from another of the same size."""

_LATITUDE = {"standard_name": "latitude", "units": "degrees_north"}
_LONGITUDE = {"standard_name": "longitude", "units": "degrees_east"}
_SAME_PLACE = 1e-3  # degrees; well above the rounding of single-precision radians


class Rectilinear(NamedTuple):
    """The axes of a grid that has every combination of some latitudes and longitudes."""

    lat: Floats  # rising
    lon: Floats  # rising from 0
    column: Ints  # (lat, lon) indices of the grid's columns

    @property
    def gaps(self) -> Floats:
        """The degrees from each meridian to the next one eastward."""
        return np.diff(self.lon, append=self.lon[0] + 360)

    @property
    def is_periodic(self) -> bool:
        """Whether the meridians go round the globe, as the single one of zonal means does."""
        return bool(self.gaps.max() < 1.5 * np.median(self.gaps))


@dataclass(frozen=True, eq=False)
class Layout:
    """How a file describes its grid, so that output can describe it alike."""

    sizes: Mapping[str, int] = field(default_factory=dict)
    """The horizontal dimensions. Columns run through them in C order."""
    coords: Mapping[str, xr.Variable] = field(default_factory=dict)
    """The latitudes, and then any longitudes."""
    bounds: Mapping[str, xr.Variable] = field(default_factory=dict)
    """Their CF bounds, which on a mesh are the cells' corners."""
    attributes: Mapping[str, Any] = field(default_factory=dict)
    """The global attributes that identify a mesh."""


@dataclass(frozen=True, eq=False)
class Grid:
    """The positions of some columns."""

    lon: Floats  # (column,) degrees east, 0 to 360
    lat: Floats  # (column,) degrees north
    layout: Layout = field(default_factory=Layout)
    is_list: bool = True
    """Whether the columns are numbered cells, whose order a host relies on."""
    area: Floats | None = None
    """(column,) in any unit, where the files give them."""
    place_kind: PlaceKind | None = None
    """None where nothing says. That matters only for places that are not rectilinear."""

    def __len__(self) -> int:
        return len(self.lon)

    @classmethod
    def regular(cls, lat: Floats, lon: Floats) -> "Grid":
        """Return the grid with these axes."""
        layout = Layout(
            sizes={"lat": len(lat), "lon": len(lon)},
            coords={"lat": xr.Variable("lat", lat, _LATITUDE), "lon": xr.Variable("lon", lon, _LONGITUDE)},
        )
        return cls(np.tile(lon % 360, len(lat)), np.repeat(lat, len(lon)), layout, is_list=False, place_kind="cells")

    @property
    def sizes(self) -> Mapping[str, int]:
        """The file's horizontal dimensions."""
        return self.layout.sizes

    @property
    def row_length(self) -> int:
        """The number of columns for each index of the first dimension."""
        return math.prod(list(self.sizes.values())[1:])

    def select(self, columns: slice | Ints) -> "Grid":
        """Return these columns as a list."""
        area = None if self.area is None else self.area[columns]
        return Grid(self.lon[columns], self.lat[columns], area=area, place_kind=self.place_kind)

    def with_dimensions(self) -> "Grid":
        """Return the same places laid out for a file: as `lat` by `lon` if they allow it, and else as a list."""
        if self.rectilinear is not None and self.rectilinear.column.size == len(self):
            return Grid.regular(self.rectilinear.lat, self.rectilinear.lon)
        dim = {"cells": "cell", "stations": "station", None: "column"}[self.place_kind]
        coords = {"lat": xr.Variable(dim, self.lat, _LATITUDE), "lon": xr.Variable(dim, self.lon, _LONGITUDE)}
        return Grid(self.lon, self.lat, Layout({dim: len(self)}, coords), place_kind=self.place_kind)

    def in_standard_order(self) -> "Grid":
        """Return the grid with its rows from the south, each eastward from 0. A list keeps its order."""
        return self if self.is_list else self.select(self._standard_order)

    @cached_property
    def rectilinear(self) -> Rectilinear | None:
        """The grid's axes, or None if it is not latitudes by longitudes."""
        rounded_lon, rounded_lat = self._rounded
        lon, lon_index = np.unique(rounded_lon, return_inverse=True)
        lat, lat_index = np.unique(rounded_lat, return_inverse=True)
        if len(lon) * len(lat) > len(self):
            return None
        column = np.full((len(lat), len(lon)), -1)
        column[lat_index, lon_index] = np.arange(len(self))
        return None if (column < 0).any() else Rectilinear(lat, lon, column)

    @cached_property
    def tree(self) -> "KDTree":
        """The columns as points on the unit sphere, for finding neighbours."""
        from scipy.spatial import KDTree  # slow to load, and a rectilinear grid does without it

        return KDTree(on_sphere(self.lon, self.lat))

    def weights(self) -> Floats:
        """Return each column's share of the area. Cells without a stated area count as equal."""
        if self.area is not None:
            area = self.area
        elif self.rectilinear is None or len(self.rectilinear.lat) == 1:
            area = np.ones(len(self))
        else:
            # A row's area is proportional to the difference of sin(latitude) between its edges.
            rows = self.rectilinear.lat
            extended = np.r_[2 * rows[0] - rows[1], rows, 2 * rows[-1] - rows[-2]]
            edges = np.clip((extended[1:] + extended[:-1]) / 2, -90, 90)
            row_areas = np.diff(np.sin(np.radians(edges)))
            area = row_areas[np.searchsorted(rows, self._rounded[1])]
        return np.asarray(area / area.sum())

    def nearest(self, lon: Floats, lat: Floats) -> Ints:
        """Return the column in the nearest row and meridian to each point, or else the nearest on the sphere."""
        axes = self.rectilinear
        if axes is None:
            _, columns = self.tree.query(on_sphere(lon, lat))
            return np.asarray(columns)
        meridians = np.append(axes.lon, axes.lon[0] + 360)
        lon = (lon - meridians[0]) % 360 + meridians[0]
        lon_index = np.searchsorted((meridians[1:] + meridians[:-1]) / 2, lon) % len(axes.lon)
        lat_index = np.searchsorted((axes.lat[1:] + axes.lat[:-1]) / 2, lat)
        return np.asarray(axes.column[lat_index, lon_index])

    def find(self, other: "Grid", own_name: str, other_name: str) -> Ints:
        """Return where each of `other`'s columns is among these. The two must hold the same places."""
        own_uuid = self.layout.attributes.get(GRID_UUID)
        other_uuid = other.layout.attributes.get(GRID_UUID)
        if own_uuid and other_uuid and own_uuid != other_uuid:
            raise MlozError(
                f"the grids differ: {own_name} has the {GRID_UUID} {own_uuid}, but {other_name} has {other_uuid}"
            )
        if len(self) == len(other):
            # From the cheapest way to the dearest: the same order, the same when sorted, and nearest neighbours.
            columns: Ints = np.arange(len(self))
            if not self._lies_at(columns, other):
                columns[other._standard_order] = self._standard_order
            if not self._lies_at(columns, other):
                columns = self.nearest(other.lon, other.lat)
            if self._lies_at(columns, other):
                return columns
        raise MlozError(f"the grids differ: {own_name} has {self.describe()}, but {other_name} has {other.describe()}")

    def find_part(self, part: "Grid", own_name: str, part_name: str) -> Ints:
        """Return the same as `find`, for a grid that may hold only some of these places."""
        columns = self.nearest(part.lon, part.lat)
        return columns if self._lies_at(columns, part) else self.find(part, own_name, part_name)

    def describe(self) -> str:
        """Return the grid's size and extent in words."""
        size = f"{len(self):,} columns"
        if self.rectilinear is not None:
            size += f" ({len(self.rectilinear.lat)} x {len(self.rectilinear.lon)})"
        return (
            f"{size}, latitudes {self.lat.min():.6g} to {self.lat.max():.6g}, "
            f"longitudes {self.lon.min():.6g} to {self.lon.max():.6g}"
        )

    @cached_property
    def _rounded(self) -> tuple[Floats, Floats]:
        """The longitudes and latitudes, with the differences that single precision makes rounded away."""
        return np.round(self.lon, 4) % 360, np.round(self.lat, 4)

    @cached_property
    def _standard_order(self) -> Ints:
        return np.lexsort(self._rounded)

    def _lies_at(self, columns: Ints, other: "Grid") -> bool:
        """Return whether these columns lie where `other`'s do, one by one."""
        east = (self.lon[columns] - other.lon + 180) % 360 - 180
        north = self.lat[columns] - other.lat
        return bool(np.abs(east).max() < _SAME_PLACE and np.abs(north).max() < _SAME_PLACE)


def on_sphere(lon: Floats, lat: Floats) -> Floats:
    """Return (point, 3) unit vectors."""
    east = np.radians(lon)
    north = np.radians(lat)
    return np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], axis=-1)
