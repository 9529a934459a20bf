"""Which day or month each record belongs to."""

import datetime

import cftime
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import mloz
from builders import record, saved
from mloz.io.reading import Archive
from reading_builders import DATA, assert_reads_as_data, digits, labels, numeric_time, read, temperature_of, values_of

DAYS = np.arange(90.0)


def bounded(data, stamps, start, end, **attributes):
    timed = numeric_time(data, stamps, bounds="edges")
    return timed.assign(edges=(("time", "nv"), np.c_[start, end], attributes))


@pytest.mark.parametrize(("first", "last"), [(0, 0.75), (0, 23 / 24), (0.25, 1), (0, 0.5), (0, 1)])
def test_bounds_that_cover_only_the_samples(first, last, tmp_path):
    data = bounded(DATA, DAYS + (first + last) / 2, DAYS + first, DAYS + last, units="days")
    assert_reads_as_data(data)
    assert_reads_as_data([data.isel(time=[day]) for day in range(90)])


@pytest.mark.parametrize("per_file", [1, 30, 91])
def test_a_first_record_of_no_width_is_no_mean(per_file):
    end = np.arange(91.0)
    data = bounded(DATA.isel(time=np.r_[50, :90]), end, np.r_[0, DAYS], end)
    assert_reads_as_data([data.isel(time=slice(start, start + per_file)) for start in range(0, 91, per_file)])


def test_fields_with_the_same_stamps_share_their_bounds():
    data = bounded(DATA, DAYS + 1, DAYS, DAYS + 1)
    assert_reads_as_data([data[["ta", "edges"]], data[["o3"]]])
    assert_reads_as_data(
        [data[["ta", "edges"]], data[["o3"]].isel(time=slice(9)), data[["o3"]].isel(time=slice(9, None))]
    )
    # Stamps that merely overlap may follow another convention.
    with pytest.raises(mloz.MlozError, match="stamp"):
        mloz.train([bounded(DATA[["ta"]], DAYS, DAYS, DAYS + 1), data[["o3"]]])


@pytest.mark.parametrize("decode_timedelta", [True, False])
def test_bounds_that_xarray_left_as_durations(decode_timedelta):
    data = bounded(DATA, DAYS + 1, DAYS, DAYS + 1, units="days")
    assert_reads_as_data(xr.decode_cf(data, decode_timedelta=decode_timedelta))


def test_bounds_that_were_left_behind_by_a_change_of_dates_are_refused():
    with pytest.raises(mloz.MlozError, match="far outside their bounds"):
        read(bounded(DATA, DAYS + 365.5, DAYS, DAYS + 1))


@pytest.mark.parametrize(("unit", "per_day"), [("nanoseconds", 864e11), ("weeks", 1 / 7), ("Hrs", 24), ("d", 1)])
def test_units_of_time(unit, per_day):
    assert_reads_as_data(numeric_time(DATA, (DAYS + 0.5) * per_day, f"{unit} since 2000-01-01 00:00:00 UTC"))


@pytest.mark.parametrize(
    "data",
    [
        numeric_time(DATA, 365.25 * DAYS),
        numeric_time(DATA, 91.3 * DAYS),
        numeric_time(DATA, np.round(10.15 * DAYS)),
        bounded(DATA, 5 * DAYS, 5 * DAYS, 5 * DAYS + 5),
        bounded(DATA.isel(time=[0]), [1], [0], [3]),
    ],
    ids=["years", "seasons", "thirds of months", "pentads", "one mean of three days"],
)
def test_other_steps_are_not_taken_for_days(data):
    with pytest.raises(mloz.MlozError, match="has a step of"):
        read(data)


def test_a_stamp_option_that_all_bounds_contradict_is_refused():
    with pytest.raises(mloz.MlozError, match="contradicts the time bounds"):
        read(bounded(DATA, DAYS, DAYS, DAYS + 1), stamp="end")


def test_monthly_means_whose_bounds_xarray_has_averaged():
    data = xr.decode_cf(bounded(DATA, DAYS + 0.5, DAYS, DAYS + 1))
    monthly = data.drop_vars("edges").resample(time="MS").mean(keep_attrs=True)
    monthly["edges"] = data.edges.isel(time=[15, 45, 75]).variable
    monthly.time.attrs["bounds"] = "edges"
    assert labels(temperature_of(monthly)) == ["2000-01", "2000-02", "2000-03"]


@pytest.mark.parametrize("has_valid_time", [True, False])
def test_forecasts_are_dated_by_when_they_are_valid(has_valid_time, tmp_path):
    swing = xr.DataArray([-2.0, 2.0], dims="step")
    data = DATA.assign(
        ta=(DATA.ta + swing).assign_attrs(units="K"), o3=(DATA.o3 + 0 * swing).assign_attrs(DATA.o3.attrs)
    )
    data = data.assign_coords(
        time=("time", pd.date_range("1999-12-31", periods=90), {"standard_name": "forecast_reference_time"}),
        step=("step", pd.to_timedelta([24, 36], "h"), {"standard_name": "forecast_period"}),
    )
    if has_valid_time:
        data = data.assign_coords(valid_time=(data.time + data.step).drop_attrs())
    assert_reads_as_data(saved(data.transpose("time", "step", ...), tmp_path / "run.nc"))
    assert_reads_as_data(data)
    assert labels(temperature_of(data.isel(step=0)))[0] == "2000-01-01"


@pytest.mark.parametrize(
    ("stamps", "attributes"),
    [
        (np.arange(24) + 0.5, {"units": "months since 1850-01-01 00:00"}),
        (np.arange(24) + 12, {"units": "Months since 1849-1"}),
        (np.arange(24), {"units": "months since 1850-01-31"}),
        (np.arange(24) / 12, {"units": "years since 1850-01-01"}),
        (np.array(digits("1850-01-01", 24, "MS")), {}),
        (np.array(digits("1850-01-01", 24, "MS")) // 100 + 0.5, {"units": "month as %Y%m.%f"}),
        (
            1849 * 360 + 30.0 * np.arange(24),
            {"units": "days since 0000-00-00 00:00:00", "calendar": "THIRTY_DAY_MONTHS"},
        ),
        (30.4 * np.arange(24) + 15, {"units": "days after 1850-01-01", "calendar_type": "NOLEAP"}),
    ],
)
def test_ways_to_count_months(stamps, attributes):
    field = temperature_of(DATA.isel(time=slice(24)).assign_coords(time=("time", stamps, attributes)))
    assert labels(field) == [f"{1850 + month // 12}-{month % 12 + 1:02d}" for month in range(24)]


def test_the_gregorian_calendar_of_fms_is_proleptic():
    days = datetime.date(2000, 1, 1).toordinal() - 1 + DAYS + 0.5
    clock = {"units": "days since 0001-01-01 00:00:00", "calendar": "GREGORIAN", "calendar_type": "GREGORIAN"}
    assert_reads_as_data(DATA.assign_coords(time=("time", days, clock)))


def test_calendar_option():
    unnamed = numeric_time(DATA, DAYS + 0.5).assign_coords(time=lambda d: d.time.assign_attrs(calendar="NO_CALENDAR"))
    with pytest.raises(mloz.MlozError, match="--calendar"):
        read(unnamed)
    assert labels(temperature_of(unnamed, calendar="360_day"))[59:61] == ["2000-02-30", "2000-03-01"]
    # Dates that are decoded already keep their labels, so a 31st cannot be on that calendar.
    with pytest.raises(mloz.MlozError, match="has no 2000-01-31"):
        read(DATA, calendar="360_day")


def test_snapshots_on_irregular_days_are_days_with_gaps():
    days = np.cumsum(np.resize([7, 2, 9, 7, 5, 14], 90))
    assert temperature_of(numeric_time(DATA, days + 0.5)).times.index.tolist() == days.tolist()


def test_weekly_records_are_days_only_if_they_are_said_to_be_snapshots():
    weekly = numeric_time(DATA, 7 * DAYS + 0.5)
    with pytest.raises(mloz.MlozError, match="--attribute 'ta:cell_methods=time: point'"):
        temperature_of(weekly)
    field = temperature_of(weekly, attribute="ta:cell_methods=time: point")
    assert field.times.index.tolist() == list(range(0, 630, 7))


@pytest.mark.parametrize("decode_coords", [True, "all"])
def test_a_data_array_that_lost_its_bounds_is_not_dated_by_a_guess(decode_coords, tmp_path):
    path = saved(bounded(DATA, DAYS + 1, DAYS, DAYS + 1), tmp_path / "run.nc")
    dataset = xr.load_dataset(path, decode_coords=decode_coords)
    assert labels(temperature_of(dataset))[0] == "2000-01-01"
    for lost in (dataset["ta"], dataset.drop_vars("edges")):
        with pytest.raises(mloz.MlozError, match="--stamp"):
            temperature_of(lost)
        assert labels(temperature_of(lost, stamp="end"))[0] == "2000-01-01"


def test_resampling_in_xarray_dates_a_mean_by_its_start():
    daily = xr.decode_cf(bounded(DATA, DAYS + 0.5, DAYS, DAYS + 1))["ta"]
    assert labels(temperature_of(daily.resample(time="MS").mean(keep_attrs=True)))[0] == "2000-01"


def test_a_data_array_dated_within_its_periods_needs_no_bounds():
    assert labels(temperature_of(xr.decode_cf(bounded(DATA, DAYS + 0.5, DAYS, DAYS + 1))["ta"]))[0] == "2000-01-01"


def test_a_predicted_data_array_keeps_the_meaning_of_its_timestamps():
    at_midnight = numeric_time(DATA, DAYS)
    predicted = mloz.train(at_midnight).predict(at_midnight)["o3"]
    assert labels(Archive(predicted).ozone())[0] == "2000-01-02"


def test_climatologies():
    years = record(days=1080)
    grouped = years.groupby("time.month").mean(keep_attrs=True)
    start = 30.0 * np.arange(12)
    by_cf = grouped.rename(month="time").assign(span=(("time", "nv"), np.c_[start, start + 750]))
    by_cf["time"] = (
        "time",
        start + 375,
        {"units": "days since 1990-01-01", "calendar": "360_day", "climatology": "span"},
    )
    for form in (grouped, by_cf, by_cf.isel(time=np.r_[6:12, :6])):
        field = temperature_of(form)
        assert field.is_climatology
        assert (field.times.months % 12).tolist() == list(range(12))
        np.testing.assert_array_equal(values_of(field), grouped.ta.values.reshape(12, 8, 6))
    with pytest.raises(mloz.MlozError, match="is a climatology"):
        mloz.train(grouped)
    with pytest.raises(mloz.MlozError, match="not those of single calendar months"):
        temperature_of(by_cf.assign(span=by_cf.span + np.array([0, 60])))


@pytest.mark.parametrize(
    "period",
    [
        "2000-02",
        np.datetime64("2000-02"),
        pd.Period("2000-02"),
        slice("2000-02-01", "2000-02"),
        slice(np.datetime64("2000-02-01T00:00"), pd.Timestamp("2000-02-29")),
        (datetime.date(2000, 2, 1), cftime.datetime(2000, 2, 29)),
    ],
)
def test_periods(period):
    assert temperature_of(DATA, period=period).times.index.tolist() == list(range(31, 60))


def test_open_and_impossible_periods():
    assert len(temperature_of(DATA, period=slice("2000-03", None)).times) == 30
    assert len(temperature_of(DATA, period=slice(1999, 2000)).times) == 90
    for period in (slice(2000, 2001, 2), 3.5, slice(None)):
        with pytest.raises(mloz.MlozError, match="period"):
            temperature_of(DATA, period=period)
