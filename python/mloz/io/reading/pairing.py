"""Matching the steps of two fields."""

import numpy as np

from mloz.arrays import Ints
from mloz.errors import MlozError
from mloz.io.reading.dates import same_calendar
from mloz.io.reading.field import Field
from mloz.io.reading.records import require_one_way_of_dating


def pair_rows(earlier: Field, later: Field, lag: int) -> tuple[Ints, Ints]:
    """Return the rows of each field for which `later` comes exactly `lag` steps after `earlier`."""
    for field in (earlier, later):
        if field.is_climatology:
            raise MlozError(f"{field} is a climatology, which has no weather to learn from or to score")
    first = earlier.times
    second = later.times
    if first.step != second.step:
        raise MlozError(f"the time steps differ: {earlier} has {first.step}s, but {later} has {second.step}s")
    if not same_calendar(first.calendar, second.calendar):
        raise MlozError(f"the calendars differ: {earlier} is {first.calendar}, but {later} is {second.calendar}")
    start_is_assumed = earlier.records.start_is_assumed | later.records.start_is_assumed
    require_one_way_of_dating(start_is_assumed, f"{earlier.name} and {later.name}")
    _, earlier_rows, later_rows = np.intersect1d(first.index + lag, second.index, return_indices=True)
    return earlier_rows, later_rows


def rows_for_each_step(term: Field, field: Field) -> list[Ints]:
    """Return, for each step of `field`, the rows of `term` that belong to it. There may be none.

    That is the same day or month, the month of a day, or all the days of a month. Where either is a climatology,
    it is every row of the same calendar month.
    """
    if term.is_climatology or field.is_climatology:
        held = term.times.months % 12
        wanted = field.times.months % 12
    elif term.times.step == field.times.step and same_calendar(term.times.calendar, field.times.calendar):
        held = term.times.index
        wanted = field.times.index
    else:
        held = term.times.months
        wanted = field.times.months
    order = np.argsort(held, kind="stable")
    starts = np.searchsorted(held[order], wanted, side="left")
    stops = np.searchsorted(held[order], wanted, side="right")
    return [order[start:stop] for start, stop in zip(starts, stops, strict=True)]
