"""The lowest and highest ozone that a point may be given."""

import numpy as np

from mloz.arrays import Floats
from mloz.geometry.timeline import Timeline


def ozone_bounds(least: Floats, most: Floats, deviation: Floats, times: list[Timeline]) -> tuple[Floats, Floats]:
    """The training data's extremes, widened for weather that it has not seen. `times` are those of its runs.

    The extremes are NaN where there was no ozone. The margin is a quarter of their range, and some standard
    deviations: 3 for a long record, and up to 9 for a short one, which may hold no sudden warming at all.
    """
    least, most = np.nan_to_num(least), np.nan_to_num(most)
    years = sum(len(np.unique(run.months)) for run in times) / 12
    # A monthly set is run on days, which scatter more widely than its training data.
    widening = 2 if times[0].step == "month" else 1
    margin = (most - least) / 4 + widening * min(3 + 12 / years, 9) * deviation
    margin = np.maximum(margin, np.abs(most) / 10)
    # However widely ozone varies, it may neither vanish nor multiply.
    lowest = least - np.minimum(margin, 0.75 * np.abs(least))
    highest = most + np.minimum(margin, widening * np.abs(most) / 2)
    return lowest.astype(np.float32), highest.astype(np.float32)
