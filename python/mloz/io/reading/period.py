"""`--period`: a span of years, months or days, with both ends included."""

import re
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from mloz.arrays import Ints
from mloz.errors import MlozError
from mloz.geometry.timeline import Timeline, month_starts

PeriodLike: TypeAlias = str | int | slice | tuple[Any, Any] | np.datetime64
"""`"1984:2006"`, `slice("1984", "2006")`, a pair of ends, or one year, month or day. An end is text or any date."""

_DATE = r"(?:(\d{1,5})(?:-(0?[1-9]|1[0-2])(?:-(0?[1-9]|[12]\d|3[01]))?)?)?"


@dataclass(frozen=True)
class Period:
    """A span of dates. Each end is the number `year * 10000 + month * 100 + day`, which sorts as dates do."""

    first: int
    last: int

    @classmethod
    def parse(cls, period_like: PeriodLike) -> "Period":
        """Return the period that a user wrote. A part of a date that is left out makes the period as wide as it can."""
        text = period_text(period_like)
        ends = text.replace(" ", "").split(":")
        first = re.fullmatch(_DATE, ends[0])
        last = re.fullmatch(_DATE, ends[-1])
        if first is None or last is None or len(ends) > 2 or not any(ends):
            raise MlozError(f"cannot read the period {text!r}; write it as 1984:2006 or 1984-03-01:2006-12")
        period = cls(_date_number(first, defaults=(0, 1, 1)), _date_number(last, defaults=(99999, 12, 31)))
        if period.first > period.last:
            raise MlozError(f"the period {text!r} ends before it begins")
        return period

    def rows(self, times: Timeline) -> Ints:
        """Return the steps that lie in the period. A month counts if any of its days does."""
        year, month = np.divmod(times.months, 12)
        day_zero = year * 10000 + (month + 1) * 100
        if times.step == "month":
            return np.flatnonzero((self.first <= day_zero + 31) & (day_zero < self.last))
        date = day_zero + times.index - month_starts(times.months, times.calendar) + 1
        return np.flatnonzero((self.first <= date) & (date <= self.last))


def period_text(period: PeriodLike) -> str:
    """Return a period as `--period` spells it."""
    if isinstance(period, str):
        return period
    if isinstance(period, slice):
        if period.step is not None:
            raise MlozError(f"a period has no step, unlike {period}")
        period = (period.start, period.stop)
    if isinstance(period, tuple | list):
        return ":".join(map(_date_text, period))
    return _date_text(period)


def _date_text(date: object) -> str:
    """Return one end of a period. NumPy's, pandas', cftime's and Python's dates all print as a date and a time."""
    return "" if date is None else re.split("[T ]", str(date))[0]


def _date_number(date: re.Match[str], defaults: tuple[int, int, int]) -> int:
    year, month, day = (int(part or default) for part, default in zip(date.groups(), defaults, strict=True))
    return year * 10000 + month * 100 + day
