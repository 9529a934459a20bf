"""Ridge regression from sums.

With X the standardised anomalies of the inputs and y those of one target, over N samples, the weights are

    w = (XᵀX + N D + alpha I)⁻¹ Xᵀy

D is diagonal: (noise floor / standard deviation)² for a temperature, and 0 for a forcing. It is what independent
noise on every level would add to XᵀX. The paper's scheme has no noise floor. docs/method.md has the reasons.
"""

from dataclasses import dataclass

import numpy as np

from mloz.arrays import Floats, Mask
from mloz.training.anomalies import Products, Scaling, deviation, eigen, inverse, total
from mloz.training.cross_validation import cross_validate, usable_folds
from mloz.training.settings import Settings

_CHANCE_SKILL = 12  # over the number of independent samples; with less, sets from 24 months lose to their climatology


@dataclass(frozen=True)
class Fit:
    """The solution of a stack of problems. With B the seasonal basis,

    target = B @ target_cycle + target_scale * ((inputs - B @ input_cycle) @ slope)
    """

    input_cycle: Floats  # (problem, term, input)
    target_cycle: Floats  # (problem, term, target)
    target_scale: Floats  # (problem, target)
    slope: Floats  # (problem, input, target), per unit of the input
    alpha: Floats  # (problem, target); infinite where the slopes had too little skill, and are 0
    cv_r2: Floats  # (problem, target)


def can_fit(count: Floats, settings: Settings) -> Mask:
    """Return (problem,) whether so many samples (problem, segment) are enough to cross-validate."""
    has_enough = count.sum(axis=1) >= settings.min_pairs
    return np.asarray(has_enough & usable_folds(count, settings).any(axis=1))


def fit(segments: list[Products], used: Mask, settings: Settings) -> Fit:
    """Solve problems that `can_fit`. `used` (problem, predictor) marks the temperatures to use.

    Any inputs before those are forcing terms, which come already scaled.
    """
    whole = total(segments)
    cycles = whole.cycles(settings.seasonal_model)
    target_scale = deviation(whole.bb, whole.by, whole.yy, cycles.targets, settings.rounding)
    scaling = _scaling(whole, cycles.inputs, target_scale, used, settings)

    alpha, skill = cross_validate(segments, whole, scaling, settings)
    skill[target_scale == 0] = np.nan
    dropped = np.nan_to_num(skill) <= _min_skill(whole.samples, settings)[:, None]

    # With XᵀX + N D = V diag(λ) Vᵀ, one decomposition serves every target's alpha.
    normal = scaling.normal_with_noise(whole, cycles)
    values, vectors = eigen(normal.gram)
    rotated_weights = vectors.mT @ normal.cross / (values[:, :, None] + alpha[:, None])
    weights = vectors @ rotated_weights * ~dropped[:, None]
    slope = weights * scaling.inputs[:, :, None]

    target_cycle = cycles.targets
    if settings.scheme == "stable" and settings.seasonal:
        # By the normal equations, |y - Xw|² = N - wᵀXᵀy - wᵀ(N D + alpha I)w.
        samples = whole.samples[:, None]
        penalty = (samples * scaling.noise)[:, :, None] + alpha[:, None]
        explained_share = (weights * (normal.cross + penalty * weights)).sum(axis=1) / samples
        residual_variance = (1 - explained_share) * target_scale**2
        own_cycle = target_cycle - cycles.inputs @ slope * target_scale[:, None]  # what temperature's does not give
        target_cycle = target_cycle - _sampling_noise(own_cycle, residual_variance, whole.bb, settings)
    return Fit(cycles.inputs, target_cycle, target_scale, slope, np.where(dropped, np.inf, alpha), skill)


def _scaling(whole: Products, input_cycle: Floats, target_scale: Floats, used: Mask, settings: Settings) -> Scaling:
    """Return what standardises the anomalies. The forcing terms keep their scale, and have no noise floor."""
    input_squares = whole.xx.diagonal(axis1=1, axis2=2)
    input_scale = deviation(whole.bb, whole.bx, input_squares, input_cycle, settings.rounding)
    temperatures = slice(input_scale.shape[1] - used.shape[1], None)
    per_kelvin = inverse(input_scale[:, temperatures] * used)

    inputs = np.ones(input_scale.shape)
    inputs[:, temperatures] = per_kelvin
    noise = np.zeros(input_scale.shape)
    noise[:, temperatures] = (settings.noise_floor * per_kelvin) ** 2
    return Scaling(inputs, inverse(target_scale), noise)


def _min_skill(samples: Floats, settings: Settings) -> Floats:
    """Return (problem,) the skill that a point must pass to keep its slopes. docs/method.md has the measurements."""
    # The paper's scheme stays as published, and a pooled set's slopes carry its forced response.
    if settings.scheme == "paper" or settings.is_pooled:
        return np.full_like(samples, -np.inf)
    if not settings.seasonal:
        return np.zeros_like(samples)
    # The best of many penalties has some skill by chance, and the more so the fewer the independent samples.
    chance = _CHANCE_SKILL * settings.correlated_steps / samples
    # In a long record the penalty suffices. Its folds differ by slow drifts, which hide slopes that are of use.
    return np.where(samples < settings.long_record, chance, -np.inf)


def _sampling_noise(cycle: Floats, variance: Floats, basis_gram: Floats, settings: Settings) -> Floats:
    """Return the part of a cycle (problem, term, target) that weather of this variance is likely to have made.

    Of each harmonic that is the share min(1, chance power / power), as in the James-Stein estimator. So a sharp
    polar cycle keeps all six harmonics, and a weak one in a short record keeps only the first few.
    """
    rows = settings.seasonal_model.harmonic_rows
    basis_squares = basis_gram.diagonal(axis1=1, axis2=2)[:, rows, None]
    squares = cycle[:, rows] ** 2 * basis_squares
    power = squares[:, 0::2] + squares[:, 1::2]  # of the cosine and the sine together
    chance_power = 2 * variance.clip(0)[:, None] * settings.correlated_steps
    noise_share = np.minimum(chance_power * inverse(power), 1)

    noise = np.zeros_like(cycle)
    noise[:, rows] = cycle[:, rows] * noise_share.repeat(2, axis=1)
    noise[:, :1] = -basis_gram[:, :1] @ noise / basis_gram[:, :1, :1]  # so that the mean stays
    return noise
