"""Interpolation between levels, by SciPy and NumPy. Coordinates rise with height."""

import numpy as np
from scipy.interpolate import CubicSpline

from mloz.arrays import Floats
from mloz.geometry.levels import SAME_LEVEL, Levels, Vertical, upward


def snapped(wanted: Floats, given: Floats, vertical: Vertical) -> Floats:
    """`wanted`, with each level that all but matches one of `given` moved onto it."""
    nearest = given[np.abs(wanted[:, None] - given).argmin(axis=1)]
    return np.where(np.abs(wanted - nearest) <= SAME_LEVEL[vertical], nearest, wanted)


def spline_column(host: Floats, training: Floats, temperature: Floats, vertical: Vertical) -> Floats:
    """(time, host level) to (time, training level), NaN where the host does not reach."""
    spline = CubicSpline(host, temperature, axis=1, bc_type="natural", extrapolate=False)
    return np.asarray(spline(snapped(training, host, vertical)))


def linear_column(levels: Floats, host: Floats, ozone: Floats, outside: Floats, vertical: Vertical) -> Floats:
    """(time, level) to (time, host level). Beyond either end, the value is that of the end of `outside`."""
    wanted = snapped(host, levels, vertical)
    return np.array(
        [np.interp(wanted, levels, row, ends[0], ends[-1]) for row, ends in zip(ozone, outside, strict=True)]
    )


class ReferenceSpline:
    def __init__(self, host: Levels, training: Levels) -> None:
        self._vertical = host.vertical
        self._host, self._training = (upward(levels.positions, host.vertical) for levels in (host, training))

    def interpolate(self, temperature: Floats) -> Floats:
        columns = [
            spline_column(host, training, temperature[:, :, column].astype(float), self._vertical)
            for column, (host, training) in enumerate(zip(self._host, self._training, strict=True))
        ]
        return np.nan_to_num(np.stack(columns, axis=-1)).astype(np.float32)
