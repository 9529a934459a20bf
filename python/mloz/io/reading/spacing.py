"""Finding whether a field's records are months, days or parts of days."""

from collections.abc import Sequence

import numpy as np

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.geometry.timeline import months_of
from mloz.io.reading.time_axis import TimeAxis

MONTH = 30.0  # days; stands for any calendar month
_HALF_A_DAY = 0.51  # days, with room for rounding
_A_DAY = 1.01
_HALF_A_MONTH = 14  # days


def find_spacing(axes: Sequence[TimeAxis], labels: Sequence[object], name: str) -> float | None:
    """Return the days between the records of the variable `name`, or None for a lone record that does not say.

    `axes` are those of its files, which `labels` name in messages.
    """
    spacings = [_spacing_in_file(axis) for axis in axes]
    shown = [(round(days, 6), number) for number, days in enumerate(spacings) if days]
    if not shown:
        across_files = _spacing_across_files(axes)
        if across_files is None:
            return None
        shown = [(round(across_files, 6), 0)]

    spacing, witness = min(shown)
    for days, number in shown:
        # A file of two records with a gap between them shows only a multiple of its step.
        is_reliable = axes[number].bounds is not None or len(axes[number].timestamps) > 2
        if days != spacing and is_reliable:
            raise MlozError(
                f"the time steps differ: {spacing:.4g} days for {labels[witness]}, but {days:.4g} for {labels[number]}"
            )

    steps_a_day = 1 / spacing
    if spacing != MONTH and (spacing > 1 or abs(steps_a_day - round(steps_a_day)) > 0.01):
        raise MlozError(
            f"{labels[witness]} has a step of {spacing:.4g} days; mloz reads monthly, daily or sub-daily data. If each "
            f"record is a snapshot, such as a sonde's flight, say so with --attribute '{name}:cell_methods=time: point'"
        )
    return spacing


def _spacing_in_file(axis: TimeAxis) -> float | None:
    """Return the days between one file's records, or None if it does not show them.

    Averaging tools write bounds that cover only the samples, so a step is at least as long as its bounds.
    """
    middles = _middles(axis)
    width = 0.0 if axis.bounds is None else float(np.ptp(axis.bounds, axis=1).max())
    if width > _A_DAY:
        one_a_month = len(set(months_of(middles, axis.calendar))) == len(set(middles))
        if one_a_month and _HALF_A_MONTH <= width < 32:
            return MONTH
        if len(middles) == 1 and width < _HALF_A_MONTH:  # it may be the unfinished last month of a run
            return None
        return width
    if axis.fixed_indices:  # one lead time of a set of forecasts is only part of the series
        return None
    spacing = _spacing_of(middles, axis)
    # xarray's monthly means of days have the mean of the days' bounds, so bounds of a day do not rule out months.
    if width > _HALF_A_DAY and spacing not in (None, MONTH):
        return 1.0
    return spacing


def _spacing_across_files(axes: Sequence[TimeAxis]) -> float | None:
    """Return the days between records, where no file shows them by itself."""
    # An initial state, whose bounds have no width, may lie any distance from the first mean.
    means = [axis for axis in axes if axis.bounds is None or np.ptp(axis.bounds) > 0]
    spacing = _spacing_of(np.concatenate([_middles(axis) for axis in means]), means[0])
    if spacing is None and means[0].bounds is not None:
        return max(1.0, float(np.ptp(means[0].bounds)))
    return spacing


def _middles(axis: TimeAxis) -> Floats:
    """Return the middle of each record's period. Records of no width are left out, unless all are such."""
    if axis.bounds is None:
        return axis.timestamps
    has_width = axis.bounds[:, 1] > axis.bounds[:, 0]
    bounds = axis.bounds[has_width] if has_width.any() else axis.bounds
    return np.asarray(bounds.mean(axis=1))


def _spacing_of(times: Floats, axis: TimeAxis) -> float | None:
    """Return the step in days of a series that may have gaps, or None for a single time."""
    times = np.unique(times)
    if len(times) < 2:
        return None
    closest = float(np.diff(times).min())
    days_apart = np.diff(np.floor(times).astype(int))
    if closest < _HALF_A_DAY or not days_apart.all():
        return closest
    if closest > 27 and np.diff(months_of(times, axis.calendar)).min() == 1:
        return MONTH
    # Snapshots, such as balloon flights, are days with gaps. Means over several days would lie a common multiple
    # apart, or nearly evenly, as thirds of months do.
    cannot_be_means = np.gcd.reduce(days_apart) == 1 and days_apart.min() < np.median(days_apart) / 2
    if axis.is_instantaneous or cannot_be_means:
        return 1.0
    return float(days_apart.min())
