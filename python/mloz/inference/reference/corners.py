"""For `regrid`: the set's columns that surround each place, and their shares, as docs/fortran.md defines them."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from mloz.arrays import Floats, Ints
from mloz.geometry.grid import Grid, on_sphere

_CELLS, _REACH, _SLACK = 8, 0.65, 1e-3


class Corners(NamedTuple):
    column: Ints  # (place, corner)
    share: Floats  # (place, corner); all 0 for a place beyond the set's reach

    @property
    def nearest(self) -> Ints:
        """(place,) the first of the corners with the largest share, whatever their rounding."""
        first = (self.share >= (1 - 1e-6) * self.share.max(axis=1, keepdims=True)).argmax(axis=1)
        return np.asarray(self.column[np.arange(len(first)), first])


def find_corners(grid: Grid, lon: Floats, lat: Floats) -> Corners:
    lattice = grid.rectilinear
    if lattice is not None and len(lattice.lat) > 1 and np.array_equal(lattice.column.ravel(), np.arange(len(grid))):
        return _bilinear(grid.lon[: len(lattice.lon)], grid.lat[:: len(lattice.lon)], lon, lat)
    return _inverse_distance(grid, lon, lat)


def _bilinear(meridians: Floats, rows: Floats, lon: Floats, lat: Floats) -> Corners:
    south_gap, north_gap = rows[1] - rows[0], rows[-1] - rows[-2]
    inside = (lat >= rows[0] - (0.5 + _SLACK) * south_gap) | (rows[0] - south_gap <= _SLACK - 90)
    inside &= (lat <= rows[-1] + (0.5 + _SLACK) * north_gap) | (rows[-1] + north_gap >= 90 - _SLACK)
    row = np.interp(lat, rows, np.arange(len(rows)))
    south = np.minimum(row.astype(int), len(rows) - 2)

    gaps = np.diff(meridians, append=meridians[0] + 360)
    west = np.searchsorted(meridians, meridians[0] + (lon - meridians[0]) % 360, side="right") - 1
    east = (west + 1) % len(meridians)
    offset = (lon - meridians[west]) % 360
    eastward = offset / gaps[west] * (len(meridians) > 1)
    outside_region = gaps[west] > 1.5 * gaps[east]
    inside &= ~outside_region | (np.minimum(offset, gaps[west] - offset) <= 0.5 * gaps[east] + _SLACK)
    eastward = np.where(outside_region, np.round(eastward), eastward)

    columns = [(south + up) * len(meridians) + side for side in (west, east) for up in (0, 1)]
    shares = [x * y * inside for x in (1 - eastward, eastward) for y in (1 - (row - south), row - south)]
    return Corners(np.column_stack(columns), np.column_stack(shares))


def _inverse_distance(grid: Grid, lon: Floats, lat: Floats) -> Corners:
    tree = KDTree(on_sphere(grid.lon, grid.lat))
    if len(grid) <= _CELLS:
        # A few columns form no mesh, so each serves its own place alone.
        distance, column = tree.query(on_sphere(lon, lat), [1])
        return Corners(column, (distance <= np.radians(0.01)).astype(float))
    distance, column = tree.query(on_sphere(lon, lat), _CELLS + 1)
    order = np.lexsort((column, distance.round(11)))
    distance, column = (np.take_along_axis(each, order, axis=1) for each in (distance.clip(1e-12), column))
    weight = (1 / distance[:, :-1] - 1 / distance[:, -1:]).clip(0) * (distance[:, :1] <= _REACH * distance[:, -1:])
    return Corners(column[:, :-1], weight / weight.sum(axis=1, keepdims=True).clip(1e-300))
