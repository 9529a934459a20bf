"""Interpolation between levels, by SciPy and NumPy. Coordinates rise with height."""

import numpy as np
from scipy.interpolate import CubicSpline

from mloz.arrays import Floats, Mask
from mloz.geometry.levels import SAME_LEVEL, Levels, Vertical, upward

# A spline reads so many levels beyond its predictors, but none that lies over 50 km above the highest.
_SPLINE_MARGIN = 12
_WIDEST_MARGIN = {"height": 50e3, "pressure": 7.0}


def snapped(wanted: Floats, given: Floats, vertical: Vertical) -> Floats:
    """Return `wanted`, with each level that all but matches one of `given` moved onto it."""
    nearest = given[np.abs(wanted[:, None] - given).argmin(axis=1)]
    return np.where(np.abs(wanted - nearest) <= SAME_LEVEL[vertical], nearest, wanted)


def levels_read(host: Floats, predictors: Floats, vertical: Vertical) -> Mask:
    """Return the host's levels that these predictors draw on: their own, or else all that the spline feels."""
    wanted = snapped(predictors, host, vertical)
    wanted = wanted[(host[0] <= wanted) & (wanted <= host[-1])]
    if np.isin(wanted, host).all():
        return np.isin(host, wanted)
    level = np.arange(len(host))
    below_lowest = np.searchsorted(host, wanted[0], side="right") - 1
    above_highest = np.searchsorted(host, wanted[-1], side="right")
    near = (level >= below_lowest - _SPLINE_MARGIN) & (level <= above_highest + _SPLINE_MARGIN)
    too_high = (level > above_highest) & (host > wanted[-1] + _WIDEST_MARGIN[vertical])
    return np.asarray(near & ~too_high)


def spline_column(host: Floats, training: Floats, temperature: Floats, vertical: Vertical) -> Floats:
    """Interpolate (time, host level) to (time, training level), with NaN outside the host's column."""
    wanted = snapped(training, host, vertical)
    if len(host) == 1:
        return np.where(wanted == host, temperature, np.nan)
    spline = CubicSpline(host, temperature, axis=1, bc_type="natural", extrapolate=False)
    return np.asarray(spline(wanted))


def linear_column(levels: Floats, host: Floats, ozone: Floats, outside: Floats, vertical: Vertical) -> Floats:
    """Interpolate (time, level) to (time, host level). Beyond either end, the value is that end's of `outside`."""
    wanted = snapped(host, levels, vertical)
    result = np.empty((len(ozone), len(host)))
    for time in range(len(ozone)):
        result[time] = np.interp(wanted, levels, ozone[time], left=outside[time, 0], right=outside[time, -1])
    return result


class ReferenceSpline:
    """The NumPy engine's `Spline`."""

    def __init__(self, host: Levels, training: Levels) -> None:
        self._vertical = host.vertical
        self._host = upward(host.positions, host.vertical)
        self._training = upward(training.positions, host.vertical)

    def interpolate(self, temperature: Floats) -> Floats:
        columns = []
        for c in range(len(self._host)):
            column = temperature[:, :, c].astype(float)
            columns.append(spline_column(self._host[c], self._training[c], column, self._vertical))
        return np.nan_to_num(np.stack(columns, axis=-1)).astype(np.float32)
