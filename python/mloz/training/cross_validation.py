"""Choosing each point's ridge penalty, and scoring it, on folds that the fit has not seen."""

from typing import NamedTuple

import numpy as np

from mloz.arrays import Floats, Ints, Mask
from mloz.statistics.weighting import ratio
from mloz.training.anomalies import Cycles, Normal, Products, Scaling, eigen, inverse, total
from mloz.training.settings import Settings

_MIN_FOLD_SAMPLES = 2
_CLOSE_EIGENVALUES = 1e-5  # relative; either form of a product is then good to 1e-10


class Fold(NamedTuple):
    """The part of the record that one fold is fitted to, and the part that it is scored on."""

    train: Products
    test: Products
    usable: Mask  # (problem,): whether there are samples both to train on and to score


class BestPenalty(NamedTuple):
    """What cross-validation finds."""

    alpha: Floats  # (problem, target)
    skill: Floats  # (problem, target): 1 - the held-out squared error over the climatology's


def usable_folds(count: Floats, settings: Settings) -> Mask:
    """Mark (problem, fold) those with samples both to train on and to score. `count` is (problem, segment)."""
    usable = np.empty((len(count), len(settings.folds)), bool)
    for fold, (train, test) in enumerate(settings.folds):
        smaller_side = np.minimum(count[:, train].sum(axis=1), count[:, test])
        usable[:, fold] = smaller_side >= _MIN_FOLD_SAMPLES
    return usable


def cross_validate(segments: list[Products], whole: Products, scaling: Scaling, settings: Settings) -> BestPenalty:
    """Return each target's best penalty, and its skill at predicting anomalies."""
    folds = _folds(segments, whole, settings)
    alphas = np.array(settings.alphas)
    cycles = [fold.train.cycles(settings.seasonal_model) for fold in folds]
    errors = _errors(folds, cycles, scaling, alphas).sum(axis=0)  # (problem, alpha, target)
    best = errors.argmin(axis=1)

    # A long record's cycle owes little to any one fold, and there the paper's choice predicts later years better.
    # Pooled runs need it too: in a short record, the noise of each fold's own cycle would damp their forced response.
    as_published = (whole.samples >= settings.long_record) | settings.is_pooled | (settings.scheme == "paper")
    if as_published.any():
        best[as_published] = _published_choice(folds, whole, scaling, settings)[as_published]

    error = np.take_along_axis(errors, best[:, None], axis=1)[:, 0]
    climatologies = cycles if settings.seasonal else _climatologies(folds, whole, settings)
    climatology_error = np.zeros_like(error)
    for fold, climatology in zip(folds, climatologies, strict=True):
        climatology_error += fold.usable[:, None] * fold.test.anomaly_squares(climatology.targets)
    return BestPenalty(alphas[best], 1 - ratio(error, climatology_error))


def _folds(segments: list[Products], whole: Products, settings: Settings) -> list[Fold]:
    """Return the folds, from the products of the segments."""
    count = np.stack([segment.samples for segment in segments], axis=1)
    usable = usable_folds(count, settings)
    folds = []
    for (train, test), is_usable in zip(settings.folds, usable.T, strict=True):
        trained = total([segments[number] for number in train])
        # No cycle can be fitted to an empty fold. Any basis will do for it, since its result is not counted.
        trained = trained._replace(bb=np.where(is_usable[:, None, None], trained.bb, whole.bb))
        folds.append(Fold(trained, segments[test], is_usable))
    return folds


def _errors(folds: list[Fold], cycles: list[Cycles], scaling: Scaling, alphas: Floats) -> Floats:
    """Return (fold, problem, alpha, target) the held-out squared error in the targets' units; 0 if it is unusable."""
    variance = inverse(scaling.targets)[:, None] ** 2
    errors = []
    for fold, cycle in zip(folds, cycles, strict=True):
        train = scaling.normal_with_noise(fold.train, cycle)
        test = scaling.normal(fold.test, cycle)
        without_slopes = fold.test.anomaly_squares(cycle.targets)[:, None]
        error = without_slopes + _error_change(train, test, alphas) * variance
        errors.append(np.where(fold.usable[:, None, None], error, 0))
    return np.stack(errors)


def _published_choice(folds: list[Fold], whole: Products, scaling: Scaling, settings: Settings) -> Ints:
    """Return (problem, target) the place of the alpha that scikit-learn's GridSearchCV would take.

    The anomalies are those of the whole record. Each fold scores its R² about its own mean, or 0 if it is constant.
    """
    cycles = whole.cycles(settings.seasonal_model)
    errors = _errors(folds, [cycles] * len(folds), scaling, np.array(settings.alphas))
    summed_r2 = np.zeros_like(errors[0])
    for fold, error in zip(folds, errors, strict=True):
        test = fold.test
        anomaly_sum = (test.by[:, :1] - test.bb[:, :1] @ cycles.targets)[:, 0]
        samples = np.maximum(test.samples[:, None], 1)
        spread = test.anomaly_squares(cycles.targets) - anomaly_sum**2 / samples  # about the fold's own mean
        varies = (spread > settings.rounding * test.yy) & fold.usable[:, None]
        summed_r2 += varies[:, None] - error * inverse(spread * varies)[:, None]
    return np.asarray(summed_r2.argmax(axis=1))


def _climatologies(folds: list[Fold], whole: Products, settings: Settings) -> list[Cycles]:
    """Return the cycle that a set without seasonal terms must beat in each fold."""
    if settings.has_two_years:
        return [fold.train.cycles(settings.climatology_model) for fold in folds]
    # No other fold has seen these months. The whole record's cycle is a harder rival, so the score errs low.
    return [whole.cycles(settings.climatology_model)] * len(folds)


def _error_change(train: Normal, test: Normal, alphas: Floats) -> Floats:
    """Return (problem, alpha, target) the test error minus that of predicting no anomaly, from one decomposition.

    With train.gram = V diag(λ) Vᵀ, r = Vᵀ train.cross and sᵢ = 1 / (λᵢ + alpha), the weights are V (s r). With
    C = Vᵀ test.gram V and t = Vᵀ test.cross, the change is

        Σᵢⱼ sᵢ sⱼ rᵢ Cᵢⱼ rⱼ - 2 Σᵢ sᵢ rᵢ tᵢ

    Now sᵢsⱼ = (sᵢ - sⱼ) / (λⱼ - λᵢ), or (sᵢ² + sⱼ²) / 2 for a close pair. So the sum over j is the same for every
    alpha, and is taken once.
    """
    values, vectors = eigen(train.gram)
    rotated = vectors.mT @ train.cross  # r
    coupling = vectors.mT @ test.gram @ vectors  # C
    rotated_test = vectors.mT @ test.cross  # t

    value_i = values[:, :, None]
    value_j = values[:, None]
    gap = value_j - value_i
    close = np.abs(gap) <= _CLOSE_EIGENVALUES * (np.minimum(value_i, value_j) + alphas.min())
    from_far_pairs = (coupling / np.where(close, np.inf, gap)) @ rotated
    from_close_pairs = (coupling * close) @ rotated

    shrink = 1 / (values[:, None] + alphas[:, None])  # s: (problem, alpha, i)
    linear = 2 * rotated * (from_far_pairs - rotated_test)
    quadratic = rotated * from_close_pairs
    return np.asarray(shrink @ linear + shrink**2 @ quadratic)
