"""Means and ratios that pass over gaps."""

import numpy as np

from mloz.arrays import Floats


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> Floats:
    """Return the quotient, with NaN where the denominator is not above zero."""
    return np.asarray(numerator / np.where(denominator > 0, denominator, np.nan))


def weighted_mean(values: Floats, weights: Floats, axis: int | None = -1) -> Floats:
    """Return the weighted mean of the values that are not NaN, or NaN where those have no weight."""
    weights_present = np.where(np.isnan(values), 0, weights)
    total = np.asarray(np.nansum(values * weights_present, axis=axis))
    return ratio(total, weights_present.sum(axis=axis))
