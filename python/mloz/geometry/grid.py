"""A horizontal grid as a flat list of columns, which remembers the dimensions it came from."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import xarray as xr

from mloz.arrays import Floats, Ints
from mloz.errors import MlozError

if TYPE_CHECKING:
    from scipy.spatial import KDTree

_LATITUDE = {"standard_name": "latitude", "units": "degrees_north"}
_LONGITUDE = {"standard_name": "longitude", "units": "degrees_east"}
_SAME_PLACE = 1e-3  # degrees; well above the rounding of single-precision radians


class Rectilinear(NamedTuple):
    """A grid that is a product of latitudes and longitudes."""

    lat: Floats  # rising
    lon: Floats  # rising from 0
    column: Ints  # (lat, lon)

    @property
    def gaps(self) -> Floats:
        """Degrees from each meridian to the next one eastward."""
        return np.diff(self.lon, append=self.lon[0] + 360)

    @property
    def is_periodic(self) -> bool:
        """Whether the meridians go round the globe, as the single one of zonal means does."""
        return bool(self.gaps.max() < 1.5 * np.median(self.gaps))


@dataclass(frozen=True, eq=False)
class Grid:
    lon: Floats  # (column,) degrees east, 0 to 360
    lat: Floats  # (column,) degrees north
    sizes: Mapping[str, int] = field(default_factory=dict)
    """The file's horizontal dimensions; columns run through them in C order."""
    coords: Mapping[str, xr.Variable] = field(default_factory=dict)
    """The file's own positions, for writing output on the same dimensions."""
    is_list: bool = True
    """Whether the columns are numbered cells, whose order a host relies on."""
    area: Floats | None = None

    def __len__(self) -> int:
        return len(self.lon)

    @classmethod
    def regular(cls, lat: Floats, lon: Floats) -> "Grid":
        coords = {"lat": xr.Variable("lat", lat, _LATITUDE), "lon": xr.Variable("lon", lon, _LONGITUDE)}
        sizes = {"lat": len(lat), "lon": len(lon)}
        return cls(np.tile(lon % 360, len(lat)), np.repeat(lat, len(lon)), sizes, coords, is_list=False)

    def with_dimensions(self) -> "Grid":
        """For a grid that came from no file: the same places as `lat` by `lon`, or else as a list of cells."""
        if self.rectilinear is not None and self.rectilinear.column.size == len(self):
            return Grid.regular(self.rectilinear.lat, self.rectilinear.lon)
        coords = {"lat": xr.Variable("cell", self.lat, _LATITUDE), "lon": xr.Variable("cell", self.lon, _LONGITUDE)}
        return Grid(self.lon, self.lat, {"cell": len(self)}, coords)

    @property
    def row_length(self) -> int:
        """The columns for each index of the first dimension."""
        return math.prod(list(self.sizes.values())[1:])

    @cached_property
    def _rounded(self) -> tuple[Floats, Floats]:
        return np.round(self.lon, 4) % 360, np.round(self.lat, 4)

    @cached_property
    def _sorted(self) -> Ints:
        return np.lexsort(self._rounded)

    def in_standard_order(self) -> "Grid":
        """Rows from the south, each eastward from 0, however the file stores them. Cells keep their order."""
        return self if self.is_list else Grid(self.lon[self._sorted], self.lat[self._sorted])

    @cached_property
    def rectilinear(self) -> Rectilinear | None:
        lon, east = np.unique(self._rounded[0], return_inverse=True)
        lat, north = np.unique(self._rounded[1], return_inverse=True)
        if len(lon) * len(lat) > len(self):
            return None
        column = np.full((len(lat), len(lon)), -1)
        column[north, east] = np.arange(len(self))
        return None if (column < 0).any() else Rectilinear(lat, lon, column)

    def weights(self) -> Floats:
        """(column,) shares of the area. Cells without a stated area count as equal."""
        if self.area is not None:
            area = self.area
        elif self.rectilinear is None or len(self.rectilinear.lat) == 1:
            area = np.ones(len(self))
        else:
            rows = self.rectilinear.lat
            padded = np.r_[2 * rows[0] - rows[1], rows, 2 * rows[-1] - rows[-2]]
            edges = np.clip((padded[1:] + padded[:-1]) / 2, -90, 90)
            area = np.diff(np.sin(np.radians(edges)))[np.searchsorted(rows, self._rounded[1])]
        return np.asarray(area / area.sum())

    def nearest(self, lon: Floats, lat: Floats) -> Ints:
        """For each point, the nearest row and longitude of a lattice, or else the nearest cell on the sphere."""
        if self.rectilinear is not None:
            rows, around = self.rectilinear.lat, np.append(self.rectilinear.lon, self.rectilinear.lon[0] + 360)
            east = np.searchsorted((around[1:] + around[:-1]) / 2, (lon - around[0]) % 360 + around[0])
            north = np.searchsorted((rows[1:] + rows[:-1]) / 2, lat)
            return np.asarray(self.rectilinear.column[north, east % len(self.rectilinear.lon)])
        return np.asarray(self.tree.query(on_sphere(lon, lat))[1])

    @cached_property
    def tree(self) -> "KDTree":
        """The columns as points on the unit sphere, for finding neighbours."""
        from scipy.spatial import KDTree  # slow to load, and a lattice does without it

        return KDTree(on_sphere(self.lon, self.lat))

    def find(self, other: "Grid", own_name: str, other_name: str) -> Ints:
        """Where each of `other`'s columns is among these. The two must hold the same places."""
        if len(self) == len(other):
            index: Ints = np.arange(len(self))
            if not self._lies_at(index, other):
                index[other._sorted] = self._sorted
            if not self._lies_at(index, other):
                index = self.nearest(other.lon, other.lat)
            if self._lies_at(index, other):
                return index
        raise MlozError(f"the grids differ: {own_name} has {self.describe()}, but {other_name} has {other.describe()}")

    def find_part(self, part: "Grid", own_name: str, part_name: str) -> Ints:
        """Like `find`, for a grid that holds only some of these places."""
        index = self.nearest(part.lon, part.lat)
        return index if self._lies_at(index, part) else self.find(part, own_name, part_name)

    def _lies_at(self, index: Ints, other: "Grid") -> bool:
        east = (self.lon[index] - other.lon + 180) % 360 - 180
        return bool(np.abs(east).max() < _SAME_PLACE and np.abs(self.lat[index] - other.lat).max() < _SAME_PLACE)

    def describe(self) -> str:
        extent = (
            f"latitudes {self.lat.min():.6g} to {self.lat.max():.6g}, "
            f"longitudes {self.lon.min():.6g} to {self.lon.max():.6g}"
        )
        shape = "" if self.rectilinear is None else " ({} x {})".format(*self.rectilinear.column.shape)
        return f"{len(self):,} columns{shape}, {extent}"


def on_sphere(lon: Floats, lat: Floats) -> Floats:
    """(point, 3) unit vectors."""
    east, north = np.radians(lon), np.radians(lat)
    return np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], axis=-1)
