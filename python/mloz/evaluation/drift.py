"""Trends of monthly series, with intervals that allow for the memory of the noise."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from mloz.arrays import Floats, Ints
from mloz.statistics.climatology import calendar_means
from mloz.statistics.weighting import ratio

_MONTHS_IN_A_DECADE = 120
_MIN_FREEDOM = 12  # months beyond those that the seasonal cycle and the slope use up


class Trend(NamedTuple):
    """A slope and its uncertainty, per decade. Both are NaN where the record is too short to tell."""

    slope: Floats
    uncertainty: Floats
    """Half the width of the 95% interval."""


def drift(run: Floats, run_months: Ints, reference: Floats, reference_months: Ints) -> Trend:
    """Return how fast a series (month, ...) moves away from its reference. Months are consecutive.

    Records that mostly share their dates give the trend of their difference, in which the weather and forcing that
    they share cancel. Otherwise each has its own trend, and the two uncertainties add in quadrature.
    """
    shared, in_run, in_reference = np.intersect1d(run_months, reference_months, return_indices=True)
    if 2 * len(shared) > min(len(run_months), len(reference_months)):
        return trend(run[in_run] - reference[in_reference], shared)
    of_run = trend(run, run_months)
    of_reference = trend(reference, reference_months)
    return Trend(of_run.slope - of_reference.slope, np.hypot(of_run.uncertainty, of_reference.uncertainty))


def trend(series: Floats, months: Ints) -> Trend:
    """Return the slope of (month, ...), fitted together with a mean for each calendar month. NaN marks a gap.

    If successive residuals correlate by r, then n months are worth only n (1 - r) / (1 + r) independent ones. That
    number widens the standard error, and sets the degrees of freedom of Student's t.
    """
    present = ~np.isnan(series)
    count = present.sum(axis=0)
    decades = np.expand_dims(months / _MONTHS_IN_A_DECADE, tuple(range(1, series.ndim)))
    time = _anomalies(np.where(present, decades, np.nan), months)
    values = _anomalies(series, months)
    time_squares = (time**2).sum(axis=0)
    slope = ratio((time * values).sum(axis=0), time_squares)

    residuals = values - slope * time
    squares = (residuals**2).sum(axis=0)
    fitted_means = np.count_nonzero(~np.isnan(calendar_means(series, months)), axis=0)
    freedom = count - fitted_means - 1
    freedom = np.where(freedom >= _MIN_FREEDOM, freedom, np.nan)

    neighbours = (present[1:] & present[:-1]).sum(axis=0)
    neighbour_products = (residuals[1:] * residuals[:-1]).sum(axis=0)
    correlation = np.nan_to_num(ratio(count * neighbour_products, neighbours * squares))
    # Residuals show less memory than the noise has: the fit has taken out its slowest part.
    correlation = np.clip(correlation + (2 + 4 * correlation) / freedom, 0, 1)
    independent = np.maximum(count * (1 - correlation) / (1 + correlation), 1)

    standard_error = np.sqrt(ratio(squares / freedom * count / independent, time_squares))
    students_t = stdtrit(np.clip(independent - 2, 2, freedom), 0.975)
    uncertainty = students_t * standard_error
    return Trend(np.where(np.isnan(uncertainty), np.nan, slope), uncertainty)


def _anomalies(series: Floats, months: Ints) -> Floats:
    """Return the series less the mean of each calendar month, with 0 in the gaps."""
    usual = calendar_means(series, months)[months % 12]
    return np.asarray(np.nan_to_num(series - usual))
