"""Sums over a block of time. They take several passes, so they work on parts that stay in the cache."""

import numpy as np

from mloz.arrays import Floats, Mask

_CACHED_VALUES = 1 << 17
_MIN_POINTS = 16  # a cache line of single precision


def by_point(block: np.ndarray) -> np.ndarray:
    """Return (time, level, column) as (time, point)."""
    return block.reshape(len(block), -1)


def cached_parts(values: Floats) -> list[slice]:
    """Return runs of the points of (time, point), each of which fits in the processor's cache."""
    width = max(_MIN_POINTS, _CACHED_VALUES // len(values))
    return [slice(start, start + width) for start in range(0, values.shape[1], width)]


def sum_of_squares(values: Floats) -> Floats:
    """Return (point,) the sum over time of the squares of (time, point)."""
    return np.asarray(np.einsum("tp,tp->p", values, values))


def departure_sums(block: Floats, origin: Floats, weights: Floats, gaps: Mask | None = None) -> tuple[Floats, Floats]:
    """Return sums of `block - origin` without its gaps: one for each row of `weights` (term, time), and of the squares.

    Departures from a typical value keep their digits in single precision.
    """
    values = by_point(block)
    centre = origin.ravel()
    weights = weights.astype(np.float32)
    sums = np.empty((len(weights), len(centre)), np.float32)
    squares = np.empty(len(centre), np.float32)
    for part in cached_parts(values):
        departures = values[:, part] - centre[part]
        if gaps is not None:
            departures[by_point(gaps)[:, part]] = 0
        np.matmul(weights, departures, out=sums[:, part])
        squares[part] = sum_of_squares(departures)
    return sums.reshape(-1, *origin.shape), squares.reshape(origin.shape)
