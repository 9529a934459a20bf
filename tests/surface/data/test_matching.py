"""Which places, times and columns make samples."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import mloz
from mloz import surface
from mloz.surface.model.splits import split_samples
from surface_builders import MONTHS, field, matched

HOURS = pd.date_range("2017-12-30", "2018-03-02 23:00", freq="h")


def test_stations_in_netcdf_stand_for_their_own_places():
    for lat, lon in ([48.0, 50, 51, 45, 53], [2.0, 8, -1, 9, 13]), ([40.0, 40, 60, 60], [0.0, 30, 0, 30]):
        places = {"lat": ("station", lat), "lon": ("station", lon)}
        observed = np.full((len(lat), len(HOURS)), 30.0)
        observed[:, ::10], observed[:, 5::20] = np.nan, -999
        stations = xr.Dataset({"obs": (("station", "time"), observed, {"units": "ppb"})}, {"time": HOURS, **places})
        samples = matched([field(), stations]).samples
        assert samples.lat.tolist() == 2 * lat
        np.testing.assert_allclose(samples.reference, 30)


@pytest.mark.parametrize("curvilinear", [False, True])
def test_stations_outside_a_regional_model_are_left_out(curvilinear):
    model = field(lat=range(40, 60, 2), lon=range(0, 20, 2))
    if curvilinear:
        lat, lon = xr.broadcast(model.lat, model.lon)
        places = {"lat": (("y", "x"), (lat + lon / 20).values), "lon": (("y", "x"), (lon + lat / 50).values)}
        model = xr.Dataset({"o3": (("time", "y", "x"), model.o3.values, {"units": "ppb"})}, {"time": MONTHS, **places})
    rows = [
        {"lat": lat, "lon": lon, "date": m, "obs (ppb)": 30}
        for lat, lon in [(50, 9), (50, 30), (-30, 9)]
        for m in MONTHS
    ]
    found = matched([model, pd.DataFrame(rows)])
    assert found.samples.lon.tolist() == [9, 9]
    assert "Left out 2 of 3 stations" in found.notes[1]


def test_a_finer_reference_is_averaged_over_each_cell():
    lat, lon = np.arange(-87.5, 90, 5), np.arange(2.5, 360, 5)
    fine = field(np.random.default_rng(0).uniform(20, 50, (2, 36, 72)), name="obs", lat=lat, lon=lon)
    coarse = fine.obs.coarsen(lat=4, lon=6).mean()
    samples = matched([field(lat=coarse.lat, lon=coarse.lon), fine]).samples
    np.testing.assert_allclose(samples.reference, coarse.values.ravel(), rtol=1e-5)


def test_numbered_levels_give_the_lowest():
    levels = xr.concat([field(90.0 - k, name="obs") for k in (58, 59, 60)], "level")
    for positive, lowest in (("down", 30), ("up", 32)):
        numbered = levels.assign_coords(level=("level", [58, 59, 60], {"positive": positive}))
        np.testing.assert_allclose(matched([field(), numbered]).samples.reference, lowest)


def test_falling_sigma_that_is_marked_upward_needs_its_pressures():
    """GEOS-Chem writes its levels so. Models disagree on what `positive` means, so it could give the top level."""
    levels = xr.concat([field(30.0 + k, name="obs") for k in range(3)], "lev")
    sigma = levels.assign_coords(lev=("lev", [0.99, 0.97, 0.96], {"positive": "up", "units": "level"}))
    with pytest.raises(mloz.MlozError, match="--level-field"):
        matched([field(), sigma])
    pressure = (1000 * sigma.lev * xr.ones_like(sigma.obs)).transpose(*sigma.obs.dims).assign_attrs(units="hPa")
    samples = matched([field(), sigma.assign(p=pressure)], reference_level_field="p").samples
    assert (samples.reference == 30).all()


def test_a_gridded_month_with_few_days_is_a_gap():
    days = pd.date_range("2018-01-01", "2018-02-05")
    assert set(matched([field(times=days), field(30, name="obs")]).samples.month) == {12 * 2018}


def test_the_models_unit_may_be_stated():
    observed = field(30, name="obs")
    for model, units in ((field(4e-8, "mol mol-1 dry"), None), (field(0.04, "odd"), "ppm")):
        np.testing.assert_allclose(matched([model, observed], model_units=units).samples.ozone, 40, rtol=1e-6)


def mda8(values, hours_ahead):
    """Monthly means of the daily maxima, by pandas."""
    local = pd.Series(values, HOURS + pd.Timedelta(hours=hours_ahead))
    windows = local[::-1].rolling(8, min_periods=6).mean()[::-1]
    days = windows[windows.index.hour >= 7].resample("D")
    return days.max().where(days.count() >= 13)["2018-01":"2018-02"].resample("MS").mean()


@pytest.mark.parametrize(("lon", "hours_ahead"), [(0, 0), (120, 8), (270, -6)])
def test_daily_maxima_follow_local_time_in_models_and_tables(lon, hours_ahead):
    random = np.random.default_rng(lon)
    modelled, observed = random.uniform(10, 70, (2, len(HOURS)))
    observed[random.random(len(HOURS)) < 0.1] = np.nan
    model = field(modelled[:, None, None], times=HOURS)
    for dates in ({"utc": HOURS}, {"date": HOURS + pd.Timedelta(hours=hours_ahead)}):
        table = pd.DataFrame({"lat": 40, "lon": lon, **dates, "obs (ppb)": observed})
        samples = matched([model, table], measure="mda8").samples
        np.testing.assert_allclose(samples.ozone, mda8(modelled, hours_ahead), rtol=1e-5)
        np.testing.assert_allclose(samples.reference, mda8(observed, hours_ahead), rtol=1e-5)


def test_a_bias_of_daily_maxima_is_applied_to_daily_maxima(tmp_path):
    modelled = np.random.default_rng(0).uniform(10, 70, len(HOURS))
    model = field(modelled[:, None, None], times=HOURS)
    surface.train([model, field(45, name="mda8")], tmp_path / "m.nc", model="o3", reference="mda8", widths=[4])
    data = surface.correct(tmp_path / "m.nc", model).data.sel(lat=0, lon=0, time=slice("2018-01", "2018-02"))
    np.testing.assert_allclose(data.ozone_bias + data.ozone_corrected, mda8(modelled, 0), rtol=1e-5)
    with pytest.raises(mloz.MlozError, match="must be hourly"):
        surface.correct(tmp_path / "m.nc", field())


def paired(count=300):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"o3": random.uniform(30, 60, count), "heat": random.normal(15, 8, count)}).round(1)
    return rows.assign(obs=(rows.o3 - 0.8 * rows.heat + 8 + random.normal(0, 0.3, count)).round(1).abs())


def test_repeated_rows_count_once():
    thrice = pd.concat([paired()] * 3, ignore_index=True)
    for table in (thrice, thrice.assign(row=np.arange(900)), thrice.assign(id=np.arange(900))):
        found = matched(table)
        np.testing.assert_array_equal(found.samples.values, matched(paired()).samples.values)
        assert "Dropped 600 repeated rows" in found.notes


GIVE_AWAYS = {
    "in another unit": lambda rows: 1.96 * rows.obs,
    "an index": lambda rows: (rows.obs**1.5 / 10).round(),
    "a noisy copy": lambda rows: rows.obs + np.random.default_rng(1).normal(0, 1, len(rows)),
    "the difference": lambda rows: (rows.obs - rows.o3).round(1),
    "the ratio": lambda rows: (rows.o3 / rows.obs).round(3),
    "a threshold": lambda rows: np.where(rows.obs > 50, "high", "low"),
}


@pytest.mark.parametrize("kind", GIVE_AWAYS)
def test_a_column_that_gives_the_reference_away_is_no_default(kind):
    """`heat` explains nearly all of the bias, and must stay."""
    table = paired().assign(extra=GIVE_AWAYS[kind], obs_max=np.random.default_rng(2).random(300))
    found = matched(table)
    assert [each.name for each in found.predictors] == ["heat", "o3"]
    assert "Left out extra, obs_max" in found.notes[1]
    assert len(matched(table, predictors=["extra", "o3"]).predictors) == 2


def test_a_predictors_no_data_code_is_a_gap_but_a_pressure_of_999_is_not():
    table = paired().assign(pressure=np.resize([999.9, 1013, 990], 300))
    table.loc[:4, "heat"] = [9999, 999.9, -99, -99.9, 99]
    assert "Samples: 295" in matched(table).notes[0]


def test_a_short_record_holds_out_whole_months():
    samples = matched(paired().assign(date=pd.date_range("2018-01-01", periods=300))).samples
    parts = [set(samples.month[rows]) for rows in split_samples(samples, None, 0)[:3]]
    assert [len(part) for part in parts] == [8, 1, 1]


@pytest.mark.parametrize("measure", [None, "mda8"])
def test_a_maximum_of_one_hour_is_not_compared_with_one_of_eight(measure):
    inputs = [field(50, name="sfo3max"), field(45, name="max_8h")]
    with pytest.raises(mloz.MlozError, match=r"sfo3max .*1-hour means.*--measure mean"):
        matched(inputs, model="sfo3max", reference="max_8h", measure=measure)
    with pytest.raises(mloz.MlozError, match=r"sfo3max .*1-hour means.*--measure mean"):
        matched(inputs, model="max_8h", reference="sfo3max", measure=measure)
    samples = matched(inputs, model="sfo3max", reference="max_8h", measure="mean").samples
    np.testing.assert_allclose(samples.ozone - samples.reference, 5)


def test_a_monthly_reference_is_taken_for_maxima_only_when_told_so():
    inputs = [field(50, name="mda8"), field(45, name="obs")]
    with pytest.raises(mloz.MlozError, match="--measure mda8 says that it holds them"):
        matched(inputs, model="mda8")
    assert matched(inputs, model="mda8", measure="mda8").measure == "mda8"


def test_none_is_a_category_but_no_number():
    table = paired().assign(rain=np.resize(["None", "None", "Light", "NA"], 300)).astype({"heat": object})
    table.loc[0, "heat"] = "None"
    found = matched(table)
    assert {each.name: each.categories for each in found.predictors}["rain"] == ("light", "na", "none")
    assert "Samples: 299" in found.notes[0]


def test_a_column_long_of_longwave_flux_is_a_predictor():
    flux = np.random.default_rng(3).uniform(250, 350, 300).round()
    for places, lon in [({}, None), ({"lat": 45.0, "lon": 5.0}, np.full(300, 5.0))]:
        found = matched(paired().assign(long=flux, **places))
        np.testing.assert_array_equal(found.samples.lon, lon)
        np.testing.assert_array_equal(
            found.samples.values[[each.name for each in found.predictors].index("long")], flux
        )
