"""What ICON's output leaves unsaid: which record is no mean, and which calendar it is on."""

import numpy as np

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.geometry.timeline import Timeline, month_starts, months_of, to_dates


def begins_with_initial_state(times: Timeline) -> bool:
    """Nothing in ICON's output tells a run's first record from a mean.

    To lose one mean does less harm than to take the initial state for one. So the first record is kept only if it
    is alone, or if the record then is whole calendar months of days, or whole calendar years of months.
    """
    ends = np.array([times.index[0], times.index[-1] + 1])
    if times.step == "month":
        return len(times) > 1 and bool((ends % 12).any())
    return len(times) > 1 and bool((ends != month_starts(months_of(ends, times.calendar), times.calendar)).any())


def require_true_calendar(stamps: Floats, calendar: str, label: str) -> None:
    """ICON calls every calendar Gregorian. The others show in the dates that they skip."""
    days = np.unique(np.floor(stamps))
    for date in to_dates(days[:-1][np.diff(days) == 2] + 1, calendar):
        if date.day == 31 or (date.month, date.day) == (2, 29):
            likely = "360_day" if date.day == 31 else "noleap"
            raise MlozError(
                f"{label} skips {date.strftime('%Y-%m-%d')}, and ICON calls every calendar Gregorian; "
                f"name the true one with --calendar ({likely}, say)"
            )
