"""Putting values from levels that move onto levels that do not, so that they can be averaged over time."""

import numpy as np

from mloz.arrays import Floats
from mloz.geometry.levels import Levels, upward
from mloz.geometry.vertical import interpolate
from mloz.io.reading.level_reader import StepLevels

SCRATCH_BYTES = 100
"""What `on_fixed_levels` works in, for each level of each column."""


def on_fixed_levels(values: Floats, own: StepLevels, fixed: Levels) -> Floats:
    """Interpolate (time, level, column) values from each step's own levels, with NaN where those do not reach.

    The values are on the lowest of `own`. It is linear in height or in the logarithm of pressure.
    """
    wanted = upward(np.ascontiguousarray(fixed.positions.T, np.float32), fixed.vertical)
    result = np.empty((len(values), *wanted.shape), np.float32)
    positions = np.broadcast_to(own.positions[:, : values.shape[1]], values.shape)
    # One step at a time, since the interpolation makes a dozen arrays of the size that it is given.
    for step, profiles in enumerate(own.blank(values)):
        given = upward(positions[step].astype(np.float32), fixed.vertical)
        result[step] = interpolate(profiles, given, wanted, axis=-2)
    return result
