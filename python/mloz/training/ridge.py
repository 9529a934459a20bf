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
    """target = B @ target_cycle + target_scale * ((inputs - B @ input_cycle) @ slope)"""

    input_cycle: Floats  # (problem, term, input)
    target_cycle: Floats  # (problem, term, target)
    target_scale: Floats  # (problem, target)
    slope: Floats  # (problem, input, target), per unit of the input
    alpha: Floats  # (problem, target); infinite where the slopes had too little skill, and are 0
    cv_r2: Floats  # (problem, target)


def can_fit(count: Floats, settings: Settings) -> Mask:
    """(problem,): whether so many samples (problem, segment) are enough to cross-validate."""
    return np.asarray((count.sum(axis=1) >= settings.least_pairs) & usable_folds(count, settings).any(axis=1))


def fit(segments: list[Products], used: Mask, settings: Settings) -> Fit:
    """Solve problems that `can_fit`. `used` (problem, predictor) marks the temperatures to use.

    Any inputs before those are forcing terms, which come already scaled.
    """
    whole = total(segments)
    cycles = whole.cycles(settings.seasonal_model)
    x_scale = deviation(whole.bb, whole.bx, whole.xx.diagonal(axis1=1, axis2=2), cycles.inputs, settings.rounding)
    y_scale = deviation(whole.bb, whole.by, whole.yy, cycles.targets, settings.rounding)
    forcing_terms = x_scale.shape[1] - used.shape[1]
    per_kelvin, after_forcings = inverse(x_scale[:, forcing_terms:] * used), [(0, 0), (forcing_terms, 0)]
    scaling = Scaling(
        inputs=np.pad(per_kelvin, after_forcings, constant_values=1),
        targets=inverse(y_scale),
        noise=np.pad((settings.noise_floor * per_kelvin) ** 2, after_forcings),
    )

    alpha, skill = cross_validate(segments, whole, scaling, settings)
    skill[y_scale == 0] = np.nan
    dropped = np.nan_to_num(skill) <= _least_skill(whole.samples, settings)[:, None]

    normal = scaling.normal_with_noise(whole, cycles)
    values, vectors = eigen(normal.gram)
    weights = vectors @ (vectors.mT @ normal.cross / (values[:, :, None] + alpha[:, None])) * ~dropped[:, None]
    slope = weights * scaling.inputs[:, :, None]

    y_cycle = cycles.targets
    if settings.scheme == "stable" and settings.seasonal:
        # By the normal equations, |y - Xw|² = N - wᵀXᵀy - wᵀ(N D + alpha I)w.
        samples = whole.samples[:, None]
        penalty = (samples * scaling.noise)[:, :, None] + alpha[:, None]
        unexplained = 1 - (weights * (normal.cross + penalty * weights)).sum(axis=1) / samples
        own_cycle = y_cycle - cycles.inputs @ slope * y_scale[:, None]
        y_cycle = y_cycle - _sampling_noise(own_cycle, unexplained * y_scale**2, whole.bb, settings)
    return Fit(cycles.inputs, y_cycle, y_scale, slope, np.where(dropped, np.inf, alpha), skill)


def _least_skill(samples: Floats, settings: Settings) -> Floats:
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
    """The part of a cycle (problem, term, target) that weather of the given variance is likely to have made by chance.

    Of each harmonic that is the share min(1, chance power / power), as in the James-Stein estimator. So a sharp
    polar cycle keeps all six harmonics, and a weak one in a short record keeps only the first few.
    """
    rows, noise = settings.seasonal_model.harmonic_rows, np.zeros_like(cycle)
    squares = cycle[:, rows] ** 2 * basis_gram.diagonal(axis1=1, axis2=2)[:, rows, None]
    power = squares[:, 0::2] + squares[:, 1::2]  # of the cosine and the sine together
    chance = 2 * variance.clip(0)[:, None] * settings.correlated_steps
    noise[:, rows] = cycle[:, rows] * np.minimum(chance * inverse(power), 1).repeat(2, axis=1)
    noise[:, :1] = -basis_gram[:, :1] @ noise / basis_gram[:, :1, :1]  # so that the mean stays
    return noise
