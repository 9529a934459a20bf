"""Cross-validated ridge regression from sums.

With X the standardised anomalies of the inputs and y those of one target, over N samples, the weights are

    w = (XᵀX + N D + alpha I)⁻¹ Xᵀy

D is diagonal: (noise floor / standard deviation)² for a temperature, and 0 for a forcing. It is what independent
noise on every level would add to XᵀX. The paper's scheme has no noise floor. docs/method.md has the reasons.

A *problem* is some levels of one column that have the same samples. Small matrices cost less to solve than to hand to
NumPy, so every array here leads with a stack of problems. None of them affects another, not even in the last bit.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mloz.arrays import Floats, Mask
from mloz.statistics.seasonal import residual_squares
from mloz.training.settings import LEAST_PAIRS, Settings

_LEAST_FOLD_SAMPLES = 2
_CLOSE_EIGENVALUES = 1e-5  # relative; either form of a product is then good to 1e-10


class Products(NamedTuple):
    """Sums over each segment of the record. X holds the seasonal basis B, then any forcings, then temperatures."""

    xx: Floats  # (problem, segment, x, x)
    xy: Floats  # (problem, segment, x, target)
    yy: Floats  # (problem, segment, target)


class Normal(NamedTuple):
    """The two sides of the normal equations, for standardised anomalies."""

    gram: Floats  # (problem, input, input): XᵀX
    cross: Floats  # (problem, input, target): Xᵀy


@dataclass(frozen=True)
class Fit:
    """ozone = B @ ozone_cycle + ozone_scale * ((inputs - B @ input_cycle) @ slope)"""

    input_cycle: Floats  # (problem, term, input)
    ozone_cycle: Floats  # (problem, term, target)
    ozone_scale: Floats  # (problem, target)
    slope: Floats  # (problem, input, target), per unit of the input
    alpha: Floats  # (problem, target)
    cv_r2: Floats  # (problem, target)


def can_fit(count: Floats, settings: Settings) -> Mask:
    """(problem,): whether so many samples (problem, segment) are enough to cross-validate."""
    return np.asarray((count.sum(axis=1) >= LEAST_PAIRS) & _usable_folds(count, settings).any(axis=1))


def cycle_and_scale(basis_gram: Floats, products: Floats, squares: Floats, settings: Settings) -> tuple[Floats, Floats]:
    """Some fields' cycle (problem, term, field) and standard deviation about it, from BᵀB, BᵀF and ΣF².

    The deviation is 0 where it is mere rounding.
    """
    cycle = settings.seasonal_model.fit(basis_gram, products)
    residual = residual_squares(basis_gram, products, squares, cycle)
    return cycle, np.sqrt(np.where(residual > settings.rounding * squares, residual, 0) / basis_gram[:, 0, :1])


def fit(products: Products, forcing_terms: int, used: Mask, settings: Settings) -> Fit:
    """For problems that `can_fit`. `used` (problem, predictor) marks the temperatures to use.

    The forcing terms come already scaled.
    """
    xx, xy, yy = products
    count, terms = xx[:, :, 0, 0], xx.shape[2] - forcing_terms - used.shape[1]
    basis_gram, basis_x, basis_y = xx[:, :, :terms, :terms], xx[:, :, :terms, terms:], xy[:, :, :terms]
    whole_basis, x_squares = basis_gram.sum(axis=1), xx.diagonal(axis1=2, axis2=3)[:, :, terms:].sum(axis=1)
    x_cycle, x_scale = cycle_and_scale(whole_basis, basis_x.sum(axis=1), x_squares, settings)
    y_cycle, y_scale = cycle_and_scale(whole_basis, basis_y.sum(axis=1), yy.sum(axis=1), settings)
    per_kelvin = _inverse(x_scale[:, forcing_terms:] * used)
    x_inverse = np.hstack([np.ones((len(xx), forcing_terms)), per_kelvin])
    floor = np.hstack([np.zeros((len(xx), forcing_terms)), (settings.noise_floor * per_kelvin) ** 2])  # D

    # With cycles C and E, (X - BC)ᵀ(Y - BE) = XᵀY - CᵀBᵀY - (X - BC)ᵀB E, and likewise for XᵀX.
    c, e = x_cycle[:, None], y_cycle[:, None]  # the same for each segment
    anomaly_basis = (basis_x - basis_gram @ c).mT
    gram = (xx[:, :, terms:, terms:] - c.mT @ basis_x - anomaly_basis @ c) * _outer(x_inverse, x_inverse)[:, None]
    cross = (xy[:, :, terms:] - c.mT @ basis_y - anomaly_basis @ e) * _outer(x_inverse, _inverse(y_scale))[:, None]
    y_squares = residual_squares(basis_gram, basis_y, yy, e)
    y_sums = (basis_y[:, :, :1] - basis_gram[:, :, :1] @ e)[:, :, 0]

    def with_floor(segments: list[int] | slice) -> Normal:
        summed, diagonal = gram[:, segments].sum(axis=1), np.arange(gram.shape[2])
        summed[:, diagonal, diagonal] += count[:, segments].sum(axis=1, keepdims=True) * floor
        return Normal(summed, cross[:, segments].sum(axis=1))

    alphas, tests = np.array(settings.alphas), [test for _, test in settings.folds]
    changes = [
        _error_change(with_floor(train), Normal(gram[:, test], cross[:, test]), alphas)
        for train, test in settings.folds
    ]
    errors = y_squares[:, tests, None] + np.stack(changes, axis=1) * y_scale[:, None, None] ** 2
    usable = _usable_folds(count, settings)

    def mean_r2(squares: Floats, sums: Floats) -> Floats:
        """(problem, alpha, target): about each fold's own mean, averaged over the folds. A constant fold scores 0."""
        spread = (squares - sums**2 / np.maximum(count[:, :, None], 1))[:, tests]
        inverse = _inverse(spread * ((spread > settings.rounding * yy[:, tests]) & usable[:, :, None]))[:, :, None]
        return np.asarray(((inverse > 0) - errors * inverse).sum(axis=1) / usable.sum(axis=1)[:, None, None])

    best = mean_r2(y_squares, y_sums).argmax(axis=1, keepdims=True)
    # Skill is reported against all of ozone's variance, so that seasonal and plain sets compare.
    skill = np.take_along_axis(mean_r2(yy, basis_y[:, :, 0]), best, axis=1)[:, 0]
    skill[y_scale == 0] = np.nan

    whole, alpha = with_floor(slice(None)), alphas[best]
    values, vectors = _eigen(whole.gram)
    weights = vectors @ (vectors.mT @ whole.cross / (values[:, :, None] + alpha))
    slope = weights * x_inverse[:, :, None]
    if settings.scheme == "stable" and settings.seasonal:
        # By the normal equations, |y - Xw|² = N - wᵀXᵀy - wᵀ(N D + alpha I)w.
        samples = count.sum(axis=1, keepdims=True)
        penalty = (samples * floor)[:, :, None] + alpha
        unexplained = 1 - (weights * (whole.cross + penalty * weights)).sum(axis=1) / samples
        own_cycle = y_cycle - x_cycle @ slope * y_scale[:, None]
        y_cycle = y_cycle - _sampling_noise(own_cycle, unexplained * y_scale**2, whole_basis, settings)
    return Fit(x_cycle, y_cycle, y_scale, slope, alpha[:, 0], skill)


def _usable_folds(count: Floats, settings: Settings) -> Mask:
    """(problem, fold): those with samples both to train on and to score."""
    least = [np.minimum(count[:, train].sum(axis=1), count[:, test]) for train, test in settings.folds]
    return np.stack(least, axis=1) >= _LEAST_FOLD_SAMPLES


def _sampling_noise(cycle: Floats, variance: Floats, basis_gram: Floats, settings: Settings) -> Floats:
    """The part of a cycle (problem, term, target) that weather of the given variance is likely to have made by chance.

    Of each harmonic that is the share min(1, chance power / power), as in the James-Stein estimator. So a sharp
    polar cycle keeps all six harmonics, and a weak one in a short record keeps only the first few.
    """
    rows, noise = settings.seasonal_model.harmonic_rows, np.zeros_like(cycle)
    squares = cycle[:, rows] ** 2 * basis_gram.diagonal(axis1=1, axis2=2)[:, rows, None]
    power = squares[:, 0::2] + squares[:, 1::2]  # of the cosine and the sine together
    chance = 2 * variance.clip(0)[:, None] * settings.correlated_steps
    noise[:, rows] = cycle[:, rows] * np.minimum(chance * _inverse(power), 1).repeat(2, axis=1)
    noise[:, :1] = -basis_gram[:, :1] @ noise / basis_gram[:, :1, :1]  # so that the mean stays
    return noise


def _error_change(train: Normal, test: Normal, alphas: Floats) -> Floats:
    """(problem, alpha, target): the test error minus that of predicting no anomaly, from one decomposition.

    With train.gram = V diag(λ) Vᵀ, r = Vᵀ train.cross and sᵢ = 1 / (λᵢ + alpha), the weights are V (s r). With
    C = Vᵀ test.gram V and t = Vᵀ test.cross, the change is

        Σᵢⱼ sᵢ sⱼ rᵢ Cᵢⱼ rⱼ - 2 Σᵢ sᵢ rᵢ tᵢ

    Now sᵢsⱼ = (sᵢ - sⱼ) / (λⱼ - λᵢ), or (sᵢ² + sⱼ²) / 2 for a close pair. So the sum over j is the same for every
    alpha, and is taken once.
    """
    values, vectors = _eigen(train.gram)
    rotated, coupling = vectors.mT @ train.cross, vectors.mT @ test.gram @ vectors
    value_i, value_j = values[:, :, None], values[:, None]
    gap = value_j - value_i
    close = np.abs(gap) <= _CLOSE_EIGENVALUES * (np.minimum(value_i, value_j) + alphas.min())
    from_far_pairs = (coupling / np.where(close, np.inf, gap)) @ rotated
    from_close_pairs = (coupling * close) @ rotated
    shrink = 1 / (values[:, None] + alphas[:, None])
    linear = 2 * rotated * (from_far_pairs - vectors.mT @ test.cross)
    return np.asarray(shrink @ linear + shrink**2 @ (rotated * from_close_pairs))


def _eigen(gram: Floats) -> tuple[Floats, Floats]:
    values, vectors = np.linalg.eigh(gram)
    return np.maximum(values, 0), vectors


def _inverse(values: Floats) -> Floats:
    return np.divide(1, values, out=np.zeros_like(values), where=values > 0)


def _outer(rows: Floats, columns: Floats) -> Floats:
    return rows[:, :, None] * columns[:, None]
