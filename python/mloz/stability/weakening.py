"""How far each ozone level's slopes must be scaled down to bring a column's gains within their limits."""

import numpy as np

from mloz.arrays import Floats
from mloz.stability.loop import GAIN_LIMITS, Loop, loops
from mloz.stability.modes import leading_mode
from mloz.stability.noise import NOISE_GAIN_LIMIT, level_noise_gains
from mloz.storage import ColumnSet

TOLERATED = 0.95
"""The share of a limit that a gain may keep. The rest allows for the kernels' error, and for rounding to 16 bits."""
_AIM = 0.94  # each step aims a little lower, or the steps would only creep towards what is tolerated
_MOST_STEPS = 20
_LARGEST_CUT = 0.2  # of a level's slopes in one step; beyond that the derivative is no guide
_LEAST_SHARE = 0.1  # of the largest level's share of the gain; levels with less are left alone


def weakening_factors(columns: ColumnSet) -> Floats:
    """Return (column, target) the share of each level's slopes to keep, so that no gain passes what is tolerated."""
    most_noise = TOLERATED * NOISE_GAIN_LIMIT
    factors = most_noise / np.maximum(level_noise_gains(columns), most_noise)
    for places, loop in loops(columns, "stable"):
        for row, column in enumerate(places):
            factors[column] = _weaken_loop(loop.of_column(row), factors[column])
    return np.asarray(factors, np.float32)


def _weaken_loop(loop: Loop, factors: Floats) -> Floats:
    """Return `factors` (target,), made smaller on the levels that feed back in one column's loop.

    Cutting a level's slopes by the fraction c costs skill in proportion to c², and lowers the gain by c times the
    level's share of it. The cheapest cuts are therefore in proportion to the shares. Another mode or season may then
    take the lead, so this is repeated.
    """
    for step in range(_MOST_STEPS + 1):
        weakened = loop._replace(slopes=loop.slopes * factors[:, None].astype(np.float32))
        over_limit = weakened.gains() / GAIN_LIMITS
        period = int(over_limit.argmax())
        if over_limit[period] <= TOLERATED:
            return factors
        if step < _MOST_STEPS:
            excess = (over_limit[period] - _AIM) * GAIN_LIMITS[period]
            factors = factors * (1 - _cuts(leading_mode(weakened, period).shares, excess))
    # The gain is in proportion to a factor on all levels, so this cannot fail.
    return np.asarray(factors * _AIM / over_limit[period])


def _cuts(shares: Floats, excess: float) -> Floats:
    """Return (target,) the fractions of the slopes whose removal lowers the gain by `excess`, or goes towards that."""
    if shares.max() <= 0:
        return np.zeros_like(shares)
    feeding = np.where(shares >= _LEAST_SHARE * shares.max(), shares, 0)
    return np.asarray(feeding * min(excess / (feeding**2).sum(), _LARGEST_CUT / feeding.max()))
