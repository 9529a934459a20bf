"""A host stops when its climate has left the set's, and only then. `predict` follows the same rule."""

from dataclasses import replace
from datetime import timedelta

import cftime
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

import made_up
import mloz
from builders import monthly_means
from mloz.geometry.grid import Grid
from mloz.storage import Header

START = cftime.datetime(2000, 1, 1, calendar="360_day")
HEIGHTS = made_up.heights(20)
PREDICTORS = HEIGHTS[HEIGHTS <= 50e3]
SMALL = {"latitudes": 4, "longitudes": 1}


def plain_set(lat=(10.0,), years=(-1.0, 2.0), deviation=1.0, heights=HEIGHTS, **arrays):
    """A set with no annual cycle, whose mean temperature is `made_up`'s."""
    grid = Grid.regular(np.array(lat), np.zeros(1))
    data = made_up.random_columns(grid, np.arange(len(grid)), heights)
    mean = np.tile(made_up.mean_temperature(heights[heights <= 50e3]), (len(grid), 1))
    if years:
        arrays |= {"coldest_year": np.full(len(grid), years[0]), "warmest_year": np.full(len(grid), years[1])}
    data = replace(data, temperature_mean=mean, temperature_scale=np.full(mean.shape, deviation), **arrays)
    return mloz.Coefficients.from_columns(Header("day", 1, {}), data)


def host_of(coefficients, engine=None, **options):
    levels = coefficients.ozone_levels.positions.T
    return mloz.stepper(coefficients, mloz.Host(levels, "height", "360_day", "mol/mol", **options), engine)


def stop_day(host, temperatures, first=0):
    """The index of the day whose temperature stops the host, or None."""
    for day, temperature in enumerate(temperatures, first):
        try:
            host.step(START + timedelta(day + 1), 86400, temperature)
        except mloz.MlozError as error:
            assert "outside the climate" in str(error)
            return day
    return None


def departing(anomalies, heights=HEIGHTS):
    """(day, level, column) from each day's anomaly in every level, (day,) or (day, column)."""
    anomalies = np.asarray(anomalies, float).reshape(len(anomalies), 1, -1)
    return made_up.mean_temperature(heights)[:, None] + anomalies


def days_of(run):
    return run.ta.values[..., 0]


@given(seed=st.integers(0, 999), bias=st.floats(-8, 8))
def test_the_stop_is_where_scipys_running_mean_passes_the_limit(seed, bias):
    anomalies = bias + 3 * np.random.default_rng(seed).normal(size=300)
    # The years run from -1 to 2 K. The limits lie 3 K beyond them, and a day counts up to 3 K beyond those.
    running = lfilter([1 / 150], [1, 1 / 150 - 1], anomalies.clip(-7, 8))
    outside = np.flatnonzero((running < -4) | (running > 5))
    assert stop_day(host_of(plain_set()), departing(anomalies)) == (outside[0] if len(outside) else None)


@pytest.mark.parametrize(
    ("options", "limit"),
    [
        ({}, 5),
        ({"lat": (45.0,)}, 12),
        ({"lat": (-75.0,)}, 32),
        ({"heights": np.linspace(1e3, 30e3, 9)}, 8),
        ({"deviation": 3.5}, 6.5),
        ({"years": None}, 3),
        ({"years": None, "deviation": 4.0}, 9),
    ],
    ids=["tropics", "mid-latitudes", "pole", "low top", "much weather", "older format", "older and pooled"],
)
def test_the_limits(engine, options, limit):
    heights = options.get("heights", HEIGHTS)
    host = host_of(plain_set(**options), engine)
    # A day's anomaly counts up to 3 K beyond the limit, so the running mean gets there in a known time.
    expected = int(np.log(3 / (limit + 3)) / np.log(1 - 1 / 150))
    assert stop_day(host, departing(np.full(400, 50), heights)) == expected


def test_only_the_upper_stratosphere_is_watched(engine):
    elsewhere = 20 * ((HEIGHTS < 32e3) | (HEIGHTS > 50e3))[:, None]
    assert stop_day(host_of(plain_set(), engine), departing(np.zeros(200)) + elsewhere) is None


def test_the_message_names_the_remedies_and_extrapolate_runs_on(engine):
    cold, host = departing(np.full(200, -9)), host_of(plain_set(), engine)
    day = stop_day(host, cold)
    with pytest.raises(mloz.MlozError, match=r"column 1 .* over 4\.0 K colder.*`mloz transfer`; extrapolate=True"):
        host.step(START + timedelta(day + 2), 86400, cold[0])
    assert stop_day(host_of(plain_set(), engine, mode="passive"), cold) == day
    assert stop_day(host_of(plain_set(), engine, mode="climatology"), cold) is None
    assert stop_day(host_of(plain_set(), engine, extrapolate=True), cold) is None


@pytest.mark.parametrize("branch", [False, True])
def test_restarts_and_ranks_change_neither_the_stop_nor_a_bit(engine, branch):
    coefficients = plain_set(lat=(-20.0, 0.0, 20.0))
    temperatures = departing(np.random.default_rng(0).normal([0, -7, 2], 2, (300, 3)))
    whole = host_of(coefficients, engine)
    day = stop_day(whole, temperatures)
    assert day > 100

    host, state = mloz.Host(HEIGHTS[:, None], "height", "360_day", "mol/mol", columns=[1]), None
    for first in range(0, day + 1, 30):
        job = mloz.stepper(coefficients, host, engine)
        if state:
            job.set_restart(*state, branch=branch)
        stopped, state = stop_day(job, temperatures[first : first + 30, :, [1]], first), job.get_restart()
    assert stopped == day
    assert len(state.columns) == 6
    np.testing.assert_array_equal(state.columns[:, 0], whole.get_restart().columns[:, 1])


def test_a_branch_to_another_set_starts_the_running_mean_afresh(engine):
    before, after = host_of(plain_set(), engine), host_of(plain_set(years=(-1.0, 1.0)), engine)
    stop_day(before, departing(np.full(100, 6)))
    after.set_restart(*before.get_restart(), branch=True)
    assert before.report().room < 2.5
    assert after.report().room == 4


def test_the_report_covers_the_calendar_month(engine):
    ozone = plain_set().columns().ozone_mean[0]
    never_free = {"ozone_lowest": np.tile(9 * ozone, (2, 1)), "ozone_highest": np.tile(9 * ozone, (2, 1))}
    never_free["ozone_lowest"][:, 3:] = 0
    host = host_of(plain_set(lat=(10.0, 50.0), **never_free), engine)
    stop_day(host, departing(np.repeat([[3, 0], [-1, 0]], 30, axis=0)))
    report = host.report()
    assert (report.predicted, report.clipped, report.tropical_days) == (60 * len(PREDICTORS), 60 * 3, 30)
    assert report.tropical_anomaly == pytest.approx(-30)
    running = lfilter([1 / 150], [1, 1 / 150 - 1], np.repeat([3, -1], 30))[-1]
    assert report.room == pytest.approx(running + 4, abs=1e-3)


@pytest.fixture(scope="module")
def runs():
    return {co2: mloz.synth(years=4, co2=co2, **SMALL) for co2 in (1, 2, 4)}


@pytest.fixture(scope="module")
def fifty_years():
    return days_of(mloz.synth(years=50, seed=1, **SMALL))


def as_format_2(coefficients):
    return mloz.Coefficients(coefficients.dataset.drop_vars(["coldest_year", "warmest_year"]))


@pytest.mark.parametrize("kind", ["daily", "monthly", "paper", "format 2"])
def test_a_control_set_stops_under_twice_the_co2_and_never_in_its_own_climate(runs, fifty_years, kind):
    data = monthly_means(runs[1]) if kind == "monthly" else runs[1]
    trained = mloz.train(data, scheme="paper" if kind == "paper" else "stable")
    trained = as_format_2(trained) if kind == "format 2" else trained
    assert stop_day(host_of(trained, allow_unsafe=True), fifty_years) is None
    day = stop_day(host_of(trained, allow_unsafe=True), days_of(runs[2]))
    assert 60 < day < 360
    with pytest.raises(mloz.MlozError, match=f"on {(START + timedelta(day)).strftime('%Y-%m-%d')} at"):
        trained.predict(runs[2].ta)


@pytest.mark.parametrize("keeps_years", [True, False])
def test_a_pooled_set_spans_an_abrupt_change(runs, keeps_years):
    pooled = mloz.train(runs=[runs[1], runs[4]], climatology_run=1)
    pooled = pooled if keeps_years else as_format_2(pooled)
    assert stop_day(host_of(pooled), np.concatenate([days_of(runs[co2]) for co2 in (1, 4, 2, 1)])) is None


def test_a_short_run_among_long_ones_still_counts(runs):
    pooled = mloz.train(runs=[*[runs[1]] * 4, runs[4].isel(time=slice(360))], climatology_run=1)
    assert stop_day(host_of(pooled), days_of(runs[4])) is None
    assert stop_day(host_of(pooled), days_of(runs[4]) - 7) < 360


@pytest.mark.parametrize(("co2", "start"), [(1, 80), (1, -60), (4, 13)], ids=["hot", "cold", "still cooling"])
def test_a_start_far_from_the_climate_passes(runs, co2, start):
    """The upper stratosphere relaxes in one to two weeks."""
    left = start * np.exp(-np.arange(4 * 360) / 15)[:, None, None]
    assert stop_day(host_of(mloz.train(runs[co2])), days_of(runs[co2]) + left) is None


def test_the_years_are_those_of_the_training_data(runs):
    pooled = mloz.train(runs=[runs[1], runs[4]], climatology_run=1).columns()
    heights = runs[1].altitude.values[..., 0] if runs[1].altitude.ndim > 1 else runs[1].lev.values[:, None]
    layer = np.concatenate([days_of(runs[co2])[1:] for co2 in (1, 4)]).mean(
        axis=1, where=(heights >= 32e3) & (heights <= 50e3)
    )
    years = np.concatenate([np.arange(1, 1440) // 360, 4 + np.arange(1, 1440) // 360])
    anomalies = np.array([layer[years == year].mean(axis=0) for year in range(8)]) - layer.mean(axis=0)
    np.testing.assert_allclose(pooled.coldest_year, anomalies.min(axis=0), atol=0.02)
    np.testing.assert_allclose(pooled.warmest_year, anomalies.max(axis=0), atol=0.02)
