"""The area that is compared, cut into bands of latitude."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mloz.arrays import Floats, Mask
from mloz.errors import MlozError
from mloz.geometry.coverage import covers, is_stations
from mloz.geometry.grid import Grid
from mloz.geometry.labels import latitude_label, longitude_label
from mloz.geometry.regrid import interpolation_matrix

_MOST_BANDS = 36
_RING = np.arange(0, 360, 2.5)  # the longitudes that a zonal mean stands for
_LEAST_SHARE = 1e-3  # of a neighbour in an interpolation; less comes from the rounding of positions
_COARSE_TROPICS = 15.0  # degrees: a coarse grid's innermost rows count as the tropics up to here


class Region(NamedTuple):
    label: str
    bands: Mask


class Zones:
    """The places that all of some grids reach, in a coarse grid's own rows or else in bands of five degrees.

    The places are columns of the first grid, unless another lies more nearly within the rest, as a regional
    run or a station does within a global reference. The other grids are interpolated to those places.
    """

    def __init__(self, grids: Sequence[Grid]) -> None:
        self._grids = list(dict.fromkeys(grids))
        reached = [self.reach(grid.lon, grid.lat, but=grid) for grid in self._grids]
        chosen = int(np.argmax([round(inside.mean(), 1) + inside.any() for inside in reached]))
        self._base = base = self._grids[chosen]
        self.are_stations = is_stations(base)
        self.are_zonal = not self.are_stations and np.ptp(base.lon) == 0
        lon, lat, area, inside = base.lon, base.lat, base.weights(), reached[chosen]
        if self.are_zonal and len(self._grids) > 1:
            lon, lat, area = np.tile(_RING, len(base)), np.repeat(lat, len(_RING)), np.repeat(area, len(_RING))
            inside = self.reach(lon, lat)
        if not inside.any():
            extents = ", and another ".join(grid.describe() for grid in self._grids)
            raise MlozError(f"the runs have no place in common: one has {extents}")
        self.places = Grid(lon[inside], lat[inside])
        rows = np.round(self.places.lat, 3)
        if len(np.unique(rows)) > _MOST_BANDS:
            rows = np.minimum((self.places.lat + 90) // 5, _MOST_BANDS - 1)
        band = np.unique(rows, return_inverse=True)[1]
        self._shares = sparse.csr_array((area[inside] / area[inside].sum(), (np.arange(len(band)), band)))
        self.area: Floats = self._shares.sum(axis=0)
        """(band,) shares of the compared area"""
        self.lat: Floats = np.round(self.places.lat @ self._shares / self.area, 6)

    def reach(self, lon: Floats, lat: Floats, but: Grid | None = None) -> Mask:
        """(point,): whether every grid has data there."""
        each = [covers(grid, lon, lat) for grid in self._grids if grid is not but]
        return np.asarray(np.all([np.ones(len(lon), bool), *each], axis=0))

    def weights(self, grid: Grid) -> sparse.csr_array:
        """(column, band): the share of the compared area that each of the grid's columns stands for."""
        if grid is self._base and len(grid) == len(self.places) and not self.are_zonal:
            return self._shares
        matrix = interpolation_matrix(grid, self.places.lon, self.places.lat, None)
        return sparse.csr_array(matrix.multiply(matrix > _LEAST_SHARE).T @ self._shares)

    def regions(self, observed: Mask) -> dict[str, Region]:
        """The whole area, then the tropics and the polar caps where it holds them. `observed` is (band,)."""
        is_global = self._holds(-90, 90) and self.area[observed].sum() > 0.95
        regions = {"whole": Region("Global" if is_global else self._extent(observed), observed)}
        tropics = float(np.clip(np.abs(self.lat).min(), 10, _COARSE_TROPICS))
        named = {
            "tropics": ("Tropics", -tropics, tropics),
            "south_cap": ("Southern polar cap", -90, -60),
            "north_cap": ("Northern polar cap", 60, 90),
        }
        for name, (title, south, north) in named.items():
            bands = observed & (south - 1e-3 <= self.lat) & (self.lat <= north + 1e-3)
            if bands.any() and self._holds(south, north):
                regions[name] = Region(f"{title}, {_span(self.lat[bands])}", bands)
        return regions

    def place_label(self, lat: float, lon: float) -> str:
        return latitude_label(lat) if self.are_zonal else f"{latitude_label(lat)}, {longitude_label(lon)}"

    def _holds(self, south: float, north: float) -> bool:
        """Whether the data reaches nearly all of the globe between two latitudes."""
        sines = np.sin(np.radians([south, north]))
        equal_areas = np.degrees(np.arcsin(np.linspace(sines[0], sines[1], 21)))
        sample = Grid.regular((equal_areas[1:] + equal_areas[:-1]) / 2, _RING[::4])
        return bool(self.reach(sample.lon, sample.lat).mean() > 0.92)

    def _extent(self, bands: Mask) -> str:
        if len(self.places) == 1:
            return self.place_label(self.places.lat[0], self.places.lon[0])
        latitudes = _span(self.lat[bands])
        if self.are_stations:
            return f"{len(self.places)} stations, {latitudes}"
        middle = np.full(len(_RING), np.median(self.places.lat))
        if self.are_zonal or self.reach(_RING, middle).all():
            return latitudes
        meridians = np.unique(self.places.lon)
        east = int(np.diff(meridians, append=meridians[0] + 360).argmax())
        west = (east + 1) % len(meridians)
        return f"{latitudes}, {longitude_label(meridians[west])} to {longitude_label(meridians[east])}"


def _span(latitudes: Floats) -> str:
    """Such as `55°S to 55°N`, from the middle of the first band to that of the last."""
    return " to ".join(dict.fromkeys(latitude_label(round(lat, 1)) for lat in latitudes[[0, -1]]))
