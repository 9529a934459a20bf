"""Trends of monthly series, with intervals that allow for the memory of the noise."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from mloz.arrays import Floats, Ints
from mloz.statistics.climatology import calendar_means
from mloz.statistics.weighting import ratio

_LEAST_FREEDOM = 12  # months beyond those that the seasonal cycle and the slope use up


class Trend(NamedTuple):
    """Per decade. Both are NaN where the record is too short to tell."""

    slope: Floats
    uncertainty: Floats
    """Half the width of the 95% interval."""


def drift(run: Floats, run_months: Ints, reference: Floats, reference_months: Ints) -> Trend:
    """How fast a series (month, ...) moves away from its reference. Months are consecutive.

    Records that mostly share their dates give the trend of their difference, in which the weather and forcing that
    they share cancel. Otherwise each has its own trend, and the two uncertainties add in quadrature.
    """
    shared, in_run, in_reference = np.intersect1d(run_months, reference_months, return_indices=True)
    if 2 * len(shared) > min(len(run_months), len(reference_months)):
        return trend(run[in_run] - reference[in_reference], shared)
    ours, theirs = trend(run, run_months), trend(reference, reference_months)
    return Trend(ours.slope - theirs.slope, np.hypot(ours.uncertainty, theirs.uncertainty))


def trend(series: Floats, months: Ints) -> Trend:
    """The slope of (month, ...), fitted together with a mean for each calendar month. NaN marks a gap.

    If successive residuals correlate by r, then n months are worth only n (1 - r) / (1 + r) independent ones. That
    number widens the standard error, and sets the degrees of freedom of Student's t.
    """
    present = ~np.isnan(series)
    decades = np.where(present, (months / 120).reshape(-1, *[1] * (series.ndim - 1)), np.nan)
    time, values = _anomalies(decades, months), _anomalies(series, months)
    spread = (time**2).sum(axis=0)
    slope = ratio((time * values).sum(axis=0), spread)
    residuals = values - slope * time
    squares, count = (residuals**2).sum(axis=0), present.sum(axis=0)
    freedom = count - (~np.isnan(calendar_means(series, months))).sum(axis=0) - 1
    freedom = np.where(freedom >= _LEAST_FREEDOM, freedom, np.nan)

    neighbours = (present[1:] & present[:-1]).sum(axis=0)
    memory = np.nan_to_num(ratio(count * (residuals[1:] * residuals[:-1]).sum(axis=0), neighbours * squares))
    # Residuals show less memory than the noise has: the fit has taken out its slowest part.
    memory = np.clip(memory + (2 + 4 * memory) / freedom, 0, 1)
    independent = np.maximum(count * (1 - memory) / (1 + memory), 1)
    standard_error = np.sqrt(ratio(squares / freedom * count / independent, spread))
    uncertainty = stdtrit(np.clip(independent - 2, 2, freedom), 0.975) * standard_error
    return Trend(np.where(np.isnan(uncertainty), np.nan, slope), uncertainty)


def _anomalies(series: Floats, months: Ints) -> Floats:
    """Less the mean of each calendar month, and 0 in the gaps."""
    return np.asarray(np.nan_to_num(series - calendar_means(series, months)[months % 12]))
