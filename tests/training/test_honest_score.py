"""`cv_r2` scores anomalies on folds that neither the slopes nor the annual cycle have seen."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, TimeSeriesSplit

import mloz
from builders import ALPHAS, monthly_means, record


def annual_cycle(fields, rows, harmonics, smoothed=True):
    """The mean and harmonics of daily fields (time, field), fitted on `rows` as docs/method.md says."""
    days, cycles = np.arange(len(fields)) + 1.5, np.arange(1, harmonics + 1).repeat(2)
    waves = np.cos(2 * np.pi * days[:, None] / 360 * cycles - np.pi / 2 * (np.arange(2 * harmonics) % 2))
    design = np.column_stack([waves, np.ones(len(days)), *([days] if len(days) >= 719 else [])])
    epsilon = smoothed * (1e-4 + 1e-2 * (waves[rows].mean(axis=0) ** 2).sum())
    penalty = np.eye(2 * harmonics, design.shape[1]) * np.sqrt(epsilon * len(rows)) * cycles[:, None]
    wanted = np.vstack([fields[rows], np.zeros((2 * harmonics, fields.shape[1]))])
    cycle = waves @ np.linalg.lstsq(np.vstack([design[rows], penalty]), wanted)[0][: 2 * harmonics]
    return cycle + (fields - cycle)[rows].mean(axis=0)


def held_out_score(data, level, alpha, scheme, seasonal, splitter):
    fields = np.column_stack([data.ta.values[:-1, :7, 0, 0], 1e6 * data.o3.values[1:, level, 0, 0]]).astype(float)
    known = np.flatnonzero(~np.isnan(fields[:, -1]))
    model = {"harmonics": seasonal * (6 if scheme == "stable" else 3), "smoothed": scheme == "stable"}
    scale = (fields - annual_cycle(fields, known, **model))[known].std(axis=0)
    error = climatology_error = 0
    for train, test in splitter.split(fields):
        train, test = np.intersect1d(train, known), np.intersect1d(test, known)
        anomaly = (fields - annual_cycle(fields, train, **model)) / scale
        noise_rows = np.diag((scheme == "stable") * 0.2 * np.sqrt(len(train)) / scale[:-1])
        ridge = Ridge(alpha, fit_intercept=False)
        ridge.fit(np.vstack([anomaly[train, :-1], noise_rows]), np.r_[anomaly[train, -1], np.zeros(7)])
        error += ((ridge.predict(anomaly[test, :-1]) - anomaly[test, -1]) ** 2).sum()
        if not seasonal:
            anomaly = (fields - annual_cycle(fields, train if len(fields) >= 719 else known, 6)) / scale
        climatology_error += (anomaly[test, -1] ** 2).sum()
    return 1 - error / climatology_error


@pytest.mark.parametrize("scheme", ["stable", "paper"])
@pytest.mark.parametrize(
    ("days", "seasonal", "cv"),
    [(400, False, "kfold"), (1100, False, "kfold"), (1100, True, "kfold"), (3400, True, "timeseries")],
)
def test_the_score_equals_scikit_learns_with_the_cycle_fitted_in_each_fold(scheme, days, seasonal, cv):
    data = record(days=days, lat=[0.0], lon=[0.0])
    data.o3.values[:] *= np.linspace(1, 1.05, days)[:, None, None, None]
    data.o3.values[::7, 4] = np.nan
    columns = mloz.train(data, scheme=scheme, seasonal=seasonal, cv=cv).columns()
    splitter = KFold(3) if cv == "kfold" else TimeSeriesSplit(3)
    for level in (2, 4):
        expected = held_out_score(data, level, columns.alpha[0, level], scheme, seasonal, splitter)
        assert columns.cv_r2[0, level] == pytest.approx(expected, abs=1e-4)


def test_a_short_record_takes_the_alpha_with_the_best_held_out_score():
    data = record(days=800, lat=[0.0], lon=[0.0], noise=1)
    best = max(held_out_score(data, 3, alpha, "stable", True, KFold(3)) for alpha in ALPHAS)
    assert mloz.train(data).columns().cv_r2[0, 3] == pytest.approx(best, abs=1e-5)


@settings(max_examples=12)
@given(years=st.integers(2, 12), seed=st.integers(0, 99), scheme=st.sampled_from(["stable", "paper"]))
def test_a_shared_annual_cycle_and_unrelated_noise_score_nothing(years, seed, scheme):
    data, random = monthly_means(record(days=360 * years, seed=seed)), np.random.default_rng(seed)
    season = np.cos(2 * np.pi * (np.arange(12 * years) + 0.5) / 12)[:, None, None, None]
    data.o3.values[:] = 4e-6 * (1 + 0.2 * season + 0.02 * random.normal(size=data.o3.shape))
    # Below the stratosphere, where such ozone is not refused as prescribed.
    assert np.median(mloz.train(data, scheme=scheme, top="15km").columns().cv_r2) < 0.08


def test_the_summary_calls_only_the_new_score_one_of_anomalies():
    assert "cross-validated anomaly R2, 16-32 km" in repr(mloz.train(record()))
    older = repr(mloz.load(Path(__file__).parents[1] / "fixtures/version2/forced.nc"))
    assert "R2 with the annual cycle" in older
    assert "cross-validated" not in older
