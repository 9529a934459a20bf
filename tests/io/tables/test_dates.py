import numpy as np
import pandas as pd
import pytest

from mloz import MlozError
from mloz.io.tables import TableOptions, read_table
from mloz.io.tables.dates import Clock, date_columns, read_times

FEBRUARY = 12 * 2020 + 1


def times(cells, clock="", **options):
    (chunk,) = read_table(pd.DataFrame(cells, index=[0]), [], TableOptions(**options))
    return [array[0] for array in read_times(chunk, date_columns(chunk), Clock.parse(clock))]


@pytest.mark.parametrize(
    ("columns", "clock", "hour", "offset"),
    [
        ({"date": "2020-02-29 23:00"}, "", 23, np.nan),
        ({"date": "2020-02-29T23:00:00-03:30"}, "UTC+1", 23, -3.5),
        ({"date": "2020-02-29 23:00 UTC+2"}, "", 23, 2),
        ({"date (UTC+1)": "29.02.2020", "hour": 23}, "", 23, 1),
        ({"date": "2020-02-29", "time (GMT)": "11:00 PM"}, "", 23, 0),
        ({"date": "2020-02-29", "time": "24:00"}, "", 23, np.nan),
        ({"date": "2020-03-01 00:00"}, "utc-5,end", 23, -5),
        ({"date": "2020-02-29"}, "end", 0, np.nan),
    ],
)
def test_the_hour_that_a_reading_covers(columns, clock, hour, offset):
    month, minute, found_offset = times(columns, clock)
    assert (month, minute // 60) == (FEBRUARY, 28 * 24 + hour)
    np.testing.assert_equal(found_offset, offset)


def test_a_column_that_is_headed_as_the_end_marks_the_end():
    month, minute, _ = times({"To Date": "2020-03-01 00:00"}, columns={"date": "To Date"})
    assert (month, minute // 60) == (FEBRUARY, 28 * 24 + 23)


def test_an_ambiguous_date_is_refused_with_its_line_and_the_option():
    with pytest.raises(MlozError, match=r"line 2: date '01/02/2020' could have .* --date-order"):
        times({"date": "01/02/2020"})
    assert times({"date": "01/02/2020"}, date_order="dmy")[0] == FEBRUARY


def test_an_unknown_clock_is_refused():
    with pytest.raises(MlozError, match="--clock takes"):
        Clock.parse("CET")
