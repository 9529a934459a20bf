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
    """The set at the given places. `matrix` is (place, source column)."""
    neighbours = np.unique(matrix.indices)
    near, matrix = source[neighbours], matrix[:, neighbours]
    observed = near.status != Status.NEVER_OBSERVED
    fitted = near.status[:, near.targets] == Status.REGRESSION
    used = near.predictor_used != 0

    status = np.full((len(lon), observed.shape[1]), Status.OUTSIDE_TRAINED_LEVELS, np.int8)
    status[:, near.targets] = np.where(blend(matrix, fitted) >= 0.5, Status.REGRESSION, Status.TOO_FEW_SAMPLES)
    status[blend(matrix, observed) == 0] = Status.NEVER_OBSERVED
    moved: dict[str, Any] = {
        "lon": lon,
        "lat": lat,
        "temperature_levels": regrid_positions(matrix, near.temperature_levels),
        "ozone_levels": regrid_positions(matrix, near.ozone_levels),
        "status": status,
        "predictor_used": (blend(matrix, used) > 0).astype(np.int8),
        "alpha": np.exp(blend_where(matrix, np.log(near.alpha), fitted & np.isfinite(near.alpha))),
        "samples": np.rint(blend(matrix, near.samples)).astype(np.int32),
    }
    # Every other array is linear in its neighbours, and has a value wherever its first vertical dimension has one.
    has_value = {"target": fitted, "level": observed, "predictor": used}
    for name, values in near.arrays().items():
        dims = VARIABLES[name].dims
        if name in moved:
            continue
        if not dims:
            moved[name] = blend(matrix, values)
        else:
            vertical = next(dim for dim in dims if dim in has_value)
            other_axes = tuple(axis for axis, dim in enumerate(dims, 1) if dim != vertical)
            moved[name] = blend_where(matrix, values, np.expand_dims(has_value[vertical], other_axes))
    return replace(near, **moved)


def regrid_positions(matrix: sparse.csr_array, positions: Floats) -> Floats:
    """As departures from one column, so that flat levels stay exactly flat."""
    return np.asarray(positions[0] + blend(matrix, positions - positions[0]))


def blend_where(matrix: sparse.csr_array, values: Floats, valid: Mask) -> Floats:
    """`blend`, but where no neighbour is valid, their placeholders pass through in place of NaN."""
    blended = blend(matrix, values, valid)
    return blended if valid.all() else np.where(np.isnan(blended), blend(matrix, values), blended)
