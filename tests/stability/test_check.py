"""`mloz check`, against coupled runs and against the radiation itself."""

from dataclasses import replace

import numpy as np
import pytest

import mloz
from builders import on_pressure, record
from mloz.stability import loop
from mloz.stability.mean_state import MONTHS, mean_state
from mloz.stability.radiation import CONVECTION_RATE, ClearSky
from mloz.storage import Status
from mloz.testbed.atmosphere.rrtmg import Rrtmg
from mloz.testbed.atmosphere.simulation import days_of, simulate, unchanged
from mloz.testbed.atmosphere.world import World
from mloz.testbed.experiments.schemes import Mloz


@pytest.fixture(scope="module")
def tropical():
    return mloz.train(mloz.synth(years=6, latitudes=1, longitudes=1), seasonal=True, alphas=[100])


@pytest.fixture(scope="module")
def verdict(tropical):
    return mloz.check(tropical)


def changed(coefficients, columns=None, **arrays):
    columns = coefficients.columns() if columns is None else columns
    return mloz.Coefficients.from_columns(coefficients.header, replace(columns, **arrays))


def amplified(coefficients, factor):
    """With no bounds, which would stop a runaway short."""
    scale = coefficients.array("ozone_scale") * factor
    return changed(coefficients, ozone_scale=scale, ozone_lowest=None, ozone_highest=None)


def largest_departure(coefficients):
    """K: how far three coupled years without weather take the temperature from its climate."""
    world = World(1, 1)
    days = days_of(world.calendar, 2000, 1)
    run = simulate(world, days, Rrtmg(world), Mloz(world, coefficients), unchanged, seed=None)
    return np.abs(np.mean([temperature for temperature, _ in run], axis=0) - world.mean_temperature).max()


def test_the_coupled_atmosphere_leaves_its_climate_where_the_gain_passes_one(tropical, verdict):
    assert verdict.safe
    assert largest_departure(amplified(tropical, 0.7 / verdict.loop_gain)) < 2
    assert largest_departure(amplified(tropical, 1.4 / verdict.loop_gain)) > 6


def test_the_worst_place_is_the_tropical_lower_stratosphere(verdict):
    assert 15 < float(verdict.worst[0].level.removesuffix(" km")) < 28


def test_the_linear_warming_is_what_the_radiation_settles_at(tropical):
    column = tropical.columns()
    state, phase = mean_state(column), MONTHS.season().phase
    sky = ClearSky(state.pressure, np.zeros(4), state.troposphere)

    def heating(temperature, ozone):
        radiative = sky.longwave(temperature, ozone) + sky.solar(state.temperature, ozone, phase)
        return (1 - state.troposphere) * radiative - state.troposphere * CONVECTION_RATE * temperature

    more = 0.03 * state.ozone * np.exp(-(((state.km[:, None] - 24) / 5) ** 2))
    temperature, balance = state.temperature, heating(state.temperature, state.ozone)
    for _ in range(250):  # days
        temperature = temperature + heating(temperature, state.ozone + more) - balance
    levels = np.searchsorted(state.km, column.temperature_levels[0] / 1000)
    linear = np.einsum("mpt,tm->pm", loop.warming_per_ozone(column)[1:], more[levels])
    assert linear.max() > 0.3
    np.testing.assert_allclose(linear, (temperature - state.temperature)[levels], atol=0.05 * linear.max())


def test_heights_and_pressures_agree(tropical, verdict):
    pressure = World(1, 1).pressure.T
    levels = {"ozone_levels": pressure, "temperature_levels": pressure[:, tropical.targets]}
    on_pressures = changed(tropical, vertical="pressure", **levels)
    assert mloz.check(on_pressures).loop_gain == pytest.approx(verdict.loop_gain, rel=0.1)


def test_one_bad_column_among_many_is_found_and_fails_the_command(cli, tmp_path, tropical, verdict):
    many = tropical.columns()[np.zeros(200, int)]
    scale, status = many.ozone_scale.copy(), many.status.copy()
    scale[137] *= 3
    status[100] = Status.NEVER_OBSERVED
    changed(tropical, many, lon=np.arange(200.0), ozone_scale=scale, status=status).save(tmp_path / "set.nc")
    result = cli("check", tmp_path / "set.nc", fails=True)
    assert result.returncode == 3
    first = result.stdout.split("Worst columns:\n")[1].splitlines()[0]
    assert first.startswith(f"  {3 * verdict.loop_gain:.2f} (")
    assert "in column 138 " in first
    assert "1 of 200 columns" in result.stdout


def test_workers_give_each_group_its_own_radiation():
    coefficients = mloz.train(record(days=720, lat=tuple(np.linspace(-80, 60, 8)), lon=(0.0,)), alphas=[1e4])
    alone, shared = (mloz.check(coefficients, workers=workers).column_gains for workers in (1, 2))
    assert len(np.unique(alone)) == 8
    np.testing.assert_allclose(shared, alone, rtol=1e-9)
    with pytest.raises(mloz.MlozError, match="at least 1"):
        mloz.check(coefficients, workers=0)


def test_a_safe_set_on_few_pressure_levels_with_gaps_passes_the_command(cli, tmp_path):
    data = on_pressure(record(days=720, lat=(-80.0, 10.0), lon=(0.0,)))
    data["ta"][:, 0, 0] = data["o3"][:, :2, 0] = np.nan
    mloz.train(data, tmp_path / "set.nc", alphas=[1e4])
    assert "Safe to couple" in cli("check", tmp_path / "set.nc").stdout


def test_cancelling_coefficients_are_unsafe_even_where_they_do_not_feed_back(tropical):
    """Ozone at the ground hardly heats anything."""
    coefficient = tropical.columns().coefficient.copy()
    coefficient[0, :3, :20] = 10 * (-1) ** np.arange(20)
    noisy = mloz.check(changed(tropical, coefficient=coefficient))
    assert not noisy.safe
    assert ["noise gain" in problem for problem in noisy.problems] == [True]
