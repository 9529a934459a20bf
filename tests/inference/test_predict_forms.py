"""The shapes of input that `predict` takes, and of output that it gives."""

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from distributed import Client
from hypothesis import given
from hypothesis import strategies as st

import mloz
from builders import HEIGHTS, on_pressure, record, saved
from mloz import MlozError
from mloz.inference import lazy, runner


@pytest.fixture(scope="module")
def data():
    return record(800, lat=(-40.0, 10.0, 50.0))


@pytest.fixture(scope="module")
def trained(data):
    return mloz.train(data)


@pytest.fixture(scope="module")
def whole(trained, data):
    return trained.predict(data).o3


def by_month(field):
    return field.resample(time="MS").mean(keep_attrs=True)


def test_a_set_prints_its_summary_and_predict_takes_its_path(trained, data, whole, tmp_path):
    assert "grid: 9 columns (3 x 3)" in repr(trained)
    trained.save(tmp_path / "c.nc")
    np.testing.assert_array_equal(mloz.predict(tmp_path / "c.nc", data).o3, whole)


@given(*[st.integers(0, 2) | st.lists(st.integers(0, 2), min_size=1, unique=True)] * 2)
def test_any_of_the_columns_give_what_they_give_in_the_whole(trained, data, whole, lat, lon):
    part = {"lat": lat, "lon": lon, "time": slice(3)}
    xr.testing.assert_equal(trained.predict(data.isel(part)).o3, whole.isel(part))


def test_other_places_and_zonal_means_are_no_subset(trained, data):
    for other in (data.isel(lat=[0]).assign_coords(lon=data.lon + 5), data.mean("lon", keep_attrs=True)):
        with pytest.raises(MlozError, match="the grids differ"):
            trained.predict(other)


@pytest.mark.parametrize(("dim", "labels"), [("realization", [3, 7]), ("model", ["a", "bb"])])
def test_an_ensemble_keeps_its_dimension(trained, tmp_path, dim, labels):
    runs = [record(40, lat=(-40.0, 10.0, 50.0), seed=seed).ta for seed in (1, 2)]
    ensemble = xr.concat(runs, xr.DataArray(labels, dims=dim, name=dim))
    ensemble = ensemble.transpose("time", dim, ...)
    for inputs, output in ((ensemble, None), (ensemble.chunk(), None), (saved(ensemble, tmp_path / "ta.nc"), "o3.nc")):
        ozone = trained.predict(inputs, output and tmp_path / output).o3
        assert (ozone.dims[0], ozone[dim].values.tolist()) == (dim, labels)
        for member, run in zip(ozone, runs, strict=True):
            np.testing.assert_array_equal(member, trained.predict(run).o3)


def refuse_to_compute(*graph, **options):
    raise AssertionError("something was computed")


@pytest.mark.parametrize("options", [{}, {"monthly": True, "pressure_levels": [500, 10]}])
def test_dask_input_gives_the_same_ozone_lazily(trained, data, monkeypatch, options):
    monkeypatch.setattr(lazy, "_TASK_VALUES", 1)
    turned = data.ta.isel(lev=slice(None, None, -1)).transpose("lon", "time", "lat", "lev")
    pieces = [turned.isel(time=slice(500)).chunk(time=70, lev=3), data.ta.isel(time=slice(500, None))]
    with dask.config.set(scheduler=refuse_to_compute):
        result = trained.predict(pieces, **options)
    assert result.o3.data.numblocks == (3, 1, 3, 1)
    xr.testing.assert_identical(result.compute(), trained.predict(turned, **options))


def test_a_lazy_prediction_runs_on_a_cluster_and_still_checks_the_climate(trained, data, whole, tmp_path):
    trained.save(tmp_path / "c.nc")
    temperature = xr.open_dataset(saved(data, tmp_path / "ta.nc"), chunks={"time": 100}).ta
    with Client(n_workers=1, threads_per_worker=2, dashboard_address=None, host="127.0.0.1"):
        np.testing.assert_array_equal(mloz.predict(tmp_path / "c.nc", temperature).o3, whole)
        too_warm = trained.predict((temperature + 30).assign_attrs(units="K"))
        with pytest.raises(MlozError, match="outside the climate"):
            too_warm.compute()


def test_monthly_means_are_those_of_the_days_in_nearly_full_months(trained, data, whole, monkeypatch):
    monkeypatch.setattr(runner, "_BLOCK_VALUES", 1)
    gappy = data.copy(deep=True)
    gappy.ta.values[40, 2, 0, 0] = gappy.ta.values[65:75, 2, 0, 0] = np.nan
    expected = by_month(trained.predict(gappy).o3)[:-1]  # the last month has only 21 days
    expected[2, :7, 0, 0] = np.nan
    result = trained.predict(gappy, monthly=True)
    np.testing.assert_allclose(result.o3, expected, rtol=1e-6)
    assert [str(date)[:10] for date in result.time_bnds.values[1]] == ["2000-02-01", "2000-03-01"]
    with pytest.raises(MlozError, match="80% of a month's days"):
        trained.predict(data.isel(time=slice(10)), monthly=True)


def test_a_forcing_file_is_linear_in_log_pressure_and_has_no_holes(data, cli, tmp_path):
    source = on_pressure(data)
    trained, wanted = mloz.train(source, tmp_path / "c.nc"), np.array([1000, 300, 10, 0.5])
    arguments = (tmp_path / "c.nc", saved(source, tmp_path / "ta.nc"), "-o", tmp_path / "o3.nc")
    cli("predict", *arguments, "--monthly", "--pressure-levels", "10,1000,50Pa,300")
    result, means = xr.load_dataset(tmp_path / "o3.nc").o3, by_month(trained.predict(source).o3)[:-1]
    expected = np.apply_along_axis(lambda o3: np.interp(-np.log(wanted), -np.log(source.lev), o3), 1, means)
    np.testing.assert_allclose(result, expected, rtol=1e-5)
    assert (result.plev.values.tolist(), result.plev.units) == ((100 * wanted).tolist(), "Pa")
    for levels, reason in (([10, 0.1], "has 0.1 hPa, but there is ozone only from"), ("10km", "takes"), ([], "takes")):
        with pytest.raises(MlozError, match=reason):
            trained.predict(source, pressure_levels=levels)


def test_heights_become_pressures_by_hydrostatic_balance(trained, data):
    isothermal = xr.full_like(data.ta[:2], 240.0)
    scale_height = 287.04 * 240 / 9.80665
    wanted = 1013.25 * np.exp(-HEIGHTS / scale_height)
    result = trained.predict(isothermal, pressure_levels=wanted)
    np.testing.assert_allclose(result.o3, trained.predict(isothermal).o3, rtol=1e-4)


def test_monthly_and_daily_sets_take_each_others_temperature():
    daily = mloz.synth(years=12, latitudes=4, longitudes=1)
    monthly = by_month(daily[["ta", "o3"]])
    from_days, from_months = (mloz.train(each, period="2000:2009") for each in (daily, monthly))

    def error(coefficients, truth):
        ozone = coefficients.predict(truth.ta, period="2010:").o3
        return float(np.sqrt(((ozone - truth.o3)[:, 45:76] ** 2).mean()))

    assert error(from_months, daily) < 1.2 * error(from_days, daily)
    assert error(from_days, monthly) < 1.5 * error(from_months, monthly)
    assert str(from_months.predict(daily.ta[:2]).time.values[0])[:10] == "2000-01-02"
    with pytest.raises(MlozError, match="trained on days"):
        mloz.train(daily, scheme="paper").predict(monthly)


def test_a_forcing_table_moves_the_ozone_as_it_did_in_training(tmp_path):
    months = pd.period_range("2000-01", periods=72, freq="M").astype(str)
    chlorine = np.sin(np.arange(72) / 5)
    data = record(72 * 30, noise=0.05)
    data["o3"] = data.o3 * (1 - 0.1 * np.repeat(chlorine, 30)[:, None, None, None])
    data.o3.attrs["units"] = "mol mol-1"
    trained = mloz.train(data, forcing=pd.DataFrame({"date": months, "chlorine": chlorine}))

    def mean_ozone(value, **options):
        pd.DataFrame({"date": months, "chlorine": value}).to_csv(tmp_path / "f.csv", index=False)
        return float(trained.predict(data, forcing=tmp_path / "f.csv", period="2001:2001", **options).o3.mean())

    assert mean_ozone(1.0) / mean_ozone(0.0) == pytest.approx(0.9, abs=0.01)
    with pytest.raises(MlozError, match="outside the trained range"):
        mean_ozone(2.0)
    assert mean_ozone(2.0, extrapolate=True) < mean_ozone(1.0)
    with pytest.raises(MlozError, match="also an input"):
        mean_ozone(1.0, output=tmp_path / "f.csv", overwrite=True)


@pytest.mark.parametrize("chosen", [{"time": 5}, {"time": 5, "lat": 1}, {"time": [5]}, {"lat": 1, "lon": 0}])
def test_a_lazy_selection_of_one_date_or_place(data, trained, chosen):
    lazy = trained.predict(data.ta.chunk(time=12).isel(chosen), extrapolate=True)
    assert lazy.o3.chunks is not None
    xr.testing.assert_equal(lazy.compute(), trained.predict(data.ta.isel(chosen), extrapolate=True))
