"""Cross-validated ridge regression from sums, for targets that share their samples.

With X the standardised anomalies of the inputs and y those of one target, over N samples, the weights are

    w = (XᵀX + N D + alpha I)⁻¹ Xᵀy

D is diagonal: (noise floor / standard deviation)² for a temperature, and 0 for a forcing. It is what independent
noise on every level would add to XᵀX. The paper's scheme has no noise floor. docs/method.md has the reasons.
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
    """Sums over each segment of the record. X holds the seasonal basis, then any forcings, then temperatures."""

    xx: Floats  # (segment, x, x)
    xy: Floats  # (segment, x, target)
    yy: Floats  # (segment, target)


class Normal(NamedTuple):
    """The two sides of the normal equations, for standardised anomalies."""

    gram: Floats  # (input, input): XᵀX
    cross: Floats  # (input, target): Xᵀy


@dataclass(frozen=True)
class Fit:
    """ozone = basis @ ozone_cycle + ozone_scale * ((inputs - basis @ input_cycle) @ slope)"""

    input_cycle: Floats  # (term, input)
    ozone_cycle: Floats  # (term, target)
    ozone_scale: Floats  # (target,)
    slope: Floats  # (input, target), per unit of the input
    alpha: Floats  # (target,)
    cv_r2: Floats  # (target,)


def cycle_and_scale(basis_gram: Floats, products: Floats, squares: Floats, settings: Settings) -> tuple[Floats, Floats]:
    """Some fields' cycle (term, field) and standard deviation about it, from BᵀB, BᵀF and ΣF².

    The deviation is 0 where it is mere rounding.
    """
    cycle = settings.seasonal_model.fit(basis_gram, products)
    residual = residual_squares(basis_gram, products, squares, cycle)
    return cycle, np.sqrt(np.where(residual > settings.rounding * squares, residual, 0) / basis_gram[0, 0])


def fit(products: Products, forcing_terms: int, used: Mask, settings: Settings) -> Fit | None:
    """`used` (predictor,) marks the temperatures to use. None where there is too little to cross-validate.

    The forcing terms come already scaled.
    """
    xx, xy, yy = products
    count = xx[:, 0, 0]
    folds = [
        (train, test) for train, test in settings.folds if min(count[train].sum(), count[test]) >= _LEAST_FOLD_SAMPLES
    ]
    if count.sum() < LEAST_PAIRS or not folds or (len(used) and not used.any()):
        return None
    terms = xx.shape[1] - forcing_terms - len(used)
    basis_gram, basis_x, basis_y = xx[:, :terms, :terms], xx[:, :terms, terms:], xy[:, :terms]
    whole_gram, x_squares = basis_gram.sum(axis=0), xx.diagonal(axis1=1, axis2=2)[:, terms:].sum(axis=0)
    x_cycle, x_scale = cycle_and_scale(whole_gram, basis_x.sum(axis=0), x_squares, settings)
    y_cycle, y_scale = cycle_and_scale(whole_gram, basis_y.sum(axis=0), yy.sum(axis=0), settings)
    per_kelvin = _inverse(x_scale[forcing_terms:] * used)
    x_inverse = np.r_[np.ones(forcing_terms), per_kelvin]
    floor = np.r_[np.zeros(forcing_terms), (settings.noise_floor * per_kelvin) ** 2]  # D

    # With cycles C and E, (X - BC)ᵀ(Y - BE) = XᵀY - CᵀBᵀY - (X - BC)ᵀB E, and likewise for XᵀX.
    anomaly_basis = (basis_x - basis_gram @ x_cycle).transpose(0, 2, 1)
    gram = (xx[:, terms:, terms:] - x_cycle.T @ basis_x - anomaly_basis @ x_cycle) * np.outer(x_inverse, x_inverse)
    cross = (xy[:, terms:] - x_cycle.T @ basis_y - anomaly_basis @ y_cycle) * np.outer(x_inverse, _inverse(y_scale))
    y_squares = residual_squares(basis_gram, basis_y, yy, y_cycle)
    y_sums = basis_y[:, 0] - basis_gram[:, 0] @ y_cycle

    def with_floor(segments: list[int] | slice) -> Normal:
        return Normal(gram[segments].sum(axis=0) + np.diag(count[segments].sum() * floor), cross[segments].sum(axis=0))

    alphas, tests = np.array(settings.alphas), [test for _, test in folds]
    changes = [_error_change(with_floor(train), Normal(gram[test], cross[test]), alphas) for train, test in folds]
    errors = y_squares[tests, None] + np.array(changes) * y_scale**2  # (fold, alpha, target)
    noise = settings.rounding * yy[tests]
    best = _mean_r2(errors, _spread(y_squares[tests], y_sums[tests], count[tests]), noise).argmax(axis=0)
    # Skill is reported against all of ozone's variance, so that seasonal and plain sets compare.
    skill = _mean_r2(errors, _spread(yy[tests], basis_y[tests, 0], count[tests]), noise)[best, np.arange(len(best))]
    skill[y_scale == 0] = np.nan

    whole = with_floor(slice(None))
    values, vectors = _eigen(whole.gram)
    weights = vectors @ (vectors.T @ whole.cross / (values[:, None] + alphas[best]))
    slope = weights * x_inverse[:, None]
    if settings.scheme == "stable" and settings.seasonal:
        # By the normal equations, |y - Xw|² = N - wᵀXᵀy - wᵀ(N D + alpha I)w.
        penalty = count.sum() * floor[:, None] + alphas[best]
        unexplained = 1 - (weights * (whole.cross + penalty * weights)).sum(axis=0) / count.sum()
        own_cycle = y_cycle - x_cycle @ slope * y_scale
        y_cycle = y_cycle - _sampling_noise(own_cycle, unexplained * y_scale**2, whole_gram, settings)
    return Fit(x_cycle, y_cycle, y_scale, slope, alphas[best], skill)


def _sampling_noise(cycle: Floats, variance: Floats, basis_gram: Floats, settings: Settings) -> Floats:
    """The part of a cycle (term, target) that weather of the given variance is likely to have made by chance.

    Of each harmonic that is the share min(1, chance power / power), as in the James-Stein estimator. So a sharp
    polar cycle keeps all six harmonics, and a weak one in a short record keeps only the first few.
    """
    rows, noise = settings.seasonal_model.harmonic_rows, np.zeros_like(cycle)
    squares = cycle[rows] ** 2 * basis_gram.diagonal()[rows, None]
    power = squares[0::2] + squares[1::2]  # of the cosine and the sine together
    chance = 2 * variance.clip(0) * settings.correlated_steps
    noise[rows] = cycle[rows] * np.minimum(chance * _inverse(power), 1).repeat(2, axis=0)
    noise[0] = -basis_gram[0] @ noise / basis_gram[0, 0]  # so that the mean stays
    return noise


def _inverse(values: Floats) -> Floats:
    return np.divide(1, values, out=np.zeros_like(values), where=values > 0)


def _eigen(gram: Floats) -> tuple[Floats, Floats]:
    values, vectors = np.linalg.eigh(gram)
    return np.maximum(values, 0), vectors


def _error_change(train: Normal, test: Normal, alphas: Floats) -> Floats:
    """(alpha, target): the test error minus that of predicting no anomaly. One decomposition serves them all.

    With train.gram = V diag(λ) Vᵀ, r = Vᵀ train.cross and sᵢ = 1 / (λᵢ + alpha), the weights are V (s r). With
    C = Vᵀ test.gram V and t = Vᵀ test.cross, the change is

        Σᵢⱼ sᵢ sⱼ rᵢ Cᵢⱼ rⱼ - 2 Σᵢ sᵢ rᵢ tᵢ

    Now sᵢsⱼ = (sᵢ - sⱼ) / (λⱼ - λᵢ), or (sᵢ² + sⱼ²) / 2 for a close pair. So the sum over j is the same for every
    alpha, and is taken once.
    """
    values, vectors = _eigen(train.gram)
    rotated, coupling = vectors.T @ train.cross, vectors.T @ test.gram @ vectors
    gap = values - values[:, None]
    close = np.abs(gap) <= _CLOSE_EIGENVALUES * (np.minimum.outer(values, values) + alphas.min())
    from_far_pairs = (coupling / np.where(close, np.inf, gap)) @ rotated
    from_close_pairs = (coupling * close) @ rotated
    shrink = 1 / (values + alphas[:, None])
    linear = 2 * rotated * (from_far_pairs - vectors.T @ test.cross)
    return np.asarray(shrink @ linear + shrink**2 @ (rotated * from_close_pairs))


def _spread(squares: Floats, sums: Floats, count: Floats) -> Floats:
    """(fold, target): the sum of squares about each fold's own mean."""
    return np.asarray(squares - sums**2 / count[:, None])


def _mean_r2(errors: Floats, spread: Floats, rounding: Floats) -> Floats:
    """(alpha, target): 1 - error / spread, averaged over the folds. A fold whose spread is mere rounding scores 0."""
    inverse = _inverse(np.where(spread > rounding, spread, 0))
    return np.asarray(((inverse > 0)[:, None] - errors * inverse[:, None]).mean(axis=0))
