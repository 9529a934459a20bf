"""From sums of the fields' products to the normal equations of their standardised anomalies.

A *problem* is some levels of one column that have the same samples. Small matrices cost less to solve than to hand to
NumPy, so every array here leads with a stack of problems. None of them affects another, not even in the last bit.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mloz.arrays import Floats
from mloz.statistics.seasonal import SeasonalModel, residual_squares


class Cycles(NamedTuple):
    """The weights of the seasonal basis B that give each field's mean and annual cycle."""

    inputs: Floats  # (problem, term, input)
    targets: Floats  # (problem, term, target)


class Products(NamedTuple):
    """Sums over some part of the record, for the basis B, the inputs X and the targets Y.

    The inputs are any forcing terms, and then any temperatures.
    """

    bb: Floats  # (problem, term, term)
    bx: Floats  # (problem, term, input)
    by: Floats  # (problem, term, target)
    xx: Floats  # (problem, input, input)
    xy: Floats  # (problem, input, target)
    yy: Floats  # (problem, target)

    @property
    def samples(self) -> Floats:
        """(problem,) the number of samples, since the basis starts with a constant."""
        return self.bb[:, 0, 0]

    def cycles(self, model: SeasonalModel) -> Cycles:
        """Fit the inputs' and the targets' cycles to this part of the record."""
        both = model.fit(self.bb, np.concatenate([self.bx, self.by], axis=2))
        input_count = self.bx.shape[2]
        return Cycles(both[:, :, :input_count], both[:, :, input_count:])

    def anomaly_squares(self, target_cycle: Floats) -> Floats:
        """Return (problem, target) the targets' summed squares about a cycle."""
        return residual_squares(self.bb, self.by, self.yy, target_cycle)


def split_products(xx: Floats, xy: Floats, yy: Floats, terms: int) -> list[Products]:
    """Return each segment's products, from sums (problem, segment, ...) whose first `terms` inputs are the basis."""
    basis = slice(terms)
    inputs = slice(terms, None)
    segments = []
    for segment in range(xx.shape[1]):
        products = Products(
            bb=xx[:, segment, basis, basis],
            bx=xx[:, segment, basis, inputs],
            by=xy[:, segment, basis],
            xx=xx[:, segment, inputs, inputs],
            xy=xy[:, segment, inputs],
            yy=yy[:, segment],
        )
        segments.append(products)
    return segments


def total(segments: Sequence[Products]) -> Products:
    """Add up the products of several segments."""
    summed = segments[0]
    for segment in segments[1:]:
        summed = Products(*map(np.add, summed, segment))
    return summed


class Normal(NamedTuple):
    """The two sides of the normal equations."""

    gram: Floats  # (problem, input, input): XᵀX
    cross: Floats  # (problem, input, target): Xᵀy


class Scaling(NamedTuple):
    """What standardises the anomalies. An input that is not used has a factor of 0."""

    inputs: Floats  # (problem, input): one over the standard deviation
    targets: Floats  # (problem, target): likewise
    noise: Floats  # (problem, input): D, the noise floor's variance in standardised units

    def normal(self, part: Products, cycles: Cycles) -> Normal:
        """Return the normal equations for the anomalies about the cycles C and E.

        (X - BC)ᵀ(Y - BE) = XᵀY - CᵀBᵀY - (X - BC)ᵀB E, and likewise for XᵀX.
        """
        basis_times_anomalies = part.bx - part.bb @ cycles.inputs  # Bᵀ(X - BC)
        # Both terms to subtract come from one product of stacked matrices.
        left = np.concatenate([cycles.inputs, basis_times_anomalies], axis=1).mT
        gram = part.xx - left @ np.concatenate([part.bx, cycles.inputs], axis=1)
        cross = part.xy - left @ np.concatenate([part.by, cycles.targets], axis=1)
        gram *= self.inputs[:, :, None] * self.inputs[:, None]
        cross *= self.inputs[:, :, None] * self.targets[:, None]
        return Normal(gram, cross)

    def normal_with_noise(self, part: Products, cycles: Cycles) -> Normal:
        """Return the same with N D on the diagonal: what independent noise on every level would add."""
        normal = self.normal(part, cycles)
        diagonal = np.arange(self.inputs.shape[1])
        normal.gram[:, diagonal, diagonal] += part.samples[:, None] * self.noise
        return normal


def deviation(basis_gram: Floats, products: Floats, squares: Floats, cycle: Floats, rounding: float) -> Floats:
    """Return (problem, field) the standard deviation of fields F about their cycle, from BᵀB, BᵀF and ΣF².

    It is 0 where no more than the share `rounding` of ΣF² is left.
    """
    residual = residual_squares(basis_gram, products, squares, cycle)
    residual = np.where(residual > rounding * squares, residual, 0)
    samples = basis_gram[:, 0, :1]
    return np.asarray(np.sqrt(residual / samples))


def eigen(gram: Floats) -> tuple[Floats, Floats]:
    """Return a Gram matrix's eigenvalues, which only rounding could make negative, and its eigenvectors."""
    values, vectors = np.linalg.eigh(gram)
    return np.maximum(values, 0), vectors


def inverse(values: Floats) -> Floats:
    """Return one over each value, or 0 where that is not above 0."""
    return np.divide(1, values, out=np.zeros_like(values), where=values > 0)
