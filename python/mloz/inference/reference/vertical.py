"""Interpolation between levels, by SciPy and NumPy. Coordinates rise with height."""

import numpy as np
from scipy.interpolate import CubicSpline

from mloz.arrays import Floats, Mask
from mloz.geometry.levels import SAME_LEVEL, Levels, Vertical, upward

_SPLINE_MARGIN = 12  # levels
_WIDEST_MARGIN = {"height": 50e3, "pressure": 7.0}


def snapped(wanted: Floats, given: Floats, vertical: Vertical) -> Floats:
    """`wanted`, with each level that all but matches one of `given` moved onto it."""
    nearest = given[np.abs(wanted[:, None] - given).argmin(axis=1)]
    return np.where(np.abs(wanted - nearest) <= SAME_LEVEL[vertical], nearest, wanted)


def levels_read(host: Floats, predictors: Floats, vertical: Vertical) -> Mask:
    """The host's levels that these predictors draw on: their own, or else all that the spline feels."""
    wanted = snapped(predictors, host, vertical)
    wanted = wanted[(host[0] <= wanted) & (wanted <= host[-1])]
    if np.isin(wanted, host).all():
        return np.isin(host, wanted)
    level, (lowest, highest) = np.arange(len(host)), np.searchsorted(host, wanted[[0, -1]], side="right") - 1
    near = (level >= lowest - _SPLINE_MARGIN) & (level <= highest + 1 + _SPLINE_MARGIN)
    return np.asarray(near & ((host <= wanted[-1] + _WIDEST_MARGIN[vertical]) | (level <= highest + 1)))


def spline_column(host: Floats, training: Floats, temperature: Floats, vertical: Vertical) -> Floats:
    """(time, host level) to (time, training level), NaN where the host does not reach."""
    wanted = snapped(training, host, vertical)
    if len(host) == 1:
        return np.where(wanted == host, temperature, np.nan)
    return np.asarray(CubicSpline(host, temperature, axis=1, bc_type="natural", extrapolate=False)(wanted))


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
