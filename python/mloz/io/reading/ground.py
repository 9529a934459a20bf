"""Temperature that is missing because its level lies below the ground."""

import numpy as np

from mloz.arrays import Floats, Mask
from mloz.geometry.levels import Levels


def may_be_underground(levels: Levels) -> Mask:
    """(level, column): whether some mountain reaches that high. No ground lies above 9 km or 300 hPa."""
    positions = levels.positions.T
    return np.asarray(positions < 9e3 if levels.vertical == "height" else positions > 300e2)


def fill_below_ground(temperature: Floats, levels: Levels) -> Floats:
    """(time, level, column): levels below ground take the lowest level that has a value.

    A gap counts as ground only if it starts at the bottom and ends where ground can. Any other stays missing.
    """
    from_bottom = np.logical_and.accumulate(np.isnan(temperature), axis=1)
    too_high = (from_bottom & ~may_be_underground(levels)).any(axis=1, keepdims=True)
    lowest = np.take_along_axis(temperature, from_bottom.argmin(axis=1)[:, None], axis=1)
    return np.where(from_bottom & ~too_high, lowest, temperature)
