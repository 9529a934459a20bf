"""Moving values between levels, and the pressure at a height."""

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.constants import DRY_AIR_GAS_CONSTANT, GRAVITY, SEA_LEVEL_PRESSURE

_SAME_POSITION = 1e-4  # as a share of the distance between two levels


def interpolate(values: Floats, own: Floats, wanted: Floats, *, axis: int = -1, hold_ends: bool = False) -> Floats:
    """Linear interpolation along one axis, in every column at once.

    A wanted position that matches an own one takes its value, even beside a gap.

    Parameters
    ----------
    values
        Given at `own` along `axis`.
    own, wanted
        Positions; `own` rises. For levels, use `levels.upward`. Each has one dimension, or has the last dimensions
        of `values` where the positions differ between columns.
    axis
        Counted from the end: -2 for (time, level, column) with positions (level, column).
    hold_ends
        Whether positions beyond either end take the value at that end. Otherwise they are NaN.

    Examples
    --------
    >>> interpolate(np.array([10.0, 20.0]), np.array([0.0, 1.0]), np.array([0.25, 2.0])).tolist()
    [12.5, nan]
    """
    values, own, wanted = (np.moveaxis(each, axis, -1) if each.ndim > 1 else each for each in (values, own, wanted))
    below = np.zeros(np.broadcast_shapes((*own.shape[:-1], 1), wanted.shape), int)
    for level in range(1, own.shape[-1] - 1):
        below += own[..., level, None] <= wanted
    above = np.minimum(below + 1, own.shape[-1] - 1)
    lower, upper = _take(own, below), _take(own, above)
    share = (wanted - lower) / np.where(upper > lower, upper - lower, 1)
    beyond = (share < -_SAME_POSITION) | (share > (upper > lower) + _SAME_POSITION)
    below, above = np.where(share > 1 - _SAME_POSITION, above, below), np.where(share < _SAME_POSITION, below, above)
    weight = np.where(beyond & (not hold_ends), np.nan, share).astype(np.result_type(values, np.float32))
    start = _take(values, below)
    result = start + weight * (_take(values, above) - start)
    return np.asarray(np.moveaxis(result, -1, axis))


def _take(values: Floats, levels: Ints) -> Floats:
    """Along the last axis, with the others broadcast."""
    dimensions = max(values.ndim, levels.ndim)
    padded = values[(None,) * (dimensions - values.ndim)]
    return np.take_along_axis(padded, levels[(None,) * (dimensions - levels.ndim)], axis=-1)


def hydrostatic_pressure(height: Floats, temperature: Floats | float) -> Floats:
    """Pa at heights (level, ...) in m above sea level, bottom first: p = p0 exp(-Σ g Δz / (R T)).

    The air below each level has that level's temperature, and p0 is the standard pressure at sea level.
    """
    thickness = np.diff(height, axis=0, prepend=0)
    scale_heights = np.cumsum(GRAVITY * thickness / (DRY_AIR_GAS_CONSTANT * temperature), axis=0)
    return np.asarray(SEA_LEVEL_PRESSURE * np.exp(-scale_heights))
