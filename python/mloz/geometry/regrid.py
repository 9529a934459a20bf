"""Horizontal interpolation, as a sparse matrix from a grid's columns to any points."""

import numpy as np
from scipy import sparse

from mloz.arrays import Floats, Ints, Mask
from mloz.errors import MlozError
from mloz.geometry.grid import Grid, Lattice


def interpolation_matrix(source: Grid, lon: Floats, lat: Floats, source_name: str | None) -> sparse.csr_array:
    """(point, column): bilinear from a latitude-longitude grid, and the nearest neighbour from any other.

    Poleward of a global grid's last row, values tend to that row's mean, so that the pole has one value.
    A point outside a regional grid is refused; with no `source_name`, it gets no weights instead.
    """
    lattice = source.lattice
    if lattice is None:
        return _matrix([source.nearest(lon, lat)], [np.ones(len(lon))], len(source))
    west, east, eastward, lon_covered = _bracket_longitude(lattice, lon % 360)
    rows = lattice.lat
    spacing = np.diff(rows).max() if len(rows) > 1 else 1e-3
    outside = ~lon_covered | (lat < rows[0] - spacing) | (lat > rows[-1] + spacing)
    if source_name and outside.any():
        point = outside.argmax()
        raise MlozError(
            f"longitude {lon[point]:.6g}, latitude {lat[point]:.6g} lies outside {source_name}: {source.describe()}"
        )
    place = np.interp(lat, rows, np.arange(len(rows)))
    south = place.astype(int)
    north, northward = np.minimum(south + 1, len(rows) - 1), place - south
    polar = np.zeros(len(lat))
    if _is_periodic(lattice):
        for edge, pole in ((rows[0], -90), (rows[-1], 90)):
            if 0 < abs(pole - edge) <= spacing:
                polar = np.maximum(polar, (lat - edge) / (pole - edge))
    corners = [lattice.column[row, column] for row in (south, north) for column in (west, east)]
    shares = [y * x * (1 - polar) * ~outside for y in (1 - northward, northward) for x in (1 - eastward, eastward)]
    capped, width = np.flatnonzero(polar * ~outside), len(lattice.lon)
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


def _gaps(lattice: Lattice) -> Floats:
    return np.diff(lattice.lon, append=lattice.lon[0] + 360)


def _is_periodic(lattice: Lattice) -> bool:
    return bool(_gaps(lattice).max() < 1.5 * np.median(_gaps(lattice)))


def _bracket_longitude(lattice: Lattice, lon: Floats) -> tuple[Ints, Ints, Floats, Mask]:
    count, gaps = len(lattice.lon), _gaps(lattice)
    west = (np.searchsorted(lattice.lon, lon, side="right") - 1) % count
    offset = (lon - lattice.lon[west]) % 360
    eastward, covered = offset / gaps[west], np.ones(len(lon), bool)
    if not _is_periodic(lattice):
        # A regional grid has one wide gap, into which it reaches by no more than a cell.
        beyond = west == gaps.argmax()
        covered = ~beyond | (np.minimum(offset, gaps[west] - offset) <= np.sort(gaps)[-2])
        eastward = np.where(beyond, np.round(eastward), eastward)
    return west, (west + 1) % count, eastward, covered


def _matrix(columns: list[Ints], shares: list[Floats], width: int) -> sparse.csr_array:
    points = np.tile(np.arange(len(columns[0])), len(columns))
    matrix = sparse.csr_array((np.concatenate(shares), (points, np.concatenate(columns))), (len(columns[0]), width))
    matrix.eliminate_zeros()
    return matrix
