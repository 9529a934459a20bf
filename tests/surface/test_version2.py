"""A model of the daily 8-hour maximum written by mloz 0.2.0, with the corrections that it gave."""

from pathlib import Path

import numpy as np

from mloz import surface

FIXTURES = Path(__file__).parents[1] / "fixtures/version2"


def test_a_released_model_gives_the_corrections_that_it_gave():
    found = surface.correct(FIXTURES / "surface.nc", FIXTURES / "surface_input.nc").data
    assert found.attrs["measure"] == "mda8"
    for name, expected in np.load(FIXTURES / "surface.npz").items():
        np.testing.assert_allclose(found[name], expected, atol=2e-5)
