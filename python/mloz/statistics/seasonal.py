"""A field's mean and annual harmonics, from sums. docs/method.md has the equations."""

from dataclasses import dataclass

import numpy as np

from mloz.arrays import Floats
from mloz.geometry.timeline import Timeline

_LEAST_SPREAD = 0.05  # a whole year of samples gives every harmonic a variance of 0.5
_ROUGHNESS_PENALTY = 1e-4  # per sample; where every month is seen, it takes at most 1% off the sixth harmonic
_UNEVEN_PENALTY = 1e-2  # more, times the squared means of the harmonics, which are 0 if the year is evenly sampled
_TIE_BREAK = 1e-6  # per sample; settles the mean and trend of a run that never saw the point


def spans_two_years(times: Timeline) -> bool:
    """Whether a trend can be told from the annual cycle. Pairing with a lag may have cost one step."""
    return bool(np.ptp(times.index) + 2 >= (24 if times.step == "month" else 720))


@dataclass(frozen=True)
class SeasonalModel:
    """How a scheme describes the annual cycle."""

    scheme: str
    terms: int
    """Twice the number of harmonics. With 0, the cycle is a constant."""

    @property
    def harmonic_rows(self) -> slice:
        """The harmonics' places in the basis and in the weights. The constant comes before them."""
        return slice(1, 1 + self.terms)

    @property
    def cycles_a_year(self) -> Floats:
        """(term,) of the harmonics."""
        return np.arange(self.terms) // 2 + 1.0

    def harmonics(self, times: Timeline) -> Floats:
        """(time, term). The stable scheme averages them over each month, and so learns the cycle of the days."""
        return times.mean_harmonics(self.terms) if self.scheme == "stable" else times.season().harmonics(self.terms)

    def basis(self, times: Timeline, run: int = 0, run_count: int = 1) -> Floats:
        """(time, term): a constant; if there are harmonics, then those, and each run's own mean and trend."""
        if not self.terms:
            return np.ones((len(times), 1))
        own = np.zeros((len(times), run_count, 2))
        own[:, run, 0] = 1
        if spans_two_years(times):
            own[:, run, 1] = (times.index - times.index.mean()) / np.ptp(times.index)
        # The constant stands for the first run's mean.
        return np.column_stack([np.ones(len(times)), self.harmonics(times), own.reshape(len(times), -1)[:, 1:]])

    def fit(self, basis_gram: Floats, basis_products: Floats) -> Floats:
        """Weights (..., term, field) such that a field minus `basis @ weights` has no annual cycle and a mean of 0.

        Takes BᵀB (..., term, term) and BᵀF (..., term, field). The runs' means and trends are fitted beside the
        harmonics, so that these cannot absorb them, but get no weight: they stay in the field.
        """
        weights = np.zeros_like(basis_products)
        if self.terms and self.scheme == "stable":
            weights[..., self.harmonic_rows, :] = self._smoothest_harmonics(basis_gram, basis_products)
        elif self.terms:
            for each in np.ndindex(basis_gram.shape[:-2]):
                harmonics = self._well_sampled_harmonics(basis_gram[each], basis_products[each])
                weights[each][1 : 1 + len(harmonics)] = harmonics
        remainder = basis_products[..., :1, :] - basis_gram[..., :1, :] @ weights
        weights[..., :1, :] = remainder / basis_gram[..., :1, :1]
        return weights

    def _smoothest_harmonics(self, gram: Floats, products: Floats) -> Floats:
        """Least squares with a slight penalty on the cycle's squared slope.

        It decides only what the data leaves open: a season that is never sampled is crossed in nearly a straight
        line, and of all the cycles that have the same twelve monthly means, the smoothest is taken.
        """
        rows, count = self.harmonic_rows, gram[..., 0, :1]
        unevenness = ((gram[..., 0, rows] / count) ** 2).sum(axis=-1, keepdims=True)
        penalty = np.full(gram.shape[:-1], _TIE_BREAK)
        penalty[..., 0] = 0
        penalty[..., rows] = (_ROUGHNESS_PENALTY + _UNEVEN_PENALTY * unevenness) * self.cycles_a_year**2
        inverse = np.linalg.inv(gram + (count * penalty)[..., None] * np.eye(gram.shape[-1]))
        return np.asarray(inverse[..., rows, :] @ products)

    def _well_sampled_harmonics(self, gram: Floats, products: Floats) -> Floats:
        """Plain least squares, without the higher harmonics if they could swing freely in an unsampled season."""
        mean = gram[0] / gram[0, 0]
        covariance = gram / gram[0, 0] - np.outer(mean, mean)
        for terms in range(self.terms, 0, -2):
            if np.linalg.eigvalsh(covariance[1 : 1 + terms, 1 : 1 + terms])[0] > _LEAST_SPREAD:
                kept = np.r_[: 1 + terms, 1 + self.terms : len(gram)]
                inverse = np.linalg.pinv(gram[np.ix_(kept, kept)], rcond=1e-10, hermitian=True)
                return np.asarray(inverse[1 : 1 + terms] @ products[kept])
        return products[:0]


def residual_squares(basis_gram: Floats, basis_products: Floats, squares: Floats, weights: Floats) -> Floats:
    """Σ(F - B weights)² for each field. Leading dimensions of the sums broadcast."""
    return np.asarray(squares - (weights * (2 * basis_products - basis_gram @ weights)).sum(axis=-2))
