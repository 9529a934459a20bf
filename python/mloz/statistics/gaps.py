"""Ozone of exactly 0, which satellite products and some models write where they have no value."""

import numpy as np

from mloz.arrays import Floats
from mloz.geometry.levels import Levels
from mloz.io.reading.ground import may_be_underground


def mark_zeros_as_gaps(ozone: Floats, levels: Levels) -> None:
    """Put NaN in place of each 0 in ozone (time, level, column) above 9 km or 300 hPa.

    That is the lowest polar tropopause. Nearer the ground, pollution can really use ozone up.
    """
    if np.fmin.reduce(ozone, axis=None) <= 0:  # one quick pass spares most data the rest
        ozone[(ozone == 0) & ~may_be_underground(levels)] = np.nan
