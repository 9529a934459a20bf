"""Days and months as whole numbers on a CF calendar, and their place in the year."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self, TypeAlias

import cftime
import numpy as np
from numpy.typing import NDArray

from mloz.arrays import Floats, Ints

Step: TypeAlias = Literal["day", "month"]
DAY_UNITS = "days since 2000-01-01"
HARMONICS = 3


def month_label(month: int) -> str:
    """Return a month that is numbered `12 * year + month - 1` as `1984-02`."""
    return f"{month // 12:04d}-{month % 12 + 1:02d}"


def month_starts(months: Ints, calendar: str) -> Ints:
    """Return the day number of the first day of each month, in any shape. Months are `12 * year + month - 1`."""
    unique, inverse = np.unique(months, return_inverse=True)
    dates = [cftime.datetime(m // 12, m % 12 + 1, 1, calendar=calendar, has_year_zero=True) for m in unique]
    days = np.asarray(cftime.date2num(dates, DAY_UNITS, calendar, has_year_zero=True), dtype=np.int64)
    return days[inverse].reshape(months.shape)


def to_dates(days: Floats | Ints, calendar: str) -> NDArray[Any]:
    """Return the cftime dates of day numbers."""
    return np.asarray(cftime.num2date(days, DAY_UNITS, calendar))


def months_of(days: Floats | Ints, calendar: str) -> Ints:
    """Return the month that holds each day number, as `12 * year + month - 1`."""
    if len(days) == 0:
        return np.zeros(0, np.int64)
    first, last = cftime.num2date([days.min(), days.max()], DAY_UNITS, calendar, has_year_zero=True)
    months = np.arange(12 * first.year, 12 * last.year + 12)
    return months[np.searchsorted(month_starts(months, calendar), days, side="right") - 1]


def _cycles(terms: int) -> Ints:
    """Return how often a year each harmonic term repeats."""
    return np.arange(terms) // 2 + 1


@dataclass(frozen=True)
class Season:
    """Where the middles of some time steps lie in the year. Every array is (time,)."""

    month: Ints
    """The month (0 is January) whose middle came last."""
    weight: Floats
    """The share of the following month in a climatology that is linear between mid-months."""
    phase: Floats
    """The elapsed fraction of the year."""

    def harmonics(self, terms: int = 2 * HARMONICS) -> Floats:
        """Return (time, terms) the cosine and sine of one cycle a year, then of two, and so on."""
        angle = 2 * np.pi * self.phase[:, None] * _cycles(terms)
        return np.where(np.arange(terms) % 2, np.sin(angle), np.cos(angle))

    def month_weights(self) -> Floats:
        """Return (time, 12) what multiplies the monthly means to give the climatology."""
        months = np.eye(12)
        weight = self.weight[:, None]
        return np.asarray((1 - weight) * months[self.month] + weight * months[(self.month + 1) % 12])

    def __getitem__(self, rows: slice | Ints) -> Self:
        return replace(self, month=self.month[rows], weight=self.weight[rows], phase=self.phase[rows])


@dataclass(frozen=True)
class Timeline:
    """Rising, possibly gappy, days or months."""

    calendar: str
    step: Step
    index: Ints
    """Days since 2000-01-01, or `12 * year + month - 1`."""

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, rows: slice | Ints) -> Self:
        return replace(self, index=self.index[rows])

    def shifted(self, steps: int) -> Self:
        """Return the timeline so many steps later."""
        return replace(self, index=self.index + steps)

    @cached_property
    def months(self) -> Ints:
        """`12 * year + month - 1` of every step."""
        return self.index if self.step == "month" else months_of(self.index, self.calendar)

    @cached_property
    def bounds(self) -> Ints:
        """(time, 2): day numbers of each step's start and end."""
        edges = np.stack([self.index, self.index + 1], axis=-1)
        return edges if self.step == "day" else month_starts(edges.ravel(), self.calendar).reshape(-1, 2)

    @property
    def fits_datetime64(self) -> bool:
        """Whether NumPy's dates, which xarray prefers, can hold these."""
        days_since_1970 = self.bounds + 10957
        is_in_range = np.abs(days_since_1970).max() < 100_000  # nanoseconds in 64 bits span 106,000 days
        return self.calendar in ("standard", "proleptic_gregorian") and bool(is_in_range)

    def season(self) -> Season:
        """Return where the middle of each step lies in the year."""
        middle = self.bounds.mean(axis=1)
        # From the December before the first year to the February after the last.
        months = np.arange(self.months[0] // 12 * 12 - 1, self.months[-1] // 12 * 12 + 14)
        starts = month_starts(months, self.calendar)
        mid_months = (starts[:-1] + starts[1:]) / 2
        before = np.searchsorted(mid_months, middle, side="right") - 1
        january = self.months // 12 * 12 - months[0]
        return Season(
            month=months[before] % 12,
            weight=(middle - mid_months[before]) / (mid_months[before + 1] - mid_months[before]),
            phase=(middle - starts[january]) / (starts[january + 12] - starts[january]),
        )

    def mean_harmonics(self, terms: int) -> Floats:
        """Return (time, terms) the harmonics' means over each month, or their values at each day's noon.

        The mean of cos(2πnp) over a share w of the year is its value at the middle, times sinc(nw).
        """
        harmonics = self.season().harmonics(terms)
        if self.step == "day":
            return harmonics
        january = self.index // 12 * 12
        year_length = month_starts(january + 12, self.calendar) - month_starts(january, self.calendar)
        share = np.ptp(self.bounds, axis=1) / year_length
        return np.asarray(harmonics * np.sinc(share[:, None] * _cycles(terms)))

    def label(self, row: int) -> str:
        """Return one step as `1984-02-17` or `1984-02`."""
        if self.step == "month":
            return month_label(self.index[row])
        return str(to_dates(self.index[[row]], self.calendar)[0].strftime("%Y-%m-%d"))

    def gaps(self) -> list[str]:
        """Return each hole in the record, as `1984-02-16 to 1984-03-01`: the steps on either side."""
        holes = np.flatnonzero(np.diff(self.index) > 1)
        return [f"{self.label(row)} to {self.label(row + 1)}" for row in holes.tolist()]

    def describe(self) -> str:
        """Return the length, span and calendar in words."""
        return f"{len(self):,} {self.step}s, {self.label(0)} to {self.label(-1)} ({self.calendar})"
