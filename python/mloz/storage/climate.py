"""The layer whose temperature tells which climate a column is in."""

import numpy as np

from mloz.arrays import Floats, Mask
from mloz.geometry.levels import Vertical, upward

# Radiation sets the upper stratosphere's temperature, so CO2 shows there within weeks, and above the weather.
_BOTTOM: dict[Vertical, float] = {"height": 32e3, "pressure": 1000.0}
_TOP: dict[Vertical, float] = {"height": 50e3, "pressure": 79.0}


def watched_levels(positions: Floats, vertical: Vertical) -> Mask:
    """Mark the predictors (column, level) from 32 to 50 km. A column that has none there gets its nearest below."""
    height = upward(positions, vertical)
    bottom, top = upward(np.array([_BOTTOM[vertical], _TOP[vertical]]), vertical)
    last = np.maximum((height <= top).sum(axis=1, keepdims=True) - 1, 0)
    first = np.minimum((height < bottom).sum(axis=1, keepdims=True), last)
    level = np.arange(positions.shape[1])
    return np.asarray((first <= level) & (level <= last))
