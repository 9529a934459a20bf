"""The largest real part among a matrix's eigenvalues, for a tenth of the cost of finding them all."""

import numpy as np

from mloz.arrays import Floats

_SQUARINGS = 10


def largest_real_part(matrices: Floats) -> Floats:
    """Return (...) the largest real part among the eigenvalues of each of `matrices` (..., n, n).

    That is the rate at which the solution of dx/dt = L x grows in the end. One time step h of it multiplies x by
    M = I + hL + (hL)²/2, and squaring M doubles the number of steps. So a few squarings give the growth in one step,
    ρ = 1 + hλ + (hλ)²/2, from which follows λ = (√(2ρ - 1) - 1) / h.

    The result is in proportion to L, and changes smoothly with it.
    """
    # Single precision halves the time. Dividing by the norm keeps any matrix within its range.
    norm = _norm(matrices)
    unit = (matrices / norm).astype(np.float32)
    square = unit @ unit
    step = 0.5 / np.sqrt(_norm(square))  # no eigenvalue of hL then lies further than 0.5 from 0
    power = np.eye(unit.shape[-1], dtype=np.float32) + step * unit + step**2 / 2 * square

    # `power` is kept at a norm of 1, and `log_norm` is the logarithm of the norm that it would have.
    log_norm = earlier_log_norm = np.zeros(norm.shape)
    for _ in range(_SQUARINGS):
        power = power @ power
        size = _norm(power)
        power /= size
        earlier_log_norm = log_norm
        log_norm = 2 * log_norm + np.log(size, dtype=float)

    # Only the last half of the steps counts, since x may grow for a while even where every eigenvalue is negative.
    growth = np.exp((log_norm - earlier_log_norm) / 2 ** (_SQUARINGS - 1))
    rate = (np.sqrt(np.maximum(2 * growth - 1, 0)) - 1) / step
    return np.asarray(rate * norm)[..., 0, 0]


def _norm(matrices: Floats) -> Floats:
    """Return (..., 1, 1) the root of the sum of squares. It is never quite 0, so that it can divide."""
    flat = matrices.reshape(*matrices.shape[:-2], -1)
    return np.asarray(np.maximum(np.sqrt(np.vecdot(flat, flat)), 1e-12)[..., None, None])
