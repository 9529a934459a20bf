"""Coefficient files and restart arrays written by mloz 0.1.0, with the ozone that it gave."""

from pathlib import Path

import cftime
import numpy as np
import pytest

import mloz
from builders import record

FIXTURES = Path(__file__).parents[1] / "fixtures/version1"


def assert_as_released(ozone, released, engine, name):
    """A seasonal set's terms are now added in another order, which shows in single precision's last bit."""
    np.testing.assert_allclose(ozone, released, rtol=0 if (engine, name) == ("fortran", "plain") else 5e-7)


@pytest.mark.parametrize("name", ["plain", "seasonal"])
@pytest.mark.parametrize("kind", ["own", "other"])
def test_a_run_continues_from_its_restart(engine, name, kind):
    saved = np.load(FIXTURES / f"{name}.npz")
    host = mloz.stepper(
        FIXTURES / f"{name}.nc", mloz.Host(saved[f"{kind}_levels"], "height", "360_day", "kg/kg"), engine
    )
    host.set_restart(*(saved[f"{kind}_restart_{field}"] for field in ("ozone", "temperature_sum", "columns")))
    host.step(cftime.datetime(2001, 3, 3, calendar="360_day"), 43200, saved[f"{kind}_temperature"][3])
    assert_as_released(host.ozone(), saved[f"{kind}_ozone"], engine, name)


def test_another_sets_restart_is_still_told_apart(engine):
    saved = np.load(FIXTURES / "seasonal.npz")
    host = mloz.stepper(FIXTURES / "plain.nc", mloz.Host(saved["own_levels"], "height", "360_day", "kg/kg"), engine)
    with pytest.raises(mloz.MlozError, match="another coefficient set"):
        host.set_restart(*(saved[f"own_restart_{field}"] for field in ("ozone", "temperature_sum", "columns")))


@pytest.mark.parametrize("name", ["plain", "seasonal"])
def test_predictions_are_the_same_also_after_saving_in_the_new_format(engine, name, tmp_path):
    mloz.load(FIXTURES / f"{name}.nc").save(tmp_path / "c.nc")
    temperature = record(days=740, lat=(-40.0, 50.0), lon=(0.0, 180.0)).isel(time=slice(0, 5))
    for path in (FIXTURES / f"{name}.nc", tmp_path / "c.nc"):
        ozone = mloz.load(path).predict(temperature, engine=engine).o3
        assert_as_released(ozone, np.load(FIXTURES / f"{name}.npz")["predicted"], engine, name)
