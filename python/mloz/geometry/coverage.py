"""How far a grid's data reaches. Every command that moves data to other places follows this one rule.

A value stands for its own cell and no further:

- On latitudes by longitudes a cell ends half a spacing beyond the outer rows and meridians. A grid that goes round the
  globe also covers a pole that lies within one spacing. Zonal means cover every longitude.
- On any other mesh, curvilinear or unstructured, a cell reaches as far as its neighbours lie.
- Places that form no mesh are stations, which stand for themselves alone.
"""

import numpy as np

from mloz.arrays import Floats, Mask
from mloz.geometry.grid import Grid, Rectilinear, on_sphere

_OWN_PLACE = 0.05  # degrees, about 5 km
_FEWEST_CELLS = 12
# In a mesh the second neighbour is about as near as the first. Among random places it is typically 1.4 times as far.
_MESH_EVENNESS = 1.12


def covers(grid: Grid, lon: Floats, lat: Floats) -> Mask:
    """(point,): whether the grid's data reaches each of these points."""
    if is_stations(grid):
        reach = np.full(len(grid), np.radians(_OWN_PLACE))
    elif grid.rectilinear is not None:
        return _within_rows(grid.rectilinear, lat) & _within_meridians(grid.rectilinear, lon)
    else:
        distances, neighbours = grid.tree.query(grid.tree.data, k=4)
        # A cell's spacing is the distance to its third neighbour. The median keeps an island from reaching the coast.
        spacing = np.median(distances[neighbours, 3], axis=1)
        # Near the pole of a curvilinear grid all near neighbours lie in one row, so the typical spacing is the least.
        reach = 1.2 * np.maximum(spacing, np.median(spacing))
    distance, nearest = grid.tree.query(on_sphere(lon, lat))
    return np.asarray(distance <= reach[nearest])


def is_stations(grid: Grid) -> bool:
    """Whether the columns are separate places, and not the cells of a mesh."""
    if len(grid) == 1:
        return True
    if grid.rectilinear is not None or len(grid.sizes) > 1:
        return False
    if len(grid) < _FEWEST_CELLS:
        return True
    sample = grid.tree.data[:: max(1, len(grid) // 1000)]
    _, first, second = grid.tree.query(sample, k=3)[0].T
    return bool(np.mean(second < _MESH_EVENNESS * first) < 0.5)


def _within_rows(lattice: Rectilinear, lat: Floats) -> Mask:
    rows = lattice.lat
    south, north = rows[0] - _OWN_PLACE, rows[-1] + _OWN_PLACE
    if len(rows) > 1:
        first, last = np.diff(rows)[[0, -1]]
        south = -np.inf if lattice.is_periodic and rows[0] - first <= -90 + _OWN_PLACE else south - first / 2
        north = np.inf if lattice.is_periodic and rows[-1] + last >= 90 - _OWN_PLACE else north + last / 2
    return np.asarray((south <= lat) & (lat <= north))


def _within_meridians(lattice: Rectilinear, lon: Floats) -> Mask:
    if lattice.is_periodic:
        return np.ones(len(lon), bool)
    # A regional grid has one wide gap, which begins at its eastern edge.
    gaps = lattice.gaps
    edge = int(gaps.argmax())
    into_gap = (lon - lattice.lon[edge]) % 360
    east, west = (gaps[beside % len(gaps)] / 2 + _OWN_PLACE for beside in (edge - 1, edge + 1))
    return np.asarray((into_gap <= east) | (into_gap >= gaps[edge] - west))
