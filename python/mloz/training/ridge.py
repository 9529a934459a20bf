"""Cross-validated ridge regression from sums, for targets that share their samples."""

from dataclasses import dataclass

import numpy as np

from mloz.arrays import Floats, Mask
from mloz.statistics.seasonal import fit_cycle, residual_squares, standard_deviation
from mloz.training.runs import LEAST_PAIRS
from mloz.training.settings import Settings

_LEAST_FOLD_SAMPLES = 2
_CLOSE_EIGENVALUES = 1e-5  # relative; either form of a product is then good to 1e-10


@dataclass(frozen=True)
class Fit:
    """ozone = basis @ ozone_cycle + ozone_scale * ((temperature - basis @ temperature_cycle) @ slope)"""

    temperature_cycle: Floats  # (term, predictor)
    ozone_cycle: Floats  # (term, target)
    ozone_scale: Floats  # (target,)
    slope: Floats  # (predictor, target) per K
    alpha: Floats  # (target,)
    cv_r2: Floats  # (target,)


def temperature_scaling(xx: Floats, terms: int) -> tuple[Floats, Floats]:
    """The cycle (term, predictor) and the standard deviation about it, from the whole record's XᵀX."""
    gram, products, squares = xx[:terms, :terms], xx[:terms, terms:], xx.diagonal()[terms:]
    cycle = fit_cycle(gram, products)
    return cycle, standard_deviation(residual_squares(gram, products, squares, cycle), squares, xx[0, 0])


def fit(xx: Floats, xy: Floats, yy: Floats, used: Mask, settings: Settings) -> Fit | None:
    """The sums lead with the segment. None where there are too few samples to cross-validate."""
    count = xx[:, 0, 0]
    folds = [
        (train, test) for train, test in settings.folds if min(count[train].sum(), count[test]) >= _LEAST_FOLD_SAMPLES
    ]
    if count.sum() < LEAST_PAIRS or not folds or not used.any():
        return None
    terms = xx.shape[1] - len(used)
    bb, bt, by = xx[:, :terms, :terms], xx[:, :terms, terms:], xy[:, :terms]
    t_cycle, t_scale = temperature_scaling(xx.sum(axis=0), terms)
    y_cycle = fit_cycle(bb.sum(axis=0), by.sum(axis=0))
    y_squares = residual_squares(bb, by, yy, y_cycle)
    y_scale = standard_deviation(y_squares.sum(axis=0), yy.sum(axis=0), count.sum())
    t_inverse, y_inverse = _inverse(t_scale * used), _inverse(y_scale)

    # The same sums for the standardised anomalies.
    anomaly_basis = (bt - bb @ t_cycle).transpose(0, 2, 1)
    gram = (xx[:, terms:, terms:] - t_cycle.T @ bt - anomaly_basis @ t_cycle) * np.outer(t_inverse, t_inverse)
    cross = (xy[:, terms:] - t_cycle.T @ by - anomaly_basis @ y_cycle) * np.outer(t_inverse, y_inverse)
    y_sums = by[:, 0] - bb[:, 0] @ y_cycle

    alphas = np.array(settings.alphas)
    tests = [test for _, test in folds]
    gains = [
        _error_change(gram[train].sum(axis=0), cross[train].sum(axis=0), gram[test], cross[test], alphas)
        for train, test in folds
    ]
    errors = y_squares[tests, None] + np.array(gains) * y_scale**2  # (fold, alpha, target)
    best = _mean_r2(errors, y_squares[tests], y_sums[tests], yy[tests], count[tests]).argmax(axis=0)
    # Skill is reported against all of ozone's variance, so that seasonal and plain sets compare.
    skill = _mean_r2(errors, yy[tests], by[tests, 0], yy[tests], count[tests])[best, np.arange(len(best))]

    values, vectors = _eigen(gram.sum(axis=0))
    weights = vectors @ (vectors.T @ cross.sum(axis=0) / (values[:, None] + alphas[best]))
    skill[y_scale == 0] = np.nan
    return Fit(t_cycle, y_cycle, y_scale, weights * t_inverse[:, None], alphas[best], skill)


def _inverse(values: Floats) -> Floats:
    return np.divide(1, values, out=np.zeros_like(values), where=values > 0)


def _eigen(gram: Floats) -> tuple[Floats, Floats]:
    values, vectors = np.linalg.eigh(gram)
    return np.maximum(values, 0), vectors


def _error_change(gram: Floats, cross: Floats, test_gram: Floats, test_cross: Floats, alphas: Floats) -> Floats:
    """(alpha, target): the test error minus that of predicting no anomaly. One decomposition serves them all.

    The error holds sᵢsⱼ for each pair of eigenvalues, where s = 1 / (λ + alpha). That is (sᵢ - sⱼ) / (λⱼ - λᵢ), or
    for a close pair (sᵢ² + sⱼ²) / 2, so the sum over j is the same for every alpha, and is taken once.
    """
    values, vectors = _eigen(gram)
    rotated, coupling = vectors.T @ cross, vectors.T @ test_gram @ vectors
    gap = values - values[:, None]
    close = np.abs(gap) <= _CLOSE_EIGENVALUES * (np.minimum.outer(values, values) + alphas.min())
    far = (coupling / np.where(close, np.inf, gap)) @ rotated
    shrink = 1 / (values + alphas[:, None])
    linear = 2 * rotated * (far - vectors.T @ test_cross)
    return np.asarray(shrink @ linear + shrink**2 @ (rotated * ((coupling * close) @ rotated)))


def _mean_r2(errors: Floats, squares: Floats, sums: Floats, raw_squares: Floats, count: Floats) -> Floats:
    """(alpha, target): R² about each fold's own mean, averaged over the folds. A constant fold scores 0."""
    spread = squares - sums**2 / count[:, None]
    inverse = _inverse(np.where(spread > 1e-13 * raw_squares, spread, 0))
    return np.asarray(((inverse > 0)[:, None] - errors * inverse[:, None]).mean(axis=0))
