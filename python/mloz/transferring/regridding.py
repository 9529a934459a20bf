"""A coefficient set on other columns. A neighbour that lacks a value gives its weight to the others."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from mloz.arrays import Floats, Mask
from mloz.geometry.regrid import blend
from mloz.storage import ColumnSet, Status
from mloz.storage.columns import VARIABLES


def regrid_columns(source: ColumnSet, matrix: sparse.csr_array, lon: Floats, lat: Floats) -> ColumnSet:
    """Return the set at the given places. `matrix` is (place, source column)."""
    neighbours = np.unique(matrix.indices)
    near = source[neighbours]
    matrix = matrix[:, neighbours]
    observed = near.status != Status.NEVER_OBSERVED
    fitted = near.status[:, near.targets] == Status.REGRESSION
    used = near.predictor_used != 0

    status = np.full((len(lon), observed.shape[1]), Status.OUTSIDE_TRAINED_LEVELS, np.int8)
    status[:, near.targets] = np.where(blend(matrix, fitted) >= 0.5, Status.REGRESSION, Status.TOO_FEW_SAMPLES)
    status[blend(matrix, observed) == 0] = Status.NEVER_OBSERVED
    log_alpha = blend_where(matrix, np.log(near.alpha), fitted & np.isfinite(near.alpha))
    moved: dict[str, Any] = {
        "lon": lon,
        "lat": lat,
        "temperature_levels": regrid_positions(matrix, near.temperature_levels),
        "ozone_levels": regrid_positions(matrix, near.ozone_levels),
        "status": status,
        "predictor_used": (blend(matrix, used) > 0).astype(np.int8),
        "alpha": np.exp(log_alpha),
        "samples": np.rint(blend(matrix, near.samples)).astype(np.int32),
    }

    # Every other array is linear in those of its neighbours that have a value.
    has_value = {"target": fitted, "level": observed, "predictor": used}
    for name, values in near.arrays().items():
        if name not in moved:
            moved[name] = blend_where(matrix, values, _valid_points(VARIABLES[name].dims, has_value))
    return replace(near, **moved)


def _valid_points(dims: tuple[str, ...], has_value: dict[str, Mask]) -> Mask:
    """Return where an array has values, in a shape that broadcasts to it. `dims` are those after its column.

    That is wherever its first vertical dimension has them. `has_value` holds (column, level) for each such dimension.
    """
    for dim in dims:
        if dim in has_value:
            other_axes = [axis for axis, other in enumerate(dims, start=1) if other != dim]
            return np.expand_dims(has_value[dim], other_axes)
    return np.ones(len(has_value["level"]), bool)


def regrid_positions(matrix: sparse.csr_array, positions: Floats) -> Floats:
    """Return the levels' positions at the new places. Blending departures from one column keeps flat levels flat."""
    return np.asarray(positions[0] + blend(matrix, positions - positions[0]))


def blend_where(matrix: sparse.csr_array, values: Floats, valid: Mask) -> Floats:
    """Return `blend` of the valid neighbours. Where there are none, their placeholders pass through, and not NaN."""
    blended = blend(matrix, values, valid)
    if valid.all():
        return blended
    return np.where(np.isnan(blended), blend(matrix, values), blended)
