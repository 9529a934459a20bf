"""Making a map, a spline or a stepper with the chosen engine."""

from dataclasses import replace

import numpy as np

from mloz.arrays import Ints
from mloz.errors import MlozError
from mloz.geometry.levels import Levels
from mloz.inference.engines import uses_fortran
from mloz.inference.interface import MOST_LEVELS, ColumnMap, Host, Spline, Stepper
from mloz.io.output import PathLike
from mloz.runtime.keywords import public
from mloz.storage import StoredSet

# The engines are imported where they are used: one may not exist, and SciPy takes long to load.


def make_map(coefficients: StoredSet, columns: Ints, host: Levels | None, engine: str | None) -> ColumnMap:
    """Without `host`, temperature comes on the predictor levels and ozone goes out on the ozone levels."""
    if uses_fortran(engine):
        from mloz.inference.fortran import FortranMap

        return FortranMap(coefficients, columns, host)
    from mloz.inference.reference.column_map import ReferenceMap

    return ReferenceMap(coefficients.columns(columns), host.positions if host else None)


def make_spline(host: Levels, training: Levels, engine: str | None) -> Spline:
    if max(len(host), len(training)) > MOST_LEVELS:
        raise MlozError(f"there are {max(len(host), len(training))} levels, and the limit is {MOST_LEVELS}")
    if uses_fortran(engine):
        from mloz.inference.fortran import FortranSpline

        return FortranSpline(host, training)
    from mloz.inference.reference.vertical import ReferenceSpline

    return ReferenceSpline(host, training)


@public
def stepper(coefficients: StoredSet | PathLike, host: Host, engine: str | None = None) -> Stepper:
    """The time stepper that a host model uses, from Python.

    Parameters
    ----------
    coefficients
        A set, or the path of its file.
    host
        The host's columns and conventions.
    engine
        "fortran" or "numpy". The default is the Fortran, where it was built.

    Examples
    --------
    >>> coefficients = mloz.train(mloz.synth(years=1, latitudes=2, longitudes=1))
    >>> heights = coefficients.ozone_levels.positions.T
    >>> host = mloz.stepper(coefficients, mloz.Host(heights, "height", "360_day", "mol/mol"))
    >>> host.step(np.datetime64("2001-01-02"), np.timedelta64(1, "D"), np.full(heights.shape, 240.0))
    True
    >>> host.ozone().shape
    (85, 2)
    """
    coefficients = StoredSet.given(coefficients)
    lon, lat = host.lon, host.lat
    if host.regrid:
        if lon is None or lat is None:
            raise MlozError("regrid needs the host's lon and lat")
        columns = np.arange(np.size(lon)) if host.columns is None else np.asarray(host.columns, int)
    else:
        columns = np.arange(len(coefficients)) if host.columns is None else np.asarray(host.columns, int)
        if strays := columns[(columns < 0) | (columns >= len(coefficients))].tolist():
            raise MlozError(f"the host has column {strays[0]}, but the set has only {len(coefficients)}")
        lon = coefficients.grid.lon[columns] if lon is None else lon
        lat = coefficients.grid.lat[columns] if lat is None else lat
    if np.ndim(host.levels) != 2 or {np.shape(host.levels)[1:], np.shape(lon), np.shape(lat)} != {columns.shape}:
        raise MlozError(f"for {len(columns)} columns, levels must be (level, column), and lon and lat (column,)")
    host = replace(
        host,
        levels=np.asarray(host.levels, float),
        columns=columns,
        lon=np.asarray(lon, float),
        lat=np.asarray(lat, float),
    )
    if uses_fortran(engine):
        from mloz.inference.fortran import FortranStepper

        return FortranStepper(coefficients, host)
    from mloz.inference.reference.stepper import ReferenceStepper

    return ReferenceStepper(coefficients, host)
