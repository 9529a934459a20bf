"""A set keeps its levels' mean positions, so they must not move far."""

import numpy as np
import pytest

import mloz
from moving_builders import height_of, moving_run


@pytest.mark.parametrize(("form", "remedy"), [("field", "z_mc with --grid|`grid`"), ("heights", "their pressures")])
def test_levels_that_move_far_are_refused(form, remedy):
    with pytest.raises(mloz.MlozError, match=f"move too far.*({remedy})"):
        mloz.train(moving_run(form, 48)[0], workers=1)


def test_the_fixed_heights_of_the_same_levels_serve():
    run, _ = moving_run("field", 48)
    run["z_mc"] = height_of(run.pres.mean("time").astype(np.float64)).assign_attrs(units="m")
    assert mloz.train(run, workers=1).vertical == "height"
