"""ICON's timestamps, first record, calendars and grids."""

import numpy as np
import pytest
import xarray as xr

import mloz
from builders import saved
from mloz.geometry.coverage import covers, is_stations
from mloz.io.reading import Archive, ReadOptions
from reading_builders import DATA, as_cells, digits, labels, numeric_time, temperature_of, values_of


def icon(timestamps, units="day as %Y%m%d.%f", **attributes):
    data = numeric_time(DATA.isel(time=slice(len(timestamps))), np.array(timestamps, float), units)
    data.time.attrs["calendar"] = "proleptic_gregorian"
    return data.assign_attrs({"title": "ICON simulation"} | attributes)


def relative(days=4, **attributes):
    return icon(1440 * np.arange(days), "minutes since 2001-1-1 00:00:00", **attributes)


@pytest.mark.parametrize(
    ("timestamps", "first_record", "first", "last"),
    [
        (digits("2001-01-01", 32), "initial", "2001-01-01", "2001-01-31"),
        (digits("2001-02-02", 28), "mean", "2001-02-01", "2001-02-28"),
        (digits("2001-02-02", 28), "initial", "2001-02-02", "2001-02-28"),  # a run that starts on the 2nd
        (digits("2001-01-12", 10), "mean", "2001-01-11", "2001-01-20"),  # a later file of ten days
        (digits("2001-01-01", 25, "MS"), "initial", "2001-01", "2002-12"),
        (digits("2002-02-01", 12, "MS"), "mean", "2002-01", "2002-12"),
        (digits("2000-06-01", 12, "MS"), "mean", "2000-05", "2001-04"),  # a year from a restart in May
    ],
)
def test_the_user_says_what_the_first_record_is(timestamps, first_record, first, last):
    data = icon(timestamps)
    with pytest.raises(mloz.MlozError, match="--first-record initial or --first-record mean"):
        temperature_of(data)
    field = temperature_of(data, first_record=first_record)
    assert (labels(field)[0], labels(field)[-1]) == (first, last)
    np.testing.assert_array_equal(values_of(field), data.ta.values[-len(field.times) :].reshape(-1, 8, 6))


def test_nothing_is_asked_about_a_first_record_that_is_not_used():
    days = icon(digits("2001-01-01", 32))
    assert len(temperature_of(days, period="2001-01").times) == 31
    assert labels(temperature_of(days, stamp="start"))[0] == "2001-01-01"
    six_hourly = icon(20010101 + np.arange(9) / 4)
    field = temperature_of(six_hourly)
    assert labels(field) == ["2001-01-01", "2001-01-02"]
    np.testing.assert_allclose(values_of(field)[-1], six_hourly.ta[-4:].mean("time").values.reshape(8, 6), rtol=1e-6)


@pytest.mark.parametrize(
    "signature", [{}, {"title": "my run", "uuidOfVGrid": "1"}, {"title": "", "references": "see MPIM/DWD publications"}]
)
def test_a_relative_time_axis_under_any_title(signature):
    assert labels(temperature_of(relative(**signature), first_record="initial"))[0] == "2001-01-01"


def test_the_convention_can_be_named():
    archive = Archive(relative(title="my run"), ReadOptions(convention="icon", first_record="initial"))
    assert labels(archive.temperature()) == ["2001-01-01", "2001-01-02", "2001-01-03"]
    assert "icon" in archive.conventions


def test_timestamps_that_others_may_have_changed_are_not_trusted():
    decoded = xr.decode_cf(icon(np.arange(90) + 0.5, "days since 2000-01-01"))
    resampled = decoded.resample(time="MS").mean(keep_attrs=True).drop_encoding()
    data_array = xr.decode_cf(relative())["ta"].assign_attrs(param="0.0.0")
    for unsure in (icon(digits("2001-01-01", 4), history="cdo shifttime,-1day a b"), resampled, data_array):
        with pytest.raises(mloz.MlozError, match="--stamp"):
            temperature_of(unsure)
    assert labels(temperature_of(data_array, stamp="end", first_record="initial"))[0] == "2001-01-01"


@pytest.mark.parametrize(
    ("first", "calendar", "cause"),
    [
        ("2001-02-27", "360_day", "has no 2001-02-29"),
        ("2001-01-28", "360_day", "skips"),
        ("2000-02-26", "noleap", "skips"),
    ],
)
def test_icon_calls_every_calendar_gregorian(first, calendar, cause):
    data = icon(digits(first, 6, calendar=calendar))
    with pytest.raises(mloz.MlozError, match=f"{cause}.*--calendar"):
        temperature_of(data, first_record="initial")
    expected = xr.date_range(first, periods=5, calendar=calendar).strftime("%Y-%m-%d")
    assert labels(temperature_of(data, calendar=calendar, first_record="initial")) == list(expected)


def test_the_grid_file_must_be_the_runs_own():
    cells = as_cells(DATA)
    run = cells.drop_vars(["clon", "clat"]).assign_attrs(uuidOfHGrid="own")
    own = cells[["clon", "clat"]].assign_attrs(uuidOfHGrid="own")
    other = own.assign_coords(clon=own.clon.copy(data=own.clon + 0.1)).assign_attrs(uuidOfHGrid="other")
    with pytest.raises(mloz.MlozError, match="uuidOfHGrid own, but the --grid file has other"):
        temperature_of(run, grid=other)
    np.testing.assert_allclose(temperature_of(run, grid=[other, own]).grid.lon, [0, 120, 240] * 2)
    later = run.isel(time=slice(45, None)).assign_attrs(uuidOfHGrid="other")
    with pytest.raises(mloz.MlozError, match=r"grids differ.*uuidOfHGrid"):
        temperature_of([run.isel(time=slice(45)), later], grid=own.drop_attrs(deep=False))


@pytest.mark.parametrize("name", ["R2B1", "R2B2", "nestB2"])
def test_real_grids_are_meshes(real_data, name):
    path = real_data / f"icon/mountains/grids/{name}.nc"
    grid = Archive(path).field("cell_area").grid
    assert not is_stations(grid)
    assert covers(grid, grid.lon + 1, grid.lat).all()
    np.testing.assert_allclose(grid.area, xr.load_dataset(path).cell_area)


def test_a_real_year_from_a_restart_in_may(real_data):
    folder = real_data / "icon/mountains"
    options = {"grid": folder / "grids/R2B1.nc", "first_record": "mean"}
    field = temperature_of(str(folder / "restart_year/mon_*.nc"), **options)
    assert field.times.describe().startswith("12 months, 2000-05 to 2001-04")


def test_a_real_data_array_with_a_relative_time_axis(real_data, tmp_path):
    stored = xr.load_dataset(real_data / "icon/aes_ta_pfull_zg_daymean.nc", decode_times=False)
    path = saved(numeric_time(stored, 1440.0 * np.arange(3), "minutes since 2001-1-1"), tmp_path / "run.nc")
    temperature = xr.load_dataset(path)["ta"]
    with pytest.raises(mloz.MlozError, match="--stamp"):
        temperature_of(temperature, grid=path)
    field = temperature_of(temperature, grid=path, stamp="end", first_record="initial")
    assert labels(field) == ["2001-01-01", "2001-01-02"]
