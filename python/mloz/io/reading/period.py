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
    """Each end is the number `year * 10000 + month * 100 + day`."""

    first: int
    last: int

    @classmethod
    def parse(cls, period_like: PeriodLike) -> "Period":
        text = period_text(period_like)
        ends = text.replace(" ", "").split(":")
        matches = [match for end in ends if (match := re.fullmatch(_DATE, end))]
        if len(ends) > 2 or len(matches) < len(ends) or not any(ends):
            raise MlozError(f"cannot read the period {text!r}; write it as 1984:2006 or 1984-03-01:2006-12")
        period = cls(_number(matches[0], (0, 1, 1)), _number(matches[-1], (99999, 12, 31)))
        if period.first > period.last:
            raise MlozError(f"the period {text!r} ends before it begins")
        return period

    def rows(self, times: Timeline) -> Ints:
        """The steps that lie in the period. A month counts if any of its days does."""
        month = times.months // 12 * 10000 + (times.months % 12 + 1) * 100
        if times.step == "month":
            return np.flatnonzero((self.first <= month + 31) & (month < self.last))
        day = month + times.index - month_starts(times.months, times.calendar) + 1
        return np.flatnonzero((self.first <= day) & (day <= self.last))


def period_text(period: PeriodLike) -> str:
    """As `--period` spells it."""
    if isinstance(period, str):
        return period
    if isinstance(period, slice) and period.step is not None:
        raise MlozError(f"a period has no step, unlike {period}")
    ends = (period.start, period.stop) if isinstance(period, slice) else period
    # NumPy's, pandas', cftime's and Python's dates all print as the date, and then any time of day.
    return ":".join(
        "" if end is None else re.split("[T ]", str(end))[0]
        for end in (ends if isinstance(ends, tuple | list) else [ends])
    )


def _number(match: re.Match[str], defaults: tuple[int, int, int]) -> int:
    year, month, day = (int(part or default) for part, default in zip(match.groups(), defaults, strict=True))
    return year * 10000 + month * 100 + day
