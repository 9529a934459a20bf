"""Making a map, a spline or a stepper with the chosen engine."""

from dataclasses import replace

import numpy as np

from mloz.arrays import Ints
from mloz.errors import MlozError
from mloz.geometry.levels import Levels
from mloz.inference.engines import uses_fortran
from mloz.inference.interface import MOST_LEVELS, ColumnMap, Host, Spline, Stepper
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


def stepper(coefficients: StoredSet, host: Host, engine: str | None = None) -> Stepper:
    """The time stepper that a host model uses, from Python."""
    columns = np.arange(len(coefficients)) if host.columns is None else np.asarray(host.columns, int)
    if strays := columns[(columns < 0) | (columns >= len(coefficients))].tolist():
        raise MlozError(f"the host has column {strays[0]}, but the set has only {len(coefficients)}")
    grid = coefficients.grid
    lon, lat = (own[columns] if given is None else given for own, given in ((grid.lon, host.lon), (grid.lat, host.lat)))
    if np.ndim(host.levels) != 2 or {np.shape(host.levels)[1:], np.shape(lon), np.shape(lat)} != {columns.shape}:
        raise MlozError(f"for {len(columns)} columns, levels must be (level, column), and lon and lat (column,)")
    host = replace(host, columns=columns, lon=np.asarray(lon, float), lat=np.asarray(lat, float))
    if uses_fortran(engine):
        from mloz.inference.fortran import FortranStepper

        return FortranStepper(coefficients, host)
    from mloz.inference.reference.stepper import ReferenceStepper

    return ReferenceStepper(coefficients, host)
