"""The time axis of a variable, as day numbers."""

import re
from dataclasses import dataclass

import cftime
import numpy as np
import xarray as xr

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.geometry.timeline import DAY_UNITS, month_starts
from mloz.io.reading.attributes import is_cf, numbers, text

_ICON_UNITS = "day as %Y%m%d.%f"
_ALIASES = {"": "standard", "gregorian": "standard", "365_day": "noleap", "366_day": "all_leap"}


@dataclass(frozen=True, eq=False)
class TimeAxis:
    dim: str | None
    """None for a single step with a scalar time."""
    calendar: str
    stamps: Floats  # (record,) days since 2000-01-01
    bounds: Floats | None  # (record, 2)


def same_calendar(first: str, second: str) -> bool:
    """The two Gregorian calendars number all days since 1582 alike."""
    return first == second or {first, second} == {"standard", "proleptic_gregorian"}


def find_time(dataset: xr.Dataset, variable: xr.Variable, label: str) -> TimeAxis | None:
    listed = text(variable, "coordinates").split()
    found = [
        (name not in variable.dims, "reference" in text(axis, "standard_name"), str(name))
        for name, axis in dataset.variables.items()
        if axis.ndim <= 1
        and set(axis.dims) <= set(variable.dims)
        and (axis.ndim == 1 or name in listed or name in dataset.coords)
        and _holds_dates(axis)
    ]
    if not found:
        for dim in variable.dims:
            axis = dataset.variables.get(dim)
            if dim == "time" or (axis is not None and is_cf(axis, "T", "time")):
                units = "" if axis is None else text(axis, "units")
                raise MlozError(f"{label}: its time axis has the units {units!r}, not 'days since DATE' or the like")
        return None
    axis = dataset.variables[name := min(found)[2]]
    if axis.size == 0:
        raise MlozError(f"{label} has no time steps")
    dated = axis.dtype.kind == "O"
    calendar = (axis.values.flat[0].calendar if dated else text(axis, "calendar")).lower()
    calendar = _ALIASES.get(calendar, calendar)
    bounds = dataset.variables.get(text(axis, "bounds") or f"{name}_bnds")
    units = text(axis, "units")
    try:
        stamps = _day_numbers(axis, units, calendar).ravel()
        edges = None
        if bounds is not None and bounds.size == 2 * axis.size:
            bounds = bounds.transpose(*axis.dims, ...)
            edges = np.sort(_day_numbers(bounds, text(bounds, "units") or units, calendar).reshape(-1, 2))
    except (ValueError, OverflowError) as error:
        raise MlozError(f"{label}: cannot read its times in {units!r} ({calendar}): {error}") from error
    if edges is not None and not np.ptp(edges, axis=1).any():
        edges = None
    return TimeAxis(str(axis.dims[0]) if axis.dims else None, calendar, stamps, edges)


def _holds_dates(axis: xr.Variable) -> bool:
    if axis.dtype.kind == "O":
        return axis.size > 0 and isinstance(axis.values.flat[0], cftime.datetime)
    units = text(axis, "units")
    return axis.dtype.kind == "M" or units == _ICON_UNITS or bool(re.match(r"\w+\s+since\s", units))


def _day_numbers(axis: xr.Variable, units: str, calendar: str) -> Floats:
    if axis.dtype.kind == "M":
        days = (axis.values - np.datetime64("2000-01-01")) / np.timedelta64(1, "D")
    elif axis.dtype.kind == "O":
        days = cftime.date2num(axis.values, DAY_UNITS, calendar)
    elif units == _ICON_UNITS:
        year, rest = np.divmod(numbers(axis), 10000)
        month, day = np.divmod(rest, 100)
        days = month_starts((12 * year + month - 1).astype(int).ravel(), calendar).reshape(day.shape) + day - 1
    else:
        origin, later = cftime.num2date([0, 1], units, calendar)
        unit_days = (later - origin).total_seconds() / 86400
        days = cftime.date2num(origin, DAY_UNITS, calendar) + numbers(axis) * unit_days
    if not (np.abs(days) < 1e8).all():
        raise ValueError("some are missing")
    # Single-precision stamps miss midnight by minutes.
    ticks = 144 if axis.dtype == np.float32 else 86400
    return np.asarray(np.round(np.asarray(days, np.float64) * ticks) / ticks)
