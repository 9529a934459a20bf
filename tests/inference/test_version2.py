"""Coefficient files and restart arrays written by mloz 0.2.0, with the ozone that it gave."""

from pathlib import Path

import cftime
import numpy as np
import pytest

import mloz
from builders import record

FIXTURES = Path(__file__).parents[1] / "fixtures/version2"
NAMES = ["forced", "paper", "transferred"]


def assert_as_released(ozone, released, engine):
    """The released ozone came from the Fortran engine, which works in single precision."""
    np.testing.assert_allclose(ozone, released, rtol=0 if engine == "fortran" else 2e-6)


@pytest.mark.parametrize("name", NAMES)
def test_a_run_continues_from_its_restart(engine, name):
    saved = np.load(FIXTURES / f"{name}.npz")
    host = mloz.stepper(FIXTURES / f"{name}.nc", mloz.Host(saved["levels"], "height", "360_day", "kg/kg"), engine)
    host.set_restart(*(saved[f"restart_{field}"] for field in ("ozone", "temperature_sum", "columns")))
    host.step(cftime.datetime(2001, 3, 3, calendar="360_day"), 43200, saved["temperature"][3])
    assert_as_released(host.ozone(), saved["ozone"], engine)


@pytest.mark.parametrize("name", NAMES)
def test_predictions_are_the_same_also_after_saving_in_the_new_format(engine, name, tmp_path):
    released = mloz.load(FIXTURES / f"{name}.nc")
    assert released.dataset.attrs["format_version"] == 2
    released.save(tmp_path / "c.nc")
    temperature = record(days=740, lat=np.unique(released.grid.lat), lon=(0.0, 180.0)).isel(time=slice(5))
    for path in (FIXTURES / f"{name}.nc", tmp_path / "c.nc"):
        ozone = mloz.predict(path, temperature, engine=engine).o3
        assert_as_released(ozone, np.load(FIXTURES / f"{name}.npz")["predicted"], engine)
