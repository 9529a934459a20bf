"""Stored times of any spelling, as days since 2000-01-01. What cannot be read raises `ValueError`."""

import re
from functools import cache

import cftime
import numpy as np
import xarray as xr

from mloz.arrays import Floats, Ints
from mloz.errors import MlozError
from mloz.geometry.timeline import DAY_UNITS, month_starts, months_of
from mloz.io.reading import spellings
from mloz.io.reading.attributes import numbers, text
from mloz.io.units import seconds_per

CALENDARS = ("standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day")
_COUNTED = re.compile(r"(\w+)\s+(?:since|after|from|ref|@)\s+(-?\d+(?:-\d.*)?)", re.IGNORECASE)
_MONTHS_IN = {"month": 1, "year": 12}


def calendar_name(spelled: str, aliases: dict[str, str] = spellings.CALENDARS) -> str:
    spelled = re.sub("[ -]", "_", spelled.strip().lower())
    return aliases.get(spelled, spelled)


def stated_calendar(axis: xr.Variable) -> str:
    if axis.dtype.kind == "O":
        return calendar_name(axis.values.flat[0].calendar)
    if fms_calendar := text(axis, "calendar_type"):
        return calendar_name(text(axis, "calendar") or fms_calendar, spellings.FMS_CALENDARS)
    return calendar_name(text(axis, "calendar"))


def same_calendar(first: str, second: str) -> bool:
    """The two Gregorian calendars number all days since 1582 alike."""
    return first == second or {first, second} == {"standard", "proleptic_gregorian"}


def date_units(name: str, variable: xr.Variable) -> str | None:
    """The units in which a variable holds dates, or None if it holds none."""
    if variable.dtype.kind == "O":
        is_dated = variable.size > 0 and isinstance(variable[(0,) * variable.ndim].values.item(), cftime.datetime)
        return "dates" if is_dated else None
    if variable.dtype.kind == "M":
        return "dates"
    units = text(variable, "units")
    if units in spellings.DATES_AS_DIGITS or _COUNTED.fullmatch(units):
        return units
    if name in ("date", "time") and variable.dims == (name,) and variable.dtype.kind in "iuf" and variable.size:
        # ERA5's monthly means have bare numbers such as 20010101.
        for digits, spelled in zip((8, 6), spellings.DATES_AS_DIGITS, strict=True):
            if units in ("", "1") and 10 ** (digits - 1) <= variable.values.min() <= variable.values.max() < 10**digits:
                return spelled
    return None


def elapsed_days(variable: xr.Variable) -> xr.Variable:
    """Durations, whether xarray has decoded them or not."""
    if variable.dtype.kind == "m":
        return xr.Variable(variable.dims, variable.values / np.timedelta64(1, "D"))
    return xr.Variable(variable.dims, numbers(variable) * _days_per(text(variable, "units")))


def day_numbers(axis: xr.Variable, units: str, calendar: str) -> Floats:
    """`units` are those of `date_units`. NumPy's and cftime's dates must be on `calendar` already."""
    if calendar not in CALENDARS:
        raise ValueError("that is no calendar; name the true one with --calendar")
    if axis.dtype.kind == "M":
        days = (axis.values - np.datetime64("2000-01-01")) / np.timedelta64(1, "D")
    elif axis.dtype.kind == "O":
        days = cftime.date2num(axis.values, DAY_UNITS, calendar)
    elif not (np.abs(values := numbers(axis)) < 1e30).all():
        raise ValueError("some are missing")
    elif units in spellings.DATES_AS_DIGITS:
        days = _from_digits(values, spellings.DATES_AS_DIGITS[units], calendar)
    else:
        days = _from_count(values, units, calendar)
    if not (np.abs(days) < 1e8).all():
        raise ValueError("some are missing")
    # Single-precision stamps miss midnight by minutes.
    ticks = 144 if axis.dtype == np.float32 else 86400
    return np.asarray(np.round(np.asarray(days, np.float64) * ticks) / ticks)


def relabelled(days: Floats, calendar: str, new_calendar: str) -> Floats:
    """The same years, months and days of the month, on another calendar."""
    if calendar == new_calendar:
        return days
    months = months_of(days.ravel(), calendar).reshape(days.shape)
    return _in_months(months, days - _starts(months, calendar), new_calendar)


def _starts(months: Ints, calendar: str) -> Ints:
    return month_starts(months.ravel(), calendar).reshape(months.shape)


def _in_months(months: Ints, elapsed: Floats, calendar: str) -> Floats:
    """`elapsed` days into each month. A day that its month lacks is refused."""
    days = _starts(months, calendar) + elapsed
    impossible = (elapsed < 0) | (days >= _starts(months + 1, calendar))
    if impossible.any():
        year, month = divmod(int(months[impossible][0]), 12)
        date = f"{year:04d}-{month + 1:02d}-{int(np.floor(elapsed[impossible][0])) + 1:02d}"
        raise MlozError(
            f"the {calendar} calendar has no {date}; name the true one with --calendar (360_day or noleap, say)"
        )
    return np.asarray(days)


def _from_months(months: Floats, calendar: str) -> Floats:
    """`months` are `12 * year + month - 1`, with a fraction of that month."""
    whole = np.floor(months + 1e-4).astype(int)
    share = np.where(months - whole < 1e-4, 0, months - whole)
    start, end = _starts(whole, calendar), _starts(whole + 1, calendar)
    # CDO's fractions are of 31 days. Others' are of the month's own length, which shows if they would overrun it.
    is_of_31 = calendar != "360_day" and (start + 31 * share < end).all()
    return np.asarray(start + share * (31 if is_of_31 else end - start))


def _from_digits(values: Floats, last_digits: str, calendar: str) -> Floats:
    year_month, day = np.divmod(values, 100) if last_digits == "day" else (values, None)
    year, month = np.divmod(year_month, 100)
    if ((month < 1) | (month >= 13)).any():
        raise ValueError("some have no month from 1 to 12")
    months = 12 * year + month - 1
    return _from_months(months, calendar) if day is None else _in_months(months.astype(int), day - 1, calendar)


def _from_count(values: Floats, units: str, calendar: str) -> Floats:
    counted = _COUNTED.fullmatch(units.replace(*spellings.FMS_NO_ORIGIN))
    if counted is None:
        raise ValueError("its bounds are numbers with no units")
    unit, origin = counted[1].lower(), counted[2]
    months_in_unit = _MONTHS_IN.get(unit.removesuffix("s"))
    start = _origin(origin, calendar)
    if months_in_unit is None:
        return np.asarray(start + values * _days_per(unit))
    # UDUNITS means a twelfth of 365.242 days, but every file that counts months means those of the calendar.
    first_month = months_of(np.array([start]), calendar)
    into_month = start - month_starts(first_month, calendar)[0]
    months = first_month[0] + values * months_in_unit
    days = _from_months(months, calendar) + into_month
    # A month after 31 January is still in February.
    last_day = _starts(np.floor(months + 1e-4).astype(int) + 1, calendar) - 1 + into_month % 1
    is_whole = np.abs(months - np.round(months)) < 1e-4
    return np.asarray(np.where(is_whole, np.minimum(days, last_day), days))


def _days_per(unit: str) -> float:
    seconds = seconds_per(unit)
    if seconds is None:
        raise ValueError(f"{unit!r} is no unit of time")
    return seconds / 86400


@cache
def _origin(date: str, calendar: str) -> float:
    """The day number of what follows `since`."""
    # cftime wants a whole date, where UDUNITS takes `1850-01` too.
    date += "-01" * (2 - date.count("-")) if re.fullmatch(r"\d+(-\d+)?", date) else ""
    start = cftime.num2date(0, f"days since {date}", calendar, has_year_zero=True)
    return float(cftime.date2num(start, DAY_UNITS, calendar, has_year_zero=True))
