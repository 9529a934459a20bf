"""The paper's scheme."""

from functools import partial

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import KFold, TimeSeriesSplit

import mloz
from builders import ALPHAS, oracle, record
from mloz.storage import Status

train = partial(mloz.train, scheme="paper")


def check_point(data, trained, predicted, level, cv=None, rows=None, predictors=slice(7), lag=1):
    """Column 0 against scikit-learn, on the pairs whose temperature rows are given."""
    rows = np.arange(data.sizes["time"] - lag) if rows is None else rows
    x, y = data.ta.values[rows, predictors, 0, 0], data.o3.values[rows + lag, level, 0, 0]
    search, predict = oracle(x, y, cv)
    scores = search.cv_results_["mean_test_score"]
    ours = ALPHAS.index(trained.columns().alpha[0, level])
    assert scores[ours] == pytest.approx(scores.max(), abs=1e-9), "the same alpha, near-ties aside"
    at = predicted.o3.sel(time=data.time.values[rows + lag]).values[:, level, 0, 0]
    np.testing.assert_allclose(at, predict(x), rtol=0, atol=1e-3 * y.std())
    return ALPHAS[ours]


@pytest.mark.parametrize(("cv", "splitter"), [("kfold", KFold(3)), ("timeseries", TimeSeriesSplit(3))])
@pytest.mark.parametrize("lag", [0, 1])
def test_equals_grid_search(cv, splitter, lag, engine):
    data = record(days=403)
    trained = train(data, cv=cv, lag=lag)
    predicted = trained.predict(data, engine=engine)
    for level in (0, 3, 6):
        check_point(data, trained, predicted, level, splitter, lag=lag)


def test_smooth_noise_free_levels_at_the_smallest_alpha(engine):
    data = record(days=3000, lat=[0.0], lon=[0.0], heights=np.linspace(500, 49e3, 76), noise=0)
    trained = train(data)
    predicted = trained.predict(data, engine=engine)
    assert [check_point(data, trained, predicted, level, predictors=slice(76)) for level in (5, 60)] == [0.001] * 2


@settings(max_examples=6)
@given(days=st.integers(20, 300), seed=st.integers(0, 99), noise=st.floats(0.01, 2))
def test_any_length_and_noise(days, seed, noise):
    data = record(days=days, seed=seed, noise=noise, lat=[0.0], lon=[0.0])
    trained = train(data)
    check_point(data, trained, trained.predict(data), 4)


def test_no_pair_spans_a_gap_in_time():
    data = record()
    kept = np.setdiff1d(np.arange(400), [50, 51, 52, 200])
    trained = train(data.isel(time=kept))
    rows = kept[np.isin(kept + 1, kept)]
    assert trained.columns().samples[0, 0] == len(rows) == 393
    check_point(data, trained, trained.predict(data), 2, rows=rows)


def test_missing_ozone_drops_the_sample_for_that_point_only():
    data, random = record(), np.random.default_rng(1)
    gaps = {1: random.random(400) < 0.3, 4: np.arange(400) % 9 < 6, 5: np.arange(400) > 390}
    gaps[2] = gaps[1]
    for level, lost in gaps.items():
        data.o3.values[lost, level, 0, 0] = np.nan
    trained = train(data)
    predicted, fold = trained.predict(data), np.repeat([0, 1, 2], 133)
    for level in range(6):
        rows = np.flatnonzero(~np.isnan(data.o3.values[1:, level, 0, 0]))
        fixed_folds = [(np.flatnonzero(fold[rows] != k), np.flatnonzero(fold[rows] == k)) for k in range(3)]
        check_point(data, trained, predicted, level, fixed_folds, rows)


def test_a_level_below_ground_is_no_predictor(engine):
    data = record()
    data.ta.values[:, 0, 0, 0] = np.nan
    data.ta.values[300:310, 1, 0, 0] = np.nan
    trained = train(data)
    assert trained.columns().predictor_used[:2].tolist() == [[0, 0, 1, 1, 1, 1, 1], [1] * 7]
    check_point(data, trained, trained.predict(data, engine=engine), 3, predictors=slice(2, 7))


def test_a_hole_aloft_costs_one_sample_and_one_prediction(engine):
    data = record()
    data.ta.values[100, :5, 0, 0] = np.nan
    trained = train(data)
    assert trained.columns().predictor_used.all()
    assert trained.columns().samples[:2, 0].tolist() == [398, 399]
    missing = trained.predict(data, engine=engine).o3.isnull()
    assert missing.sum() == missing[100, :7, 0, 0].sum() == 7


def test_thin_points_fall_back_and_unseen_ones_are_missing(engine):
    data = record(days=360)
    data.o3.values[:, 2:4, 0, 0] = np.nan
    data.o3.values[[15, 135], 2, 0, 0] = [2e-6, 6e-6]
    data.o3.values[:, 5, 0, 0] = 3e-6
    data.ta.values[:, 4, 0, 0] = 230
    trained = train(data)
    columns = trained.columns()
    assert columns.status[0, 1:4].tolist() == [Status.REGRESSION, Status.TOO_FEW_SAMPLES, Status.NEVER_OBSERVED]
    assert np.isfinite(columns.coefficient).all()
    np.testing.assert_allclose(
        columns.climatology[0, :, 2] * 1e6, [2, 3, 4, 5, 6, 5.5, 5, 4.5, 4, 3.5, 3, 2.5], rtol=1e-6
    )
    ozone = trained.predict(data, engine=engine).o3.values[:, :, 0, 0]
    assert np.isnan(ozone[:, 3]).all()
    assert ozone[29, 2] == pytest.approx(2e-6 + 1e-6 * 15.5 / 30)
    np.testing.assert_allclose(ozone[:, 5], 3e-6, rtol=1e-6)


def test_climatology_covers_all_levels_and_steps():
    data = record()
    expected = data.o3.astype(float).groupby("time.month").mean().stack(column=("lat", "lon"))
    np.testing.assert_allclose(train(data).columns().climatology, expected.transpose("column", ...), rtol=1e-6)


def test_pooled_runs_share_every_fold_and_never_pair_across():
    control, forced = record(days=301), record(days=241, seed=1)
    forced["ta"] -= 8
    forced["o3"] *= 1.2
    pooled = train(runs=[control, forced], climatology_run=2)
    x = np.concatenate([run.ta.values[:-1, :7, 0, 0] for run in (control, forced)])
    y = np.concatenate([run.o3.values[1:, 3, 0, 0] for run in (control, forced)])
    fold = np.r_[np.repeat([0, 1, 2], 100), np.repeat([0, 1, 2], 80)]
    search, predict = oracle(x, y, [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(3)])
    assert pooled.columns().alpha[0, 3] == search.best_params_["alpha"]
    np.testing.assert_allclose(pooled.predict(forced).o3[:-1, 3, 0, 0], predict(x[300:]), rtol=0, atol=1e-3 * y.std())
    np.testing.assert_array_equal(pooled.columns().climatology, train(forced).columns().climatology)
    with pytest.raises(mloz.MlozError, match="climatology_run"):
        train(runs=[control, forced])


@pytest.mark.parametrize("calendar", ["360_day", "noleap", "standard"])
def test_seasonal_equals_ridge_on_deseasonalised_fields(calendar, engine):
    data = record(days=1100, calendar=calendar)
    data.o3.values[np.arange(1100) % 5 == 0, 4] = np.nan
    predicted = train(data, seasonal=True, alphas=[3]).predict(data, engine=engine).o3.values[:-1, :, 0, 0]
    time = data.time[1:].dt
    phase = (time.dayofyear.values - 0.5) / time.days_in_year.values
    harmonics = np.column_stack([wave(2 * np.pi * k * phase) for k in (1, 2, 3) for wave in (np.cos, np.sin)])
    for level in (3, 4):
        fields = np.column_stack([data.ta.values[:-1, :7, 0, 0], data.o3.values[1:, level, 0, 0]]).astype(float)
        known = ~np.isnan(fields[:, -1])
        design = np.column_stack([harmonics, np.ones(1099), np.arange(1099)])
        cycle = harmonics @ np.linalg.lstsq(design[known], fields[known])[0][:6]
        anomaly = fields - cycle
        expected = oracle(anomaly[known, :-1], anomaly[known, -1], alphas=[3])[1](anomaly[:, :-1]) + cycle[:, -1]
        np.testing.assert_allclose(predicted[:, level], expected, rtol=0, atol=1e-4 * np.nanstd(fields[:, -1]))


def test_harmonics_absorb_neither_a_trend_nor_a_runs_mean():
    runs = [record(days=900), record(days=810, seed=1)]
    plain = train(runs=runs, climatology_run=1, seasonal=True).columns()
    runs[1]["ta"] = runs[1].ta - 15 - xr.DataArray(np.linspace(0, 20, 810), dims="time")
    runs[1].ta.attrs["units"] = "K"
    drifting = train(runs=runs, climatology_run=1, seasonal=True).columns()
    np.testing.assert_allclose(drifting.temperature_harmonics, plain.temperature_harmonics, atol=1e-3)
    assert (drifting.temperature_scale > 1.5 * plain.temperature_scale).all()


@pytest.mark.parametrize(("seasonal", "least_r2", "least_share"), [(False, 0.69, 0.3), (True, 0.78, 0.75)])
def test_real_satellite_ozone(real_data, engine, seasonal, least_r2, least_share):
    path = real_data / "paired/erai_gozcards_monthly.nc"
    predicted = train(path, period="1984:2006", seasonal=seasonal).predict(path, engine=engine)
    region = {"lat": slice(-55, 55), "plev_o3": slice(100.1, 0.99)}
    observed = xr.load_dataset(path).o3.sel(region)
    truth = observed.sel(time=slice("2007", "2012"))
    error = ((predicted.o3 - truth) ** 2).mean("time")
    climatology = observed.sel(time=slice("1984", "2006")).groupby("time.month").mean()
    assert error.size == 156
    assert (1 - error / truth.var("time")).median() >= least_r2
    assert (error < ((truth.groupby("time.month") - climatology) ** 2).mean("time")).mean() >= least_share
