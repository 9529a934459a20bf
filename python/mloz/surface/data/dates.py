"""The dates of a table's rows. They are taken apart and never counted, so a model's 30 February is a date too."""

import re
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from mloz.arrays import Floats, Ints
from mloz.surface.data.sheet import Sheet
from mloz.surface.data.spellings import key

_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)[-/.](\d{4})(?!\d)")
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.](\d\d?)[-/.](\d\d?)|(\d\d)(\d\d)|[-/](\d\d?)$)(?!\d)")
_CLOCK = re.compile(r"(\d\d?):(\d\d)(?::[\d.]+)? ?([ap]m)? ?(?:(z|utc|gmt)|([-+]\d\d):?(\d\d)?)?")
_HOUR = re.compile(r"t?(\d\d?)(\.0)?")


class Moments(NamedTuple):
    """Each array is (row,)."""

    month: Ints
    """`12 * year + month - 1`"""
    minute: Ints
    """Since the month began, on the table's own clock."""
    utc_offset: Floats
    """In hours. NaN where the table does not say."""


def row_months(sheet: Sheet, date_order: str | None) -> Ints | None:
    """`12 * year + month - 1`, or None for a table without dates."""
    dates = _dates(sheet, date_order)
    return None if dates is None else dates[0]


def row_moments(sheet: Sheet, date_order: str | None) -> Moments | None:
    if (dates := _dates(sheet, date_order)) is None:
        return None
    month, day, column = dates
    minute: Floats = np.zeros(len(sheet))
    offset: Floats = np.full(len(sheet), np.nan)
    if column is not None:
        minute, offset = _clocks(sheet, column, beside_date=True)
    if not minute.any() and (others := [place for place in sheet.with_role("time") if place != column]):
        minute, offset = _clocks(sheet, others[0], beside_date=False)
    # A day that runs from 01:00 to 24:00 stamps each hour at its end.
    sheet.habits.hour_ending |= bool((minute == 1440).any())
    return Moments(month, (1440 * (day - 1) + np.maximum(minute - sheet.habits.hour_ending, 0)).astype(int), offset)


def _dates(sheet: Sheet, date_order: str | None) -> tuple[Ints, Ints, int | None] | None:
    """The months, the days of the month, and the column with whole dates if they came from one."""
    year, month = sheet.find("year"), sheet.find("month")
    columns = sheet.with_role("date")
    # Beside a year and a month, `time` is the time of day.
    if year is not None and month is not None and not set(columns) - set(sheet.with_role("time")):
        years, months, day = sheet.numbers(year), sheet.numbers(month), sheet.find("day")
        for row in np.flatnonzero(~(np.isin(months, np.arange(1, 13)) & (years % 1 == 0))):
            raise sheet.error(row, month, "and its year must be whole numbers, the month from 1 to 12")
        days = np.ones(len(sheet)) if day is None else np.nan_to_num(sheet.numbers(day), nan=1)
        return (12 * years + months - 1).astype(int), days.astype(int), None
    if not columns and month is not None and re.search(r"\d{4}", sheet.cells[0, month]):
        columns = [month]
    if not columns:
        return None
    codes, texts = sheet.distinct(column := columns[0])
    day_first = date_order == "dmy" if date_order else _day_comes_first(sheet, column, codes, texts)
    years, months, days = np.array([_parts(text, day_first) for text in texts])[codes].T
    for row in np.flatnonzero((months < 1) | (months > 12) | (days < 1) | (days > 31)):
        raise sheet.error(row, column, "is not a date; write it as YYYY-MM-DD, or name another with --column date=NAME")
    return 12 * years + months - 1, days, column


def _day_comes_first(sheet: Sheet, column: int, codes: Ints, texts: list[str]) -> bool:
    """A day above 12 settles it. So do points between the numbers, which only day-first countries write."""
    if sheet.habits.day_first is None:
        open_dates = {
            code: match
            for code, text in enumerate(texts)
            if (match := _YEAR_LAST.match(text)) and int(match[1]) != int(match[3])
        }
        if open_dates:
            day_first = any(int(match[1]) > 12 or match[2] == "." for match in open_dates.values())
            if day_first == any(int(match[3]) > 12 for match in open_dates.values()):
                problem = "could have the day or the month first; say which with --date-order dmy or mdy"
                raise sheet.error(np.argmax(codes == min(open_dates)), column, problem)
            sheet.habits.day_first = day_first
    return bool(sheet.habits.day_first)


def _parts(text: str, day_first: bool) -> tuple[int, int, int]:
    """The year, the month and the day; zeros for what is no date."""
    if match := _YEAR_FIRST.match(text):
        return int(match[1]), int(match[2] or match[4] or match[6]), int(match[3] or match[5] or 1)
    if match := _YEAR_LAST.match(text):
        return int(match[4]), int(match[3 if day_first else 1]), int(match[1 if day_first else 3])
    if re.search(r"[a-z]{3}.*\b\d{4}\b|^\d{4}\W[a-z]{3}|^\d\d?/\d{4}$", text):
        with suppress(ValueError):
            date = pd.Timestamp(text)
            return date.year, date.month, date.day
    return 0, 0, 0


def _clocks(sheet: Sheet, column: int, beside_date: bool) -> tuple[Floats, Floats]:
    """Minutes since midnight, and hours ahead of UTC."""
    codes, texts = sheet.distinct(column)
    zone = 0.0 if re.search("utc|gmt", key(sheet.headings[column])) else np.nan
    minutes, offsets = np.zeros(len(texts)), np.full(len(texts), zone)
    for code, text in enumerate(texts):
        if match := _CLOCK.search(text):
            hour, minute, half, utc, hours_ahead, minutes_ahead = match.groups()
            minutes[code] = 60 * (int(hour) % 12 + 12 * (half == "pm") if half else int(hour)) + int(minute)
            if utc or hours_ahead:
                offsets[code] = 0 if utc else int(hours_ahead) + float(hours_ahead[0] + (minutes_ahead or "0")) / 60
        elif not beside_date:
            minutes[code] = 60 * int(match[1]) if (match := _HOUR.fullmatch(text)) else np.inf
        if minutes[code] > 1440:
            problem = "is not a time of day; write it as HH:MM, or name another with --column time=NAME"
            raise sheet.error(np.argmax(codes == code), column, problem)
    return minutes[codes], offsets[codes]
