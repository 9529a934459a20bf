"""Which levels of a height or pressure field are the data's levels."""

import numpy as np
import xarray as xr

from mloz.arrays import Floats, Ints
from mloz.errors import MlozError
from mloz.geometry.levels import Vertical, upward
from mloz.io.reading import spellings
from mloz.io.reading.attributes import description, is_called
from mloz.io.reading.vertical import VerticalAxis


def is_on_half_levels(name: str, variable: xr.Variable) -> bool:
    described = description(variable)
    return is_called(name, variable, spellings.HALF_LEVELS) or any(w in described for w in spellings.HALF_LEVEL_WORDS)


def match_levels(
    data: VerticalAxis, own: VerticalAxis, positions: Floats, vertical: Vertical, half: bool
) -> tuple[Ints, Ints]:
    """For each level in `data.order`, the two in `own.order` that it lies midway between.

    They are one and the same, unless `own` has `half` levels. `positions` are its (column, level) time means.
    """
    half = half and len(own) > 1
    labels = own.coordinate.values[own.order]
    if half:
        # Level k lies between half levels k and k + 1.
        positions, labels = (positions[:, 1:] + positions[:, :-1]) / 2, np.minimum(labels[1:], labels[:-1])
    below = _find_full_levels(data, own, positions, labels, vertical, half)
    return below, below + half


def _find_full_levels(
    data: VerticalAxis, own: VerticalAxis, positions: Floats, labels: Floats, vertical: Vertical, half: bool
) -> Ints:
    """Which of the full levels that have these `positions` and `labels` is each of the data's."""
    count = positions.shape[1]
    if data.vertical and own.vertical and not half:
        if data.vertical != own.vertical:
            raise MlozError(f"it is on {own.vertical} levels, and the data on {data.vertical} levels")
        return _find(data.nominal[data.order], own.nominal[own.order])
    if _is_numbered(data) and _is_numbered(own):
        return _find(data.coordinate.values[data.order], labels)
    if data.vertical == vertical == "height" and count != len(data):
        # The axis has the heights over the sea, which the lowest columns have too.
        return _find(data.nominal[data.order], np.nanmin(positions, axis=0), slack=1.0)
    if count != len(data):
        raise MlozError(f"it gives {count} levels for {len(data)}, and there are no level numbers to match them by")
    in_order = np.arange(count)
    if data.vertical:
        first, last = upward(np.nanmedian(positions[:, [0, -1]], axis=0), vertical)
        return in_order[::-1] if first > last else in_order
    if data.is_labelled and own.is_labelled:
        return _find(data.coordinate.values[data.order], labels)
    # Levels without labels count from the first that is stored.
    return in_order[::-1] if own.vertical and own.order[0] > own.order[-1] else in_order


def _is_numbered(axis: VerticalAxis) -> bool:
    """Whether its labels are whole numbers that are not themselves the heights or pressures."""
    labels = axis.coordinate.values
    is_position = axis.base is not None and axis.formula is None and bool(np.ptp(labels) >= len(labels))
    return axis.is_labelled and bool((labels % 1 == 0).all()) and not is_position


def _find(wanted: Floats, available: Floats, slack: float = 0.0) -> Ints:
    nearest = np.abs(wanted[:, None] - available).argmin(axis=1)
    absent = ~np.isclose(available[nearest], wanted, rtol=1e-4, atol=slack)
    if absent.any():
        raise MlozError(f"it lacks the level {wanted[absent][0]:.6g}")
    return np.asarray(nearest)
