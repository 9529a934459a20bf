"""A field's mean and annual harmonics, from sums. Training and transfer share it."""

import numpy as np

from mloz.arrays import Floats
from mloz.geometry.timeline import HARMONICS, Timeline

SEASONAL_TERMS = 2 * HARMONICS
_LEAST_SPREAD = 0.05  # a whole year of samples gives every harmonic a variance of 0.5


def basis(times: Timeline, seasonal: bool, run: int = 0, run_count: int = 1) -> Floats:
    """(time, term): a constant; if seasonal, then the harmonics and each run's own mean and trend."""
    if not seasonal:
        return np.ones((len(times), 1))
    own = np.zeros((len(times), run_count, 2))
    own[:, run, 0] = 1
    own[:, run, 1] = (times.index - times.index.mean()) / np.ptp(times.index)
    # The constant stands for the first run's mean.
    return np.column_stack([np.ones(len(times)), times.season().harmonics(), own.reshape(len(times), -1)[:, 1:]])


def fit_cycle(basis_gram: Floats, basis_products: Floats) -> Floats:
    """Weights (term, field) such that a field minus `basis @ weights` has no annual cycle and a mean of 0.

    Takes BᵀB (term, term) and BᵀF (term, field). The runs' means and trends are fitted beside the harmonics,
    so that these cannot absorb them, but get no weight: they stay in the field.
    """
    count = basis_gram[0, 0]
    weights = np.zeros_like(basis_products)
    if len(basis_gram) > 1:
        mean = basis_gram[0] / count
        covariance = basis_gram / count - np.outer(mean, mean)
        # Where a season is never sampled, the higher harmonics would swing freely in it.
        for terms in range(SEASONAL_TERMS, 0, -2):
            if np.linalg.eigvalsh(covariance[1 : 1 + terms, 1 : 1 + terms])[0] > _LEAST_SPREAD:
                kept = np.r_[: 1 + terms, 1 + SEASONAL_TERMS : len(basis_gram)]
                inverse = np.linalg.pinv(basis_gram[np.ix_(kept, kept)], rcond=1e-10, hermitian=True)
                weights[1 : 1 + terms] = inverse[1 : 1 + terms] @ basis_products[kept]
                break
    weights[0] = (basis_products[0] - basis_gram[0] @ weights) / count
    return weights


def residual_squares(basis_gram: Floats, basis_products: Floats, squares: Floats, weights: Floats) -> Floats:
    """Σ(F - B weights)² for each field. Leading dimensions of the sums broadcast."""
    return np.asarray(squares - (weights * (2 * basis_products - basis_gram @ weights)).sum(axis=-2))


def standard_deviation(residual: Floats, squares: Floats, count: float) -> Floats:
    """From the residual and raw sums of squares. It is 0 where the residual is mere rounding."""
    return np.sqrt(np.where(residual > 1e-13 * squares, residual, 0) / count)
