"""Turning stored times into days since 2000-01-01. Times that cannot be read raise `ValueError`."""

import re
from functools import cache

import cftime
import numpy as np
import xarray as xr

from mloz.arrays import Floats, Ints
from mloz.constants import DAY_SECONDS
from mloz.errors import MlozError
from mloz.geometry.timeline import DAY_UNITS, month_starts, months_of
from mloz.io import cf
from mloz.io.units import seconds_per

CALENDARS = ("standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day")
_CALENDAR_ALIASES = {
    "": "standard",
    "gregorian": "standard",
    "365_day": "noleap",
    "365_days": "noleap",
    "no_leap": "noleap",
    "366_day": "all_leap",
    "366_days": "all_leap",
    "360": "360_day",
    "360_days": "360_day",
}

DECODED = "dates"
"""Stands for the units of times that are NumPy's or cftime's dates already."""
DAYS_AS_DIGITS = ("day as %Y%m%d.%f", "day as %Y%m%d")
MONTHS_AS_DIGITS = ("month as %Y%m.%f", "month as %Y%m")
_COUNTED = re.compile(r"(\w+)\s+(?:since|after|from|ref|@)\s+(-?\d+(?:-\d.*)?)", re.IGNORECASE)
_MONTHS_IN = {"month": 1, "year": 12}
_MONTH_ROUNDING = 1e-4  # of a month; about four minutes


def calendar_name(spelled: str) -> str:
    """Return the name in `CALENDARS` of a calendar, or else the given name in lower case."""
    spelled = re.sub("[ -]", "_", spelled.strip().lower())
    return _CALENDAR_ALIASES.get(spelled, spelled)


def stated_calendar(time: xr.Variable) -> str:
    """Return the calendar that a time axis says it is on."""
    if time.dtype.kind == "O":
        return calendar_name(time.values.flat[0].calendar)
    return calendar_name(cf.text(time, "calendar"))


def same_calendar(first: str, second: str) -> bool:
    """Return whether two calendars number days alike. The two Gregorian ones do for all days since 1582."""
    return first == second or {first, second} == {"standard", "proleptic_gregorian"}


def date_units(variable: xr.Variable) -> str | None:
    """Return the units in which a variable holds dates, or None if it holds none."""
    if variable.dtype.kind == "M":
        return DECODED
    if variable.dtype.kind == "O":
        first_index = (0,) * variable.ndim
        is_dated = variable.size > 0 and isinstance(variable[first_index].values.item(), cftime.datetime)
        return DECODED if is_dated else None
    units = cf.text(variable, "units")
    if units in DAYS_AS_DIGITS + MONTHS_AS_DIGITS or _COUNTED.fullmatch(units):
        return units
    return None


def elapsed_days(durations: xr.Variable) -> xr.Variable:
    """Return durations in days, whether xarray has decoded them or not."""
    if durations.dtype.kind == "m":
        return xr.Variable(durations.dims, durations.values / np.timedelta64(1, "D"))
    return xr.Variable(durations.dims, cf.numbers(durations) * _days_per(cf.text(durations, "units")))


def day_numbers(times: xr.Variable, units: str, calendar: str, months_have_31_days: bool) -> Floats:
    """Return times as days since 2000-01-01. `units` come from `date_units`. Decoded dates must be on `calendar`."""
    if calendar not in CALENDARS:
        raise ValueError("that is no calendar; name the true one with --calendar")
    if times.dtype.kind == "M":
        days = (times.values - np.datetime64("2000-01-01")) / np.timedelta64(1, "D")
    elif times.dtype.kind == "O":
        days = cftime.date2num(times.values, DAY_UNITS, calendar)
    else:
        days = _from_numbers(cf.numbers(times), units, calendar, months_have_31_days)
    if not (np.abs(days) < 1e8).all():
        raise ValueError("some are missing")
    # Round to the second. Single-precision times miss midnight by minutes, so they are rounded to ten minutes.
    ticks_a_day = 144 if times.dtype == np.float32 else 86400
    return np.asarray(np.round(np.asarray(days, np.float64) * ticks_a_day) / ticks_a_day)


def relabelled(days: Floats, calendar: str, new_calendar: str) -> Floats:
    """Return the day numbers that the same years, months and days of the month have on another calendar."""
    if calendar == new_calendar:
        return days
    months = months_of(days.ravel(), calendar).reshape(days.shape)
    return _days_into_months(months, days - month_starts(months, calendar), new_calendar)


def _from_numbers(values: Floats, units: str, calendar: str, months_have_31_days: bool) -> Floats:
    """Return the day numbers of times that are stored as a count since a date, or as the digits of a date."""
    if not (np.abs(values) < 1e30).all():
        raise ValueError("some are missing")
    if units in DAYS_AS_DIGITS:
        year_and_month, day = np.divmod(values, 100)
        return _days_into_months(_months_from_digits(year_and_month).astype(int), day - 1, calendar)
    if units in MONTHS_AS_DIGITS:
        return _from_months(_months_from_digits(values), calendar, months_have_31_days)

    counted = _COUNTED.fullmatch(units)
    if counted is None:
        raise ValueError("its bounds are numbers with no units")
    unit = counted[1].lower()
    origin = _origin(counted[2], calendar)
    months_in_unit = _MONTHS_IN.get(unit.removesuffix("s"))
    if months_in_unit is None:
        return np.asarray(origin + values * _days_per(unit))

    # To UDUNITS a month is a twelfth of 365.242 days, but every file that counts months means those of the calendar.
    origin_month = months_of(np.array([origin]), calendar)
    days_into_month = origin - month_starts(origin_month, calendar)[0]
    months = origin_month[0] + values * months_in_unit
    days = _from_months(months, calendar, months_have_31_days) + days_into_month
    # A whole month after 31 January is the last day of February.
    whole_months = np.round(months).astype(int)
    last_day = month_starts(whole_months + 1, calendar) - 1 + days_into_month % 1
    is_whole = np.abs(months - whole_months) < _MONTH_ROUNDING
    return np.asarray(np.where(is_whole, np.minimum(days, last_day), days))


def _months_from_digits(digits: Floats) -> Floats:
    """Return `12 * year + month - 1` for numbers such as 200101, keeping any fraction."""
    year, month = np.divmod(digits, 100)
    if ((month < 1) | (month >= 13)).any():
        raise ValueError("some have no month from 1 to 12")
    return np.asarray(12 * year + month - 1)


def _from_months(months: Floats, calendar: str, months_have_31_days: bool) -> Floats:
    """Return the day numbers of months that are numbered `12 * year + month - 1`, plus a fraction of the month."""
    whole = np.floor(months + _MONTH_ROUNDING).astype(int)
    fraction = np.where(months - whole < _MONTH_ROUNDING, 0, months - whole)
    start = month_starts(whole, calendar)
    if months_have_31_days and calendar != "360_day":
        return np.asarray(start + 31 * fraction)
    return np.asarray(start + (month_starts(whole + 1, calendar) - start) * fraction)


def _days_into_months(months: Ints, elapsed: Floats, calendar: str) -> Floats:
    """Return the day numbers `elapsed` days into each month. A day that its month lacks is refused."""
    days = month_starts(months, calendar) + elapsed
    impossible = (elapsed < 0) | (days >= month_starts(months + 1, calendar))
    if impossible.any():
        year, month = divmod(int(months[impossible][0]), 12)
        day = int(np.floor(elapsed[impossible][0]))
        raise MlozError(
            f"the {calendar} calendar has no {year:04d}-{month + 1:02d}-{day + 1:02d}; "
            "name the true one with --calendar (360_day or noleap, say)"
        )
    return np.asarray(days)


def _days_per(unit: str) -> float:
    seconds = seconds_per(unit)
    if seconds is None:
        raise ValueError(f"{unit!r} is no unit of time")
    return seconds / DAY_SECONDS


@cache
def _origin(date: str, calendar: str) -> float:
    """Return the day number of the date that follows `since`."""
    if re.fullmatch(r"\d+(-\d+)?", date):
        # cftime wants a whole date, where UDUNITS takes `1850` and `1850-01` too.
        date += "-01" * (2 - date.count("-"))
    start = cftime.num2date(0, f"days since {date}", calendar, has_year_zero=True)
    return float(cftime.date2num(start, DAY_UNITS, calendar, has_year_zero=True))
