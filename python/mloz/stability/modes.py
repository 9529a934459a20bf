"""The mode that feeds back most in one column: where it lies, and which ozone levels carry it."""

from typing import NamedTuple

import numpy as np

from mloz.arrays import Floats
from mloz.stability.loop import Loop


class Mode(NamedTuple):
    temperature: Floats
    """(level,) the size of its anomaly, in any unit."""
    shares: Floats
    """(target,) how much of the gain each ozone level's slopes give. They sum to the gain."""


def leading_mode(loop: Loop, period: int) -> Mode:
    """Return the mode with the largest gain in one period of one column's loop.

    With x and y the right and left eigenvectors of L = W S, the gain is y W S x / (y x). That is a sum over the ozone
    levels, and each one's term is the derivative of the gain by a factor on that level's slopes.
    """
    warming, slopes = loop.warming[period].astype(float), loop.slopes.astype(float)
    matrix = warming @ slopes
    gains = np.linalg.eigvals(matrix)
    # Close to an eigenvalue, (L - λ)⁻¹ is a large multiple of x y.
    near_gain = gains[gains.real.argmax()] + 1e-6
    outer = np.linalg.inv(matrix - near_gain * np.eye(len(matrix)))
    shares = ((slopes @ outer) * warming.T).sum(axis=1) / np.trace(outer)
    return Mode(np.abs(outer).sum(axis=1), shares.real)
