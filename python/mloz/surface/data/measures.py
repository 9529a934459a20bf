"""What is compared: monthly means of ozone, or of its daily maximum 8-hour mean (MDA8).

MDA8 follows the US standard of 2015. Its 17 windows begin from 07:00 to 23:00 local time, so together they span
24 hours, and no hour counts for two days.
"""

import re
from dataclasses import dataclass
from enum import Enum

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.errors import MlozError
from mloz.io.tables.headings import normalise
from mloz.surface.data.samples import signed_longitude

MEASURES = ("mean", "mda8")
FIRST_HOUR = 7
_WINDOW_HOURS = 8
_WINDOWS = 17
_MIN_HOURS = 6  # of a window
_MIN_WINDOWS = 13  # of a day


def hours_ahead(lon: Floats) -> Ints:
    """Return by how many hours local time, going by the sun, is ahead of UTC."""
    return np.asarray(np.round(signed_longitude(lon) / 15), int)


def daily_maximum(hours: Floats) -> Floats:
    """Return the MDA8 (...) of a day's values (24, ...), which start at FIRST_HOUR. NaN marks a gap in both."""
    present = ~np.isnan(hours)
    total = _window_sums(np.where(present, hours, 0))
    count = _window_sums(present)
    is_whole = count >= _MIN_HOURS
    means = np.where(is_whole, total / np.maximum(count, 1), -np.inf)
    return np.where(is_whole.sum(axis=0) >= _MIN_WINDOWS, means.max(axis=0), np.nan)


def _window_sums(hours: np.ndarray) -> np.ndarray:
    return np.asarray(sum(hours[start : start + _WINDOWS] for start in range(_WINDOW_HOURS)))


class Statistic(Enum):
    """What a variable's names say that it holds. The values are for messages."""

    PLAIN = "no daily maximum"
    MDA8 = "a daily maximum of 8-hour means"
    HOURLY_MAXIMUM = "a daily maximum of 1-hour means"
    SOME_MAXIMUM = "some daily maximum"


@dataclass(frozen=True)
class OzoneSeries:
    """The model's or the reference's ozone, as far as the choice of a measure depends on it."""

    label: str
    names: str
    """Its name and any long name."""
    is_hourly: bool

    @property
    def statistic(self) -> Statistic:
        names = normalise(self.names)
        if not re.search("max|mda8|dma8", names):
            return Statistic.PLAIN
        if re.search(r"mda8|dma8|(8|eight)[-_ ]?h", names):
            return Statistic.MDA8
        # `sfo3max` is CMIP's name for the largest hourly value of the day.
        if re.search(r"sfo3max|(?<!\d)(1|one)[-_ ]?h|hourly", names):
            return Statistic.HOURLY_MAXIMUM
        return Statistic.SOME_MAXIMUM

    def require_mda8(self, remedy: str) -> None:
        """Refuse a series that is neither hourly nor named as a maximum that may be of 8-hour means."""
        if not self.is_hourly and self.statistic not in (Statistic.MDA8, Statistic.SOME_MAXIMUM):
            raise MlozError(
                f"to match daily maxima of 8-hour means, {self.label} must be hourly or be named as such a maximum, "
                f"but its name says that it is {self.statistic.value}; {remedy}"
            )


def choose_measure(asked: str | None, model: OzoneSeries, reference: OzoneSeries) -> str:
    """Return the measure that was asked for, or else the one that the names of the two sides call for.

    A daily maximum lies some 10 ppb above the mean, and that of one hour some 5 ppb above that of eight. Either
    difference would be learned as bias.
    """
    statistics = {model.statistic, reference.statistic}
    if asked == "mean" or (asked is None and len(statistics) == 1):
        return "mean"
    as_they_are = "--measure mean averages both as they are"
    if asked is None and statistics != {Statistic.PLAIN, Statistic.MDA8}:
        raise MlozError(
            f"by their names, {model.label} is {model.statistic.value} and {reference.label} is "
            f"{reference.statistic.value}; --measure mda8 compares maxima of 8-hour means, and {as_they_are}"
        )
    model.require_mda8(as_they_are)
    if asked is None:
        reference.require_mda8(f"--measure mda8 says that it holds them, and {as_they_are}")
    elif reference.statistic is Statistic.HOURLY_MAXIMUM:
        reference.require_mda8(as_they_are)
    return "mda8"
