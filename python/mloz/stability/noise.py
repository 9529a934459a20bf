"""The noise gain: how much fine structure in temperature scatters the predicted ozone."""

import numpy as np

from mloz.arrays import Floats
from mloz.storage import ColumnSet, StoredSet

NOISE_GAIN_LIMIT = 0.5  # twice the most that a stable set can have; sets far above it have run away when coupled
_NOISE = 0.1  # K, independent on each level


def level_noise_gains(columns: ColumnSet) -> Floats:
    """Return (column, target) ozone's scatter from 0.1 K of noise, in its standard deviations."""
    per_kelvin = columns.predictor_used / columns.temperature_scale
    slopes = columns.coefficient * per_kelvin[:, None]
    return np.asarray(_NOISE * np.sqrt(np.vecdot(slopes, slopes)))


def noise_gain(coefficients: StoredSet) -> float:
    """Return the noise gain of a set's worst column. One unstable column is enough to end a coupled run."""
    return max(float(level_noise_gains(part).max()) for _, part in coefficients.parts())


def noise_warning(gain: float) -> str:
    """Return the warning for a set whose noise gain is over its limit."""
    return (
        f"The noise gain is {gain:.2g}: the set leans on fine structure in temperature that ozone's own heating "
        "would disturb, and may be unstable in a model. The default scheme, stable, cannot do that."
    )
