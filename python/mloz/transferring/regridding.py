"""A coefficient set on other columns. A point that lacks a value gives its weight to the others."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from mloz.arrays import Floats, Mask
from mloz.coefficients import Coefficients
from mloz.geometry.regrid import blend
from mloz.storage import ColumnSet, Status
from mloz.transferring.host_scaling import Scaling


def regrid_columns(source: ColumnSet, matrix: sparse.csr_array, lon: Floats, lat: Floats) -> ColumnSet:
    """The temperature scalings are left for the caller to set."""
    neighbours = np.unique(matrix.indices)
    near, matrix = source[neighbours], matrix[:, neighbours]
    observed = near.status != Status.NEVER_OBSERVED
    fitted = near.status[:, near.targets] == Status.REGRESSION

    status = np.full((len(lon), observed.shape[1]), Status.OUTSIDE_TRAINED_LEVELS, np.int8)
    status[:, near.targets] = np.where(blend(matrix, fitted) >= 0.5, Status.REGRESSION, Status.TOO_FEW_SAMPLES)
    status[blend(matrix, observed) == 0] = Status.NEVER_OBSERVED

    def filled(values: Floats, valid: Mask) -> Floats:
        blended = blend(matrix, values, valid)
        return blended if valid.all() else np.nan_to_num(blended)

    harmonics = near.ozone_harmonics
    return replace(
        near,
        lon=lon,
        lat=lat,
        temperature_levels=regrid_positions(matrix, near.temperature_levels),
        ozone_levels=regrid_positions(matrix, near.ozone_levels),
        coefficient=filled(near.coefficient, fitted[:, :, None]),
        predictor_used=(blend(matrix, near.predictor_used) > 0).astype(np.int8),
        ozone_mean=filled(near.ozone_mean, fitted),
        ozone_scale=filled(near.ozone_scale, fitted),
        ozone_harmonics=None if harmonics is None else filled(harmonics, fitted[:, None]),
        climatology=filled(near.climatology, observed[:, None]),
        status=status,
        alpha=np.exp(blend(matrix, np.log(near.alpha), fitted)),
        cv_r2=blend(matrix, near.cv_r2, fitted),
        samples=np.rint(blend(matrix, near.samples)).astype(np.int32),
    )


def regrid_positions(matrix: sparse.csr_array, positions: Floats) -> Floats:
    """As departures from one column, so that flat levels stay exactly flat."""
    return np.asarray(positions[0] + blend(matrix, positions - positions[0]))


def scaling_of(coefficients: Coefficients) -> Scaling:
    data = coefficients.columns(matrices=False)
    return Scaling(data.temperature_cycle, data.temperature_scale, data.predictor_used != 0)


def regrid_scaling(source: Scaling, matrix: sparse.csr_array) -> Scaling:
    neighbours = np.unique(matrix.indices)
    matrix, known = matrix[:, neighbours], source.known[neighbours]
    cycle, scale = source.cycle[neighbours], source.scale[neighbours]
    reached = blend(matrix, known) > 0
    return Scaling(
        np.where(reached[:, None], blend(matrix, cycle, known[:, None]), blend(matrix, cycle)),
        np.where(reached, blend(matrix, scale, known), 1),
        reached,
    )
