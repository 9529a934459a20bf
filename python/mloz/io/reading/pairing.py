"""Matching the steps of two fields."""

import numpy as np

from mloz.arrays import Ints
from mloz.errors import MlozError
from mloz.io.reading.dates import same_calendar
from mloz.io.reading.field import Field
from mloz.io.reading.records import require_clear_stamps


def pair_rows(earlier: Field, later: Field, lag: int) -> tuple[Ints, Ints]:
    """The rows of each field for which `later` comes exactly `lag` steps after `earlier`."""
    for field in (earlier, later):
        if field.is_climatology:
            raise MlozError(f"{field} is a climatology, which has no weather to learn from or to score")
    first, second = earlier.times, later.times
    if first.step != second.step:
        raise MlozError(f"the time steps differ: {earlier} has {first.step}s, but {later} has {second.step}s")
    if not same_calendar(first.calendar, second.calendar):
        raise MlozError(f"the calendars differ: {earlier} is {first.calendar}, but {later} is {second.calendar}")
    require_clear_stamps(earlier.records.on_edge | later.records.on_edge, f"{earlier.name} and {later.name}")
    _, earlier_rows, later_rows = np.intersect1d(first.index + lag, second.index, return_indices=True)
    return earlier_rows, later_rows
