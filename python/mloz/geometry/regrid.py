"""Horizontal interpolation, as a sparse matrix from a grid's columns to any points."""

import numpy as np
from scipy import sparse

from mloz.arrays import Floats, Ints, Mask
from mloz.errors import MlozError
from mloz.geometry.coverage import covers
from mloz.geometry.grid import Grid, Rectilinear


def interpolation_matrix(source: Grid, lon: Floats, lat: Floats, source_name: str | None) -> sparse.csr_array:
    """(point, column): bilinear from a latitude-longitude grid, and the nearest neighbour from any other.

    Poleward of a global grid's last row, values tend to that row's mean, so that the pole has one value.
    A point that the source does not reach is refused; with no `source_name`, it gets no weights instead.
    """
    inside = covers(source, lon, lat)
    if source_name and not inside.all():
        point = inside.argmin()
        raise MlozError(
            f"longitude {lon[point]:.6g}, latitude {lat[point]:.6g} lies outside {source_name}: {source.describe()}"
        )
    if source.rectilinear is None:
        return _matrix([source.nearest(lon, lat)], [inside.astype(float)], len(source))
    lattice, rows = source.rectilinear, source.rectilinear.lat
    west, east, eastward = _bracket_longitude(lattice, lon % 360)
    place = np.interp(lat, rows, np.arange(len(rows)))
    south = place.astype(int)
    north, northward = np.minimum(south + 1, len(rows) - 1), place - south
    polar = _polar_share(source, lat) * inside
    corners = [lattice.column[row, column] for row in (south, north) for column in (west, east)]
    shares = [y * x * (1 - polar) * inside for y in (1 - northward, northward) for x in (1 - eastward, eastward)]
    capped, width = np.flatnonzero(polar), len(lattice.lon)
    cap = sparse.csr_array(
        (np.repeat(polar[capped] / width, width), (np.repeat(capped, width), lattice.column[south[capped]].ravel())),
        shape=(len(lat), len(source)),
    )
    return _matrix(corners, shares, len(source)) + cap


def blend(matrix: sparse.csr_array, values: np.ndarray, valid: Mask | None = None) -> Floats:
    """Interpolate along the first axis. Where `valid` is 0 the other neighbours share the weight, or give NaN."""
    matrix = matrix.astype(values.dtype if values.dtype.kind == "f" else float, copy=False)

    def apply(array: Floats) -> Floats:
        return np.asarray(matrix @ array.reshape(len(array), -1)).reshape(matrix.shape[0], *array.shape[1:])

    if valid is None or valid.all():
        return apply(values)
    weight = apply(valid.astype(matrix.dtype))
    return apply(np.where(valid, values, 0)) / np.where(weight > 0, weight, np.nan)


def _polar_share(source: Grid, lat: Floats) -> Floats:
    """The weight of the last row's mean: 0 up to that row, and 1 at a pole that the grid covers."""
    share = np.zeros(len(lat))
    for edge, pole in ((source.lat.min(), -90), (source.lat.max(), 90)):
        if abs(pole - edge) > 1e-3 and covers(source, np.zeros(1), np.array([pole]))[0]:
            share = np.maximum(share, (lat - edge) / (pole - edge))
    return share


def _bracket_longitude(lattice: Rectilinear, lon: Floats) -> tuple[Ints, Ints, Floats]:
    """The meridians west and east of each point, and the weight of the eastern one."""
    count, gaps = len(lattice.lon), lattice.gaps
    west = (np.searchsorted(lattice.lon, lon, side="right") - 1) % count
    eastward = (lon - lattice.lon[west]) % 360 / gaps[west]
    if not lattice.is_periodic:
        # Just beyond a regional grid's edge a point takes the edge's value.
        eastward = np.where(west == gaps.argmax(), np.round(eastward), eastward)
    return west, (west + 1) % count, eastward


def _matrix(columns: list[Ints], shares: list[Floats], width: int) -> sparse.csr_array:
    points = np.tile(np.arange(len(columns[0])), len(columns))
    matrix = sparse.csr_array((np.concatenate(shares), (points, np.concatenate(columns))), (len(columns[0]), width))
    matrix.eliminate_zeros()
    return matrix
