"""Keeping a set's feedback within its limits as its columns are made, and saying what came of that."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mloz.arrays import Floats, Mask
from mloz.geometry.labels import latitude_label
from mloz.geometry.levels import position_label
from mloz.stability.loop import GAIN_LIMITS, loop_gains
from mloz.stability.noise import NOISE_GAIN_LIMIT, level_noise_gains, noise_gain, noise_warning
from mloz.stability.weakening import TOLERATED, weakening_factors
from mloz.storage import ColumnSet, StoredSet, sixteen_bits
from mloz.storage.columns import VARIABLES
from mloz.storage.header import Scheme

_CHUNK_COLUMNS = 128
_WEAKENED = 0.999  # a factor nearer to 1 than this is only rounding, from interpolation between columns
_MOST_BANDS = 4  # of latitude, in a summary


def limit_feedback(columns: ColumnSet, scheme: Scheme, each: Callable[..., Iterator[Any]] = map) -> ColumnSet:
    """Return the columns with their `gain_over_limit`, and in the stable scheme with slopes that keep it below 1.

    `feedback_factor` then records the share of the fitted slopes that is left. The paper's scheme keeps its slopes.
    `each` is `map`, or a thread pool's.
    """
    chunks = (columns[start : start + _CHUNK_COLUMNS] for start in range(0, len(columns), _CHUNK_COLUMNS))
    found = each(partial(_factors_and_gains, scheme=scheme), chunks)
    factors, over_limit = map(np.concatenate, zip(*found, strict=True))
    if scheme == "paper":
        return replace(columns, gain_over_limit=over_limit)
    earlier = 1 if columns.feedback_factor is None else columns.feedback_factor
    return replace(_scaled(columns, factors), gain_over_limit=over_limit, feedback_factor=earlier * factors)


def _factors_and_gains(columns: ColumnSet, scheme: Scheme) -> tuple[Floats, Floats]:
    """Return the factors (column, target) that the slopes need, and (column,) the gain over its limit with them."""
    stored = _as_stored(columns, scheme)
    over_limit = _gain_over_limit(stored, scheme)
    factors = np.ones(columns.ozone_mean.shape, np.float32)
    strong = np.flatnonzero(over_limit > TOLERATED)
    if scheme == "stable" and len(strong):
        factors[strong] = weakening_factors(stored[strong])
        weakened = _as_stored(_scaled(columns[strong], factors[strong]), scheme)
        over_limit[strong] = _gain_over_limit(weakened, scheme)
    return factors, over_limit


def _gain_over_limit(columns: ColumnSet, scheme: Scheme) -> Floats:
    """Return (column,) the largest of the yearly, the seasonal and the noise gain, each over its limit."""
    loop = (loop_gains(columns, scheme) / GAIN_LIMITS).max(axis=1)
    noise = level_noise_gains(columns).max(axis=1) / NOISE_GAIN_LIMIT
    return np.asarray(np.maximum(loop, noise))


def _scaled(columns: ColumnSet, factors: Floats) -> ColumnSet:
    """Return the columns with their slopes scaled. Most tiles need none, and are spared a copy of the matrices."""
    if (factors == 1).all():
        return columns
    return replace(columns, coefficient=columns.coefficient * factors[:, :, None])


def _as_stored(columns: ColumnSet, scheme: Scheme) -> ColumnSet:
    """Return the columns as `mloz check` will read them from a file. Even rounding can move the tropopause."""
    arrays: dict[str, Any] = {
        name: np.ascontiguousarray(values, VARIABLES[name].dtype) for name, values in columns.arrays().items()
    }
    if scheme == "stable":
        arrays = sixteen_bits.unpack(sixteen_bits.pack(arrays))
    return replace(columns, **arrays)


def describe_feedback(coefficients: StoredSet, gain: float | None = None) -> list[str]:
    """Return the lines of a set's summary that say whether it is safe to couple, and where it was weakened.

    `gain` is the set's noise gain, if the caller has it already.
    """
    gain = noise_gain(coefficients) if gain is None else gain
    lines = [f"  noise gain: {gain:.2f}", *_describe_weakening(coefficients), _describe_safety(coefficients)]
    return [*lines, f"Warning: {noise_warning(gain)}"] if gain > NOISE_GAIN_LIMIT else lines


def _describe_safety(coefficients: StoredSet) -> str:
    if "gain_over_limit" not in coefficients.dataset:
        return "  feedback: not recorded in this format; `mloz check` says whether the set is safe to couple"
    over_limit = coefficients.array("gain_over_limit")
    unsafe = over_limit >= 1
    if not unsafe.any():
        return f"  feedback: within its limits; the largest gain is {over_limit.max():.2f} of its limit"
    return (
        f"Warning: the set is not safe to couple. A gain is up to {over_limit.max():.2f} times its limit "
        f"{_where(coefficients, unsafe)}. A host refuses it unless it sets allow_unsafe; `mloz check` says more."
    )


def _describe_weakening(coefficients: StoredSet) -> list[str]:
    if "feedback_factor" not in coefficients.dataset:
        return []
    factors = coefficients.array("feedback_factor")
    weakened = factors < _WEAKENED
    if not weakened.any():
        return []
    positions = coefficients.ozone_levels.positions[:, coefficients.targets]
    levels = positions[weakened]
    bottom, top = (levels.min(), levels.max()) if coefficients.vertical == "height" else (levels.max(), levels.min())
    column, target = np.unravel_index(factors.argmin(), factors.shape)
    label = partial(position_label, vertical=coefficients.vertical)
    return [
        f"  slopes weakened to limit the feedback {_where(coefficients, weakened.sum(axis=1) > 0)}",
        f"    at {weakened.sum():,} points from {label(bottom)} to {label(top)}, "
        f"by a median of {1 - np.median(factors[weakened]):.0%}, and by {1 - factors.min():.0%} "
        f"at {latitude_label(coefficients.grid.lat[column])}, {label(positions[column, target])}",
    ]


def _where(coefficients: StoredSet, chosen: Mask) -> str:
    """Return such as `in 5 of 18 columns, at 85°S, 15°S to 15°N`, for the columns that are `chosen`."""
    lat = coefficients.grid.lat
    rows = np.unique(lat)
    chosen_rows = np.flatnonzero(np.isin(rows, lat[chosen]))
    # Bands end where a row is left out. Of many such gaps, only the widest count.
    gaps = np.flatnonzero(np.diff(chosen_rows) > 1)
    widest = gaps[np.argsort(-np.diff(rows[chosen_rows])[gaps], kind="stable")[: _MOST_BANDS - 1]]
    bands = []
    for band in np.split(rows[chosen_rows], np.sort(widest) + 1):
        south, north = latitude_label(band[0]), latitude_label(band[-1])
        bands.append(south if south == north else f"{south} to {north}")
    return f"in {chosen.sum():,} of {len(chosen):,} columns, at {', '.join(bands)}"
