"""The mean of each month of a record, taken as the record streams past."""

from itertools import pairwise

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.geometry.timeline import Timeline

MIN_COVERAGE = 0.8
"""The share of a month that its mean needs. A mean of fewer days varies more than a monthly mean does."""


class MonthAverager:
    """Turns consecutive blocks of a daily or sub-daily record into one mean for each month.

    NaN is passed over. A point that has values for less than `min_coverage` of the whole month gets NaN, whether
    the others are NaN or their days are not in the record. With a `min_coverage` of 0, one value is enough.

    Examples
    --------
    >>> averager = MonthAverager(Timeline("360_day", "day", np.arange(40)))
    >>> averager.add(np.ones((20, 2)))
    []
    >>> january, february = averager.add(np.full((20, 2), 4.0))
    >>> january.tolist(), february.tolist()
    ([2.0, 2.0], [nan, nan])
    """

    def __init__(self, days: Timeline, min_coverage: float = MIN_COVERAGE, steps_a_day: int = 1) -> None:
        """Prepare for a record that has `steps_a_day` steps on each of `days`."""
        self.months = months_holding(days)
        """The months whose means `add` returns, in order."""
        self._min_coverage = min_coverage
        self._steps_in_record = steps_a_day * _days_in_record(days)
        self._steps_in_calendar = steps_a_day * _days_in_calendar(self.months)
        self._month = 0  # the row of `months` that is being summed
        self._start_month()

    def _start_month(self) -> None:
        # The first block gives the sums their shape.
        self._total: Floats = np.zeros((), np.float64)
        self._count: Ints = np.zeros((), np.int32)
        self._steps_seen = 0

    def add(self, block: Floats) -> list[Floats]:
        """Take the record's next steps, (step, ...), and return the mean (...) of each month that they complete.

        A block may start and end anywhere. The means have the block's type.
        """
        means = []
        while len(block):
            steps_left = self._steps_in_record[self._month] - self._steps_seen
            steps = block[:steps_left]
            block = block[steps_left:]
            total, count = sum_and_count(steps)
            self._total = self._total + total
            self._count = self._count + count
            self._steps_seen += len(steps)
            if len(steps) == steps_left:
                means.append(self._mean().astype(steps.dtype))
                self._month += 1
                self._start_month()
        return means

    def _mean(self) -> Floats:
        coverage = self._count / self._steps_in_calendar[self._month]
        is_covered = (self._count > 0) & (coverage >= self._min_coverage)
        return np.asarray(self._total / np.where(is_covered, self._count, np.nan))


def months_holding(times: Timeline) -> Timeline:
    """Return the months in which the record has any step."""
    return Timeline(times.calendar, "month", np.unique(times.months))


def rows_in_covered_months(times: Timeline, min_coverage: float = MIN_COVERAGE) -> Ints:
    """Return the rows of the steps whose month has `min_coverage` of its days. A monthly mean covers its month."""
    if times.step == "month":
        return np.arange(len(times))
    months = months_holding(times)
    coverage = _days_in_record(times) / _days_in_calendar(months)
    covered = months.index[coverage >= min_coverage]
    return np.flatnonzero(np.isin(times.months, covered))


def mean_coverage(times: Timeline) -> float:
    """Return the share of the days of its months that a record has. A monthly mean covers its month."""
    if times.step == "month":
        return 1.0
    return len(times) / int(_days_in_calendar(months_holding(times)).sum())


def runs_of(labels: np.ndarray) -> list[slice]:
    """Return a slice for each stretch of equal labels."""
    changes = np.flatnonzero(np.diff(labels)) + 1
    edges = [0, *changes.tolist(), len(labels)]
    return [slice(start, stop) for start, stop in pairwise(edges)]


def sum_and_count(steps: Floats) -> tuple[Floats, Ints]:
    """Return the sum over the first axis without the NaNs, and the number of its terms.

    Where nothing is missing, which is usual, the count is one number and the values are read only once.
    """
    total = steps.sum(axis=0)
    if not np.isnan(total.max()):
        return total, np.array(len(steps), np.int32)
    present = ~np.isnan(steps)
    return steps.sum(axis=0, where=present), present.sum(axis=0, dtype=np.int32)


def _days_in_record(days: Timeline) -> Ints:
    """Return how many days the record has in each of its months."""
    return np.unique_counts(days.months).counts


def _days_in_calendar(months: Timeline) -> Ints:
    """Return the length of each month."""
    return np.asarray(months.bounds[:, 1] - months.bounds[:, 0])
