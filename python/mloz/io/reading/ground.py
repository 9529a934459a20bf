"""Temperature that is missing because its level lies below the ground."""

import numpy as np

from mloz.arrays import Floats, Ints, Mask
from mloz.geometry.levels import Levels


def may_be_underground(levels: Levels) -> Mask:
    """(level, column): whether some mountain reaches that high. No ground lies above 9 km or 300 hPa."""
    positions = levels.positions.T
    return np.asarray(positions < 9e3 if levels.vertical == "height" else positions > 300e2)


def buried_levels(temperature: Floats, levels: Levels) -> Ints:
    """(time, column): how many of the lowest levels of (time, level, column) temperature lie below the ground.

    A gap counts as ground only if it starts at the bottom, ends where ground can, and leaves two levels.
    """
    count = np.isnan(temperature).argmin(axis=1)  # 0 where all are missing
    most = np.minimum(may_be_underground(levels).sum(axis=0), len(levels) - 2)
    return np.where(count <= most, count, 0)


def fill_below_ground(values: Floats, buried: Ints) -> Floats:
    """(time, level, column) values, whose `buried` levels take those of the lowest level above the ground."""
    deepest = int(buried.max())
    is_buried = np.arange(deepest)[:, None] < buried[:, None]
    filled = values.copy()
    np.copyto(filled[:, :deepest], np.take_along_axis(values, buried[:, None], axis=1), where=is_buried)
    return filled
