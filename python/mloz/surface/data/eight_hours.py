"""The daily maximum of the 8-hour running mean (MDA8), as the US standard of 2015 defines it.

Its 17 windows begin from 07:00 to 23:00 local time, so together they span 24 hours, and no hour counts for two days.
A window needs 6 of its hours, and a day 13 of its windows.
"""

import numpy as np

from mloz.arrays import Floats, Ints

FIRST_HOUR = 7


def hours_ahead(lon: Floats) -> Ints:
    """Of local time before UTC, by the sun."""
    return np.asarray(np.round(((lon + 180) % 360 - 180) / 15), int)


def daily_maximum(hours: Floats) -> Floats:
    """(24, ...) from 07:00, with NaN for gaps, to (...)."""
    present = ~np.isnan(hours)
    filled = np.where(present, hours, 0)
    total, count = (sum(array[start : start + 17] for start in range(8)) for array in (filled, present))
    whole = np.asarray(count >= 6)
    means = np.where(whole, total / np.maximum(count, 1), -np.inf)
    return np.where(whole.sum(axis=0) >= 13, means.max(axis=0), np.nan)
