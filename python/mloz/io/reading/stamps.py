"""The time axis of a variable, as far as its own file describes it."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import xarray as xr

from mloz.arrays import Floats, Ints
from mloz.errors import MlozError
from mloz.geometry.timeline import Timeline, month_starts, months_of
from mloz.io.reading import spellings
from mloz.io.reading.attributes import is_called, numbers, text
from mloz.io.reading.dates import date_units, day_numbers, elapsed_days, relabelled, stated_calendar
from mloz.io.reading.options import ReadOptions

_NOMINAL_YEAR = 2001  # of a climatology
_MOST_RECORDS = 10_000_000  # a thousand years of hours

Writer = Literal["icon", "unclear", "other"]
"""Who stamped the records. ICON stamps a mean at its end, and most others at its start or middle."""


@dataclass(frozen=True, eq=False)
class TimeAxis:
    dim: str | None
    """None for a single step with a scalar time."""
    calendar: str
    stamps: Floats  # (record,) days since 2000-01-01
    bounds: Floats | None  # (record, 2)
    writer: Writer = "other"
    is_climatology: bool = False
    at: dict[str, int] = field(default_factory=dict)
    """For forecasts stored as start by lead time: the position along the other dimension."""

    @property
    def dims(self) -> list[str]:
        return [*filter(None, [self.dim]), *self.at]


def find_time(dataset: xr.Dataset, variable: xr.Variable, options: ReadOptions, label: str) -> list[TimeAxis]:
    """No axis for a static variable, and one for each lead time of a set of forecasts."""
    name = _time_name(dataset, variable, label)
    if name is None:
        return _months_without_dates(dataset, variable, options.calendar or "standard")
    axis = dataset.variables[name]
    if not 0 < axis.size <= _MOST_RECORDS:
        raise MlozError(f"{label} has {axis.size:,} time steps; mloz reads from 1 to {_MOST_RECORDS:,}")
    units, stated, writer = date_units(name, axis) or "", stated_calendar(axis), _writer(dataset, axis)
    calendar = options.calendar or stated
    # Dates that were made, or counted, on the stated calendar keep their labels. Other counts start afresh.
    is_labelled = units == "dates" or (writer == "icon" and units not in spellings.DATES_AS_DIGITS)
    made_on = stated if is_labelled else calendar

    def days(times: xr.Variable) -> Floats:
        if times.dtype.kind == "m":
            times = elapsed_days(times)
        # Bounds may go by the units of the axis, which xarray remembers. FMS gives them just `days`.
        own_units = date_units("", times) or text(axis, "units") or units
        return relabelled(day_numbers(times, own_units, made_on), made_on, calendar)

    try:
        stamps = xr.Variable(axis.dims, days(axis)) + _lead_time(dataset, variable, axis)
        bounds = _bounds(dataset, name) if stamps.ndim == axis.ndim < 2 else None
        edges = None if bounds is None else np.sort(days(bounds).reshape(-1, 2))
    except (ValueError, OverflowError) as error:
        raise MlozError(f"{label}: cannot read its times in {units!r} ({calendar}): {error}") from error
    if stamps.ndim == 2:
        short, long = sorted(map(str, stamps.dims), key=stamps.sizes.__getitem__)
        rows = stamps.transpose(short, long).values
        return [TimeAxis(long, calendar, row, None, at={short: k}) for k, row in enumerate(rows)]
    found = TimeAxis(str(stamps.dims[0]) if stamps.dims else None, calendar, stamps.values.ravel(), edges, writer)
    if edges is not None and np.ptp(edges, axis=1).max() >= 360:
        return [_climatology(found, _months_averaged(found, edges, options.stamp, label))]
    if edges is None:
        return [found]
    if (np.abs(found.stamps - edges.mean(axis=1)) > np.ptp(edges, axis=1) / 2 + 31).any():
        raise MlozError(f"{label}: its times lie far outside their bounds; correct the bounds, or remove them")
    # Bounds without width say no more than the stamps, unless this is one record of a longer series.
    return [replace(found, bounds=None) if len(edges) > 1 and not np.ptp(edges, axis=1).any() else found]


def _time_name(dataset: xr.Dataset, variable: xr.Variable, label: str) -> str | None:
    """The variable that says when the data is valid, or else when its forecast began."""
    listed, found = text(variable, "coordinates").split(), []
    for key, axis in dataset.variables.items():
        name, standard_name = str(key), text(axis, "standard_name")
        is_valid_time = name == spellings.VALID_TIME or standard_name == "time"
        belongs = axis.ndim == 1 or (axis.ndim == 2 and is_valid_time)
        belongs |= axis.ndim == 0 and (name in listed or name in dataset.coords)
        if belongs and set(axis.dims) <= set(variable.dims) and date_units(name, axis):
            rank = (
                name != spellings.VALID_TIME,
                "reference" in standard_name,
                name not in variable.dims,
                not is_valid_time,
            )
            found.append((rank, name))
    if found:
        return min(found)[1]
    for dim in variable.dims:
        axis = dataset.variables.get(dim, xr.Variable((), 0))
        if is_called(dim, axis, ["time"]) or text(axis, "axis") == "T":
            units = text(axis, "units")
            raise MlozError(f"{label}: its time axis has the units {units!r}, not 'days since DATE' or the like")
    return None


def _lead_time(dataset: xr.Dataset, variable: xr.Variable, axis: xr.Variable) -> xr.Variable | float:
    """The days to add to an axis that holds the starts of forecasts."""
    if text(axis, "standard_name") != "forecast_reference_time":
        return 0.0
    for lead in dataset.variables.values():
        if text(lead, "standard_name") == "forecast_period" and set(lead.dims) <= set(variable.dims):
            return elapsed_days(lead)
    return 0.0


def _bounds(dataset: xr.Dataset, name: str) -> xr.Variable | None:
    axis = dataset.variables[name]
    for candidate in (
        text(axis, "climatology"),
        text(axis, "bounds"),
        *(name + end for end in spellings.BOUNDS_SUFFIXES),
    ):
        bounds = dataset.variables.get(candidate)
        if bounds is not None and bounds.size == 2 * axis.size and set(axis.dims) <= set(bounds.dims):
            return bounds.transpose(*axis.dims, ...)
    return None


def _writer(dataset: xr.Dataset, axis: xr.Variable) -> Writer:
    history = str(dataset.attrs.get("history", ""))
    # `cdo -a` writes ICON's time units for any model's data.
    in_icon_units = text(axis, "units") == spellings.ICON_TIME_UNITS and "CDO" not in dataset.attrs
    if in_icon_units or str(dataset.attrs.get("title")) == spellings.ICON_TITLE:
        # ICON, CDO and NCO store times as doubles, and xarray stores those of its own making as integers.
        untouched = np.dtype(axis.encoding.get("dtype", axis.dtype)) == np.float64
        restamped = any(command in history for command in spellings.RESTAMPING_COMMANDS)
        return "icon" if (untouched or in_icon_units) and not restamped else "unclear"
    return "unclear" if str(dataset.attrs.get("source")) in spellings.SOMETIMES_STAMPED_AT_THE_END else "other"


def _months_averaged(axis: TimeAxis, bounds: Floats, stamp: str | None, label: str) -> Ints:
    """The calendar month (0 is January) of each record whose bounds span years."""
    start, end = bounds.T
    first, last = months_of(start, axis.calendar), months_of(end, axis.calendar)
    on_the_first = (start == month_starts(first, axis.calendar)) & (end == month_starts(last, axis.calendar))
    if (on_the_first & ((last - first) % 12 == 0)).all() and len(set(first % 12)) == 12:
        # The bounds are just the first and last of the stamps that were averaged, which may mark months' ends.
        if stamp is None and axis.writer == "unclear":
            raise MlozError(f"{label} averages stamps that may mark either end of a month; give --stamp start or end")
        return (first - (stamp == "end" or (stamp is None and axis.writer == "icon"))) % 12
    # Bounds that cover only the samples may begin late in the month, or an hour before it.
    first = months_of(start + 0.5, axis.calendar)
    last = months_of(np.maximum(end - 0.5, start + 0.5), axis.calendar)
    if ((last - first) % 12).any() or len(set(first % 12)) < len(first):
        raise MlozError(f"{label} holds means over a year or more that are not those of single calendar months")
    return first % 12


def _months_without_dates(dataset: xr.Dataset, variable: xr.Variable, calendar: str) -> list[TimeAxis]:
    """What xarray's `groupby("time.month")` makes."""
    if "month" not in variable.dims:
        return []
    months = numbers(dataset.variables["month"]) if "month" in dataset.variables else np.arange(1, 13)
    if len(months) != variable.sizes["month"] or not np.isin(months, np.arange(1, 13)).all():
        return []
    return [_climatology(TimeAxis("month", calendar, np.zeros(0), None), months.astype(int) - 1)]


def _climatology(axis: TimeAxis, months: Ints) -> TimeAxis:
    bounds = Timeline(axis.calendar, "month", 12 * _NOMINAL_YEAR + months).bounds.astype(float)
    return TimeAxis(axis.dim, axis.calendar, bounds.mean(axis=1), bounds, is_climatology=True)
