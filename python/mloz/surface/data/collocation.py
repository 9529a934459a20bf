"""Bringing a gridded model and its reference to the same places: the model's cells, or the stations."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from scipy import sparse

from mloz.arrays import Floats, Ints
from mloz.geometry.grid import Grid, Rectilinear
from mloz.geometry.regrid import blend, interpolation_matrix
from mloz.surface.data.samples import GEOGRAPHY, Samples, SurfaceVariable, geographic

_MOST_POINTS = 8  # along each side of a cell


def on_cells(model: Iterable[Samples], grid: Grid, reference: Iterable[Floats], source: Grid) -> Iterator[Samples]:
    """Month by month, with the reference regridded from `source`."""
    matrix = _cell_means(source, grid)
    for samples, values in zip(model, reference, strict=True):
        present = ~np.isnan(values)
        # A cell that lies mostly in a gap, or outside a regional reference, is a gap.
        yield replace(samples, reference=np.where(blend(matrix, present) > 0.5, blend(matrix, values, present), np.nan))


def _cell_means(source: Grid, target: Grid) -> sparse.csr_array:
    """Interpolation to each cell's centre, or from a finer lattice the mean over points spread across the cell."""
    if (
        source.rectilinear is None
        or target.rectilinear is None
        or 1 in (*source.rectilinear.column.shape, *target.rectilinear.column.shape)
    ):
        return interpolation_matrix(source, target.lon, target.lat, None)
    cell = _spacings(target.rectilinear)
    counts = np.clip(cell / _spacings(source.rectilinear) + 0.01, 1, _MOST_POINTS).astype(int)
    shifts = [size * ((np.arange(count) + 0.5) / count - 0.5) for size, count in zip(cell, counts, strict=True)]
    matrices = (
        interpolation_matrix(source, target.lon + east, np.clip(target.lat + north, -90, 90), None)
        for east, north in product(*shifts)
    )
    return sum(matrices) / counts.prod()


def _spacings(lattice: Rectilinear) -> Floats:
    return np.array([np.median(np.diff(lattice.lon)), np.median(np.diff(lattice.lat))])


def at_stations(
    model: Iterable[Samples],
    grid: Grid,
    predictors: Sequence[SurfaceVariable],
    reference: Iterable[tuple[Ints, Floats]],
    stations: Grid,
) -> Iterator[Samples]:
    """Month by month. The reference gives the stations that report, and their values.

    Stations beyond the model's reach are left out.
    """
    matrix = interpolation_matrix(grid, stations.lon, stations.lat, None)
    nearest, inside = grid.nearest(stations.lon, stations.lat), np.asarray(matrix.sum(axis=1)) > 0
    for samples, (sites, values) in zip(model, reference, strict=True):
        assert samples.month is not None
        sites, values = sites[inside[sites]], values[inside[sites]]
        lat, lon, month = stations.lat[sites], stations.lon[sites], np.full(len(sites), samples.month[0])
        at_places = blend(matrix[sites], samples.values.T).T
        for row, each in enumerate(predictors):
            if each.name in GEOGRAPHY:
                at_places[row] = geographic(each.name, lat, lon, month)
            elif each.categories:
                at_places[row] = samples.values[row, nearest[sites]]
        yield Samples(at_places, blend(matrix[sites], samples.ozone), sites, month, lat, lon, values)
