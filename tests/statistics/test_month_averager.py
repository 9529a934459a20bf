"""The one monthly mean, against pandas."""

import numpy as np
import pandas as pd
import pytest

from mloz.geometry.timeline import Timeline
from mloz.statistics.month_averager import MonthAverager, mean_coverage, rows_in_covered_months


def means_of(averager, values, block_steps):
    means = []
    for start in range(0, len(values), block_steps):
        means += averager.add(values[start : start + block_steps])
    return np.array(means)


@pytest.mark.parametrize("block_steps", [1, 7, 31, 10_000])
@pytest.mark.parametrize("steps_a_day", [1, 4])
@pytest.mark.parametrize("min_coverage", [0, 0.75, 0.8])
def test_means_are_those_of_pandas_however_the_record_is_cut(block_steps, steps_a_day, min_coverage):
    random = np.random.default_rng(0)
    days = np.r_[10:60, 91:100, 103:200]  # January 2000 starts late, March is absent, and April has a hole
    values = random.normal(size=(len(days) * steps_a_day, 4)).astype(np.float32)
    values[random.random(values.shape) < [0, 0.1, 0.22, 1]] = np.nan
    averager = MonthAverager(Timeline("standard", "day", days), min_coverage, steps_a_day)

    means = means_of(averager, values, block_steps)

    dates = pd.Timestamp("2000-01-01") + pd.to_timedelta(np.repeat(days, steps_a_day), "D")
    months = pd.DataFrame(values).groupby(dates.to_period("M"))
    whole = steps_a_day * months.count().index.days_in_month.to_numpy()[:, None]
    expected = months.mean().where(months.count() / whole >= min_coverage)
    assert means.dtype == np.float32
    np.testing.assert_allclose(means, expected, atol=1e-6)
    assert (averager.months.index - 12 * 2000 + 1).tolist() == [1, 2, 4, 5, 6, 7]


@pytest.mark.parametrize(("days", "counts"), [(23, False), (24, True)])
def test_a_month_of_thirty_days_needs_twenty_four(days, counts):
    times = Timeline("360_day", "day", np.arange(days))
    (mean,) = MonthAverager(times).add(np.ones(days))
    assert np.isfinite(mean) == counts
    assert len(rows_in_covered_months(times)) == days * counts
    assert mean_coverage(times) == days / 30


def test_a_monthly_record_covers_its_months():
    times = Timeline("noleap", "month", np.array([24000, 24001, 24007]))
    assert rows_in_covered_months(times).tolist() == [0, 1, 2]
    assert mean_coverage(times) == 1
