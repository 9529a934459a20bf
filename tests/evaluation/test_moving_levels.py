"""Runs on levels that move, against the same atmosphere on levels that do not."""

import numpy as np
import pytest

import mloz
from moving_builders import FORMS, fixed_run, host_set, moving_run

pytestmark = pytest.mark.filterwarnings("ignore:.*(standard deviations|noise)")
FINE = 1e5 * np.exp(-np.linspace(0.6, 7.6, 60))  # above the mountains, and below the model's top


@pytest.mark.parametrize("form", FORMS)
def test_a_season_does_not_differ_from_its_own_year(form):
    run, _ = moving_run(form)
    for pair in ((run.isel(time=slice(1, 4)), run), (run, run.isel(time=slice(7, 10)))):
        metrics = mloz.score_runs(*pair)
        assert np.abs(metrics.largest_bias).max() < 1e-3
        np.testing.assert_allclose(metrics.column, metrics.reference_column, rtol=1e-5)


@pytest.mark.parametrize("form", FORMS)
def test_a_run_equals_the_same_atmosphere_on_fixed_levels(form):
    run, reference = moving_run(form, 60, "day")[0], fixed_run(form, FINE, 60, "day")
    metrics = mloz.score_runs(run, reference, points=["70,0,40km" if form == "heights" else "70,0,3hPa"])
    # Straight lines between the model's levels miss the curved profile by up to 3%, and by 0.4% at its peak.
    assert np.abs(metrics.largest_bias).max() < 3
    np.testing.assert_allclose(metrics.series, metrics.reference_series, rtol=4e-3)
    np.testing.assert_allclose(metrics.zonal_std_ratio, 1, atol=0.05)


@pytest.mark.parametrize("form", FORMS)
def test_moving_levels_are_not_taken_for_a_response(form):
    control = moving_run(form, 4)[0]
    fixed = fixed_run(form, FINE, 4)
    metrics = mloz.score_runs(control, fixed, forced=fixed, forced_against=fixed)
    assert np.abs(metrics.temperature_response).max() < 0.2
    assert np.abs(metrics.ozone_response).max() < 0.04


@pytest.mark.parametrize("form", FORMS)
def test_a_set_scores_alike_on_moving_and_on_fixed_levels(form):
    coefficients = host_set(form)
    moving = mloz.score(coefficients, moving_run(form, 24, seed=1)[0])
    pressures = 1e5 * np.exp(-np.linspace(0.02, 8.2, 42))
    fixed = mloz.score(coefficients, fixed_run(form, pressures, 24, seed=1))
    upper = moving.layer.values[3]
    for name in ("rmse", "climatology_rmse", "persistence_rmse"):
        np.testing.assert_allclose(moving[name].sel(layer=upper), fixed[name].sel(layer=upper), rtol=0.15)
    np.testing.assert_allclose(moving.inputs_outside_range[:, 3:], fixed.inputs_outside_range[:, 3:], atol=0.02)


def test_zeros_in_the_stratosphere_are_no_bias():
    reference = fixed_run("field", FINE, 24)
    run = reference.copy(deep=True)
    run.o3.values[4:7, 10:, 0] = run.o3.values[16:19, 10:, 0] = 0  # the polar night
    for pair in ((run, reference), (reference, run)):
        assert np.abs(mloz.score_runs(*pair).largest_bias).max() < 1e-3


def test_icons_summer_does_not_differ_from_its_year(real_data):
    folder = real_data / "icon" / "mountains"
    files = sorted((folder / "restart_year").glob("*.nc"))
    grid = folder / "grids" / "R2B1.nc"
    metrics = mloz.score_runs(files, files, run_period="2000-06:2000-08", grid=grid, first_record="mean")
    assert np.abs(metrics.largest_bias).max() < 1e-3
