"""Judging the feedback of a set's columns as they are made, so that a host can refuse unsafe ones."""

from dataclasses import replace

from mloz.stability.noise import NOISE_GAIN_LIMIT, column_noise_gains, noise_gain, noise_warning
from mloz.storage import ColumnSet, StoredSet
from mloz.storage.header import Scheme


def limit_feedback(columns: ColumnSet, scheme: Scheme) -> ColumnSet:
    """Return the columns with their `gain_over_limit`."""
    return replace(columns, gain_over_limit=column_noise_gains(columns) / NOISE_GAIN_LIMIT)


def describe_feedback(coefficients: StoredSet, gain: float | None = None) -> list[str]:
    """Return the lines of a set's summary that say whether it is safe to couple."""
    gain = noise_gain(coefficients) if gain is None else gain
    lines = [f"  noise gain: {gain:.2f}"]
    return [*lines, f"Warning: {noise_warning(gain)}"] if gain > NOISE_GAIN_LIMIT else lines
