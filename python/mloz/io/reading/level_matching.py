"""Which levels of a field of heights or pressures are the data's levels."""

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.errors import MlozError
from mloz.geometry.levels import Vertical, upward
from mloz.io.reading.vertical import VerticalAxis


def match_levels(
    data: VerticalAxis, own: VerticalAxis, positions: Floats, vertical: Vertical, on_half_levels: bool
) -> tuple[Ints, Ints]:
    """Return, for each level in `data.order`, the two in `own.order` that it lies midway between.

    `own` is the axis of the field of positions, and `positions` are its (column, level) time means. The two levels
    are one and the same, unless that field is on half levels.
    """
    labels = own.coordinate.values[own.order]
    if on_half_levels and len(own) > 1:
        # Level k lies between the half levels k and k + 1.
        positions = (positions[:, 1:] + positions[:, :-1]) / 2
        labels = np.minimum(labels[1:], labels[:-1])
        below = _match_full_levels(data, own, positions, labels, vertical)
        return below, below + 1

    if data.vertical and own.vertical:
        if data.vertical != own.vertical:
            raise MlozError(f"it is on {own.vertical} levels, and the data on {data.vertical} levels")
        matched = _find(data.nominal[data.order], own.nominal[own.order])
    else:
        matched = _match_full_levels(data, own, positions, labels, vertical)
    return matched, matched


def _match_full_levels(
    data: VerticalAxis, own: VerticalAxis, positions: Floats, labels: Floats, vertical: Vertical
) -> Ints:
    """Return which of the full levels that have these `positions` and `labels` is each of the data's."""
    data_labels = data.coordinate.values[data.order]
    if _is_numbered(data) and _is_numbered(own):
        return _find(data_labels, labels)
    count = positions.shape[1]
    if count != len(data):
        if data.vertical == vertical == "height":
            # The axis has the heights over the sea, which the lowest columns have too.
            return _find(data.nominal[data.order], np.nanmin(positions, axis=0), tolerance=1.0)
        raise MlozError(f"it gives {count} levels for {len(data)}, and there are no level numbers to match them by")

    # There are as many levels on each side, so only their direction is open.
    if data.vertical:
        first, last = upward(np.nanmedian(positions[:, [0, -1]], axis=0), vertical)
        is_reversed = first > last
    elif data.is_labelled and own.is_labelled:
        return _find(data_labels, labels)
    else:
        # Levels without labels count from the first that is stored.
        is_reversed = own.vertical is not None and own.order[0] > own.order[-1]
    return np.arange(count)[::-1] if is_reversed else np.arange(count)


def _is_numbered(axis: VerticalAxis) -> bool:
    """Return whether the axis's labels are whole numbers that are not themselves its heights or pressures."""
    labels = axis.coordinate.values
    if not axis.is_labelled or (labels % 1).any():
        return False
    may_be_positions = axis.over_sea is not None and axis.formula is None
    return not may_be_positions or bool(np.ptp(labels) < len(labels))


def _find(wanted: Floats, available: Floats, tolerance: float = 0.0) -> Ints:
    """Return the index of each wanted value among the available ones."""
    nearest = np.abs(wanted[:, None] - available).argmin(axis=1)
    is_found = np.isclose(available[nearest], wanted, rtol=1e-4, atol=tolerance)
    if not is_found.all():
        raise MlozError(f"it lacks the level {wanted[~is_found][0]:.6g}")
    return np.asarray(nearest)
