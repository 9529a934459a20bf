"""`mloz evaluate` stays under `--memory`, on data for which it would otherwise take more."""

import made_up
from harness import run_mloz

LEVELS = made_up.heights(85)


def assert_the_budget_holds(arguments, budget):
    _, unlimited = run_mloz("evaluate", *arguments)
    _, limited = run_mloz("evaluate", *arguments, "--memory", budget)
    assert limited < budget < unlimited


def test_scoring_a_set_stays_under_the_budget(tmp_path):
    grid = made_up.rectilinear_grid(48, 64)
    made_up.random_set(grid, LEVELS, tmp_path / "set.nc", stable=True)
    run = made_up.write_record(tmp_path / "run.nc", grid, LEVELS, range(33))
    assert_the_budget_holds([tmp_path / "set.nc", run, "-o", tmp_path / "report"], 460_000_000)


def test_comparing_two_runs_stays_under_the_budget(tmp_path):
    run = made_up.write_record(tmp_path / "run.nc", made_up.rectilinear_grid(96, 144), LEVELS, range(30))
    assert_the_budget_holds([run, "--against", run, "-o", tmp_path / "report"], 330_000_000)
