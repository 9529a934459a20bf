"""Means and ratios that pass over gaps."""

import numpy as np

from mloz.arrays import Floats


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> Floats:
    """NaN where the denominator is not above zero."""
    return np.asarray(numerator / np.where(denominator > 0, denominator, np.nan))


def weighted_mean(values: Floats, weights: Floats, axis: int | None = -1) -> Floats:
    present = np.where(np.isnan(values), 0, weights)
    return ratio(np.asarray(np.nansum(values * present, axis=axis)), present.sum(axis=axis))
