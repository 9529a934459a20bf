"""Taking the predictors that lie below a host's ground out of a set."""

from dataclasses import replace

import numpy as np

from mloz.arrays import Mask
from mloz.geometry.levels import Levels
from mloz.io.reading.ground import may_be_underground
from mloz.storage import ColumnSet


def without_buried_predictors(columns: ColumnSet, measured: Mask) -> ColumnSet:
    """Return the columns with the slopes of predictors below the ground added to those of the lowest `measured` one.

    In the host that changes nothing, since a predictor below its column takes the anomaly of the lowest one within.
    But files on pressure levels often hold extrapolated temperature down there, which no calibration has seen.
    `measured` is (column, predictor).
    """
    lowest = measured.argmax(axis=1)
    is_below = np.arange(measured.shape[1]) < lowest[:, None]
    can_be_ground = may_be_underground(Levels(columns.vertical, columns.temperature_levels)).T
    # Files that begin higher than any mountain are only a selection of the host's levels.
    is_ground = (can_be_ground | ~is_below).all(axis=1, keepdims=True)
    buried = is_below & is_ground & (columns.predictor_used != 0)
    if not buried.any():
        return columns
    coefficient = np.where(buried[:, None], 0, columns.coefficient)
    coefficient[np.arange(len(columns)), :, lowest] += columns.coefficient.sum(axis=2, where=buried[:, None])
    return replace(columns, coefficient=coefficient, predictor_used=np.where(buried, 0, columns.predictor_used))
