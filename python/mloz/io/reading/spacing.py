"""Whether a field's records are months, days or parts of days."""

from collections.abc import Sequence

import numpy as np

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.geometry.timeline import months_of
from mloz.io.reading.stamps import TimeAxis

MONTH = 30.0  # days; stands for any calendar month


def find_spacing(axes: Sequence[TimeAxis], labels: Sequence[object]) -> float | None:
    """Days between records, or None for a lone record that does not say. `labels` name the axes in messages."""
    kinds: dict[float, int] = {}  # each spacing, and the best witness to it
    for number in sorted(range(len(axes)), key=lambda number: _is_sure(axes[number])):
        if days := _own_spacing(axes[number]):
            kinds[round(days, 6)] = number
    if not kinds:
        means = [axis for axis in axes if axis.bounds is None or np.ptp(axis.bounds) > 0]
        overall = _spacing_of(np.concatenate([_middles(axis) for axis in means]), axes[0].calendar)
        if overall is None and means[0].bounds is not None:
            overall = max(1.0, float(np.ptp(means[0].bounds)))
        if overall is None:
            return None
        kinds = {round(overall, 6): 0}
    spacing = min(kinds)
    label = labels[kinds[spacing]]
    for days, number in kinds.items():
        if days != spacing and _is_sure(axes[number]):
            raise MlozError(
                f"the time steps differ: {spacing:.4g} days for {label}, but {days:.4g} for {labels[number]}"
            )
    if spacing != MONTH and (spacing > 1 or abs(1 / spacing - round(1 / spacing)) > 0.01):
        raise MlozError(f"{label} has a step of {spacing:.4g} days; mloz reads monthly, daily or sub-daily data")
    return spacing


def _is_sure(axis: TimeAxis) -> bool:
    """A file of two records with a gap between them shows only a multiple of its step."""
    return axis.bounds is not None or len(axis.stamps) > 2


def _middles(axis: TimeAxis) -> Floats:
    """Of the records, but for any whose bounds have no width while others' have."""
    if axis.bounds is None:
        return axis.stamps
    has_width = axis.bounds[:, 1] > axis.bounds[:, 0]
    return np.asarray(axis.bounds[has_width == has_width.any()].mean(axis=1))


def _own_spacing(axis: TimeAxis) -> float | None:
    """Averaging tools write bounds that cover only the samples, so a step is at least as long as its bounds."""
    middles = _middles(axis)
    width = 0.0 if axis.bounds is None else float(np.ptp(axis.bounds, axis=1).max())
    if width > 1.01:
        one_a_month = len(set(months_of(middles, axis.calendar))) == len(set(middles))
        if one_a_month and 14 <= width < 32:
            return MONTH
        # A lone record may be the unfinished last month of a run.
        return None if len(middles) == 1 and width < 14 else width
    # One lead time of a set of forecasts is only part of the series.
    spacing = None if axis.at else _spacing_of(middles, axis.calendar)
    # xarray's monthly means of days have the mean of the days' bounds, so bounds of a day do not rule out months.
    return 1.0 if width > 0.51 and spacing not in (None, MONTH) else spacing


def _spacing_of(moments: Floats, calendar: str) -> float | None:
    moments = np.unique(moments)
    if len(moments) < 2:
        return None
    closest, whole_days = float(np.diff(moments).min()), np.diff(np.floor(moments).astype(int))
    if closest < 0.51 or not whole_days.all():
        return closest
    if closest > 27 and np.diff(months_of(moments, calendar)).min() == 1:
        return MONTH
    # Irregular times, such as those of balloon flights, are days with gaps if two of the days are neighbours.
    return float(whole_days.min())
