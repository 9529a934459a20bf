"""How `score` takes places, and which run its warnings name."""

import pytest
import xarray as xr

import mloz
from builders import record

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def runs():
    return record(days=1080), record(days=360, seed=1)


@pytest.fixture(scope="module")
def trained(runs):
    return mloz.train(runs[0], period=":2001", workers=1)


def test_a_place_may_be_given_as_its_parts(runs, trained):
    as_text = mloz.score(trained, runs[0], period="2002", column="50,120", points=["-40,0,30km"])
    as_parts = mloz.score(trained, runs[0], period="2002", column=(50, 120), points=[(-40, 0, "30km")])
    xr.testing.assert_identical(as_parts, as_text)
    assert mloz.score_runs(*runs, points=[[-40.0, 0, 30]]).point.values.tolist() == as_text.point.values.tolist()


@pytest.mark.parametrize(
    "keywords", [{"column": 45}, {"column": (1, 2, 3)}, {"points": 45}, {"points": (45, 0, 30)}, {"points": [None]}]
)
def test_what_is_no_place_is_refused(runs, trained, keywords):
    with pytest.raises(mloz.MlozError, match="cannot read"):
        mloz.score(trained, runs[0], period="2002", **keywords)


def test_a_forced_run_overlaps_only_a_set_that_may_have_seen_it(runs, trained):
    control, forced = runs
    options = {"period": "2002", "forced": forced, "forced_period": "2000"}
    metrics = mloz.score(trained, control, **options)
    assert (metrics.overlaps_training, "overlap" in metrics.warnings) == (0, False)
    metrics = mloz.score(trained, control, forced_coefficients=mloz.train(forced, workers=1), **options)
    assert "359 of the 359 days of the forced run overlap the training period" in metrics.warnings
    assert "scored overlap" not in metrics.warnings
