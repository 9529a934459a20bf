"""A model file written by the first release, with the corrections that release gave."""

from pathlib import Path

import numpy as np
import pandas as pd

from mloz import surface

FIXTURES = Path(__file__).parents[1] / "fixtures/version1"


def test_a_released_model_gives_the_corrections_that_it_gave():
    expected = pd.read_csv(FIXTURES / "surface_corrected.csv")
    found = surface.correct(FIXTURES / "surface.nc", expected.iloc[:, :-3]).data
    for name in expected.columns[-3:]:
        np.testing.assert_allclose(found[name], expected[name], atol=2e-5)


def test_a_released_model_opens_whole():
    model = surface.load(FIXTURES / "surface.nc")
    assert (model.ozone.name, model.ozone.units) == ("model", "ppb")
    assert model.predictors[1].categories == ("aix", "plan", "saint rémy")
    assert model.provenance["notes"][0] == "Bias: model minus obs, in ppb"
