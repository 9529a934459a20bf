"""Running the trials, and the full chemistry, sets and calibration that they need."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from mloz.arrays import Floats
from mloz.coefficients import load
from mloz.geometry.timeline import Timeline
from mloz.runtime.processes import process_map
from mloz.runtime.progress import Progress
from mloz.stability.verdict import Verdict, check
from mloz.testbed.atmosphere.rrtmg import Rrtmg
from mloz.testbed.atmosphere.simulation import FIRST_YEAR, FullChemistry, OzoneScheme, RunawayError, days_of, simulate
from mloz.testbed.atmosphere.world import World
from mloz.testbed.experiments import scores, sets
from mloz.testbed.experiments.climates import HOST2_CONTROL, HostClimate
from mloz.testbed.experiments.design import CONTROL_SET, CoupledTrial, Recipe
from mloz.testbed.experiments.folder import CALIBRATION_RUN, Folder, read_run, reference_run, training_run
from mloz.testbed.experiments.schemes import Linearised, Mloz


@dataclass(frozen=True)
class TrialOutcome:
    """What a trial gives besides its monthly means."""

    daily_rmse: float | None  # ppmv
    ran_away_on_day: int | None
    """Counted from the start of the spin-up."""
    verdict: Verdict | None
    """Of `mloz check` on its set."""


def run_all(
    folder: Folder, trials: list[CoupledTrial], workers: int, progress: Progress
) -> dict[CoupledTrial, TrialOutcome]:
    """Run the trials and all that they need, with the files in `folder`, and return each one's outcome."""
    for part in ("runs", "coefficients"):
        (folder.path / part).mkdir(exist_ok=True)
    trained = _with_controls(trials)
    transferred = _with_controls(trial for trial in trials if trial.climate.second_host)
    training_climates = dict.fromkeys(chain.from_iterable(recipe.climates for recipe in trained))
    trial_climates = dict.fromkeys(trial.climate for trial in trials)
    training_runs = [partial(run_chemistry, folder, climate, for_training=True) for climate in training_climates]
    reference_runs = [partial(run_chemistry, folder, climate, for_training=False) for climate in trial_climates]
    # The jobs of a stage are independent, and need only what earlier stages wrote.
    stages: list[list[Callable[[], Any]]] = [
        [*training_runs, *reference_runs],
        [partial(sets.train_set, folder, recipe) for recipe in trained],
        [partial(run_calibration, folder)],
        [partial(sets.transfer_set, folder, recipe) for recipe in transferred],
        [partial(run_trial, folder, trial) for trial in trials],
    ]
    n_jobs = sum(map(len, stages))
    results = []
    # Processes, because RRTMG keeps its state in Fortran modules.
    with process_map(workers) as each:
        for jobs in stages:
            for result in each(_on_one_thread, jobs):
                results.append(result)
                progress(len(results) / n_jobs)
    return dict(zip(trials, results[-len(trials) :], strict=True))


def run_chemistry(folder: Folder, climate: HostClimate, for_training: bool) -> None:
    """Run full chemistry in a climate, to train on or to score against."""
    world = climate.world(folder.scale)
    years = folder.scale.training_years if for_training else folder.scale.years
    chemistry = FullChemistry(world, lambda year: climate.chlorine(year / years))
    name = training_run(climate) if for_training else reference_run(climate)
    days, fields = _simulate(world, climate, years, chemistry, for_training)
    folder.save(name, world, days, fields, keep_days=True)


def run_calibration(folder: Folder) -> None:
    """Run the second host's control, with the first host's ozone prescribed."""
    world = HOST2_CONTROL.world(folder.scale)
    control = load(folder.coefficients(CONTROL_SET))
    prescribed = Mloz(world, control, mode="climatology")
    days, fields = _simulate(world, HOST2_CONTROL, folder.scale.calibration_years, prescribed, for_training=True)
    folder.save(CALIBRATION_RUN, world, days, fields, keep_days=True)


def run_trial(folder: Folder, trial: CoupledTrial) -> TrialOutcome:
    """Run one trial, and save its monthly means unless it runs away."""
    climate = trial.climate
    world = climate.world(folder.scale)
    verdict = check(folder.coefficients(trial.recipe, climate.second_host)) if trial.ozone == "mloz" else None
    try:
        days, fields = _simulate(world, climate, folder.scale.years, _scheme(folder, trial, world), for_training=False)
    except RunawayError as runaway:
        return TrialOutcome(None, int(runaway.args[0]), verdict)
    folder.save(trial.name, world, days, fields, keep_days=False)
    _, chemistry = read_run(folder.daily(reference_run(climate)))
    return TrialOutcome(scores.daily_rmse(world, fields[:, 1], chemistry), None, verdict)


def _scheme(folder: Folder, trial: CoupledTrial, world: World) -> OzoneScheme:
    """Return the trial's source of ozone."""
    if trial.ozone == "linoz":
        temperature, ozone = folder.read_months(training_run(trial.recipe.climates[0]))
        return Linearised(world, temperature.mean(axis=0), ozone.mean(axis=0))
    coefficients = sets.set_for(folder, trial.recipe, trial.climate)
    mode = "coupled" if trial.ozone == "mloz" else "climatology"
    if trial.climate.second_host:  # it starts in equilibrium
        return Mloz(world, coefficients, mode)
    return Mloz(world, coefficients, mode, spin_up_set=sets.set_for(folder, trial.recipe.control, trial.climate))


def _simulate(
    world: World, climate: HostClimate, years: int, scheme: OzoneScheme, for_training: bool
) -> tuple[Timeline, Floats]:
    """Return the days of a coupled run, and its fields (day, temperature or ozone, level, column)."""
    days = days_of(world.calendar, FIRST_YEAR, years)
    seed = climate.seed(for_training)
    steps = simulate(world, days, Rrtmg(world), scheme, climate.co2, seed, ocean_lags=not climate.second_host)
    one_day = np.dtype((np.float32, (2, *world.height.shape)))
    return days, np.fromiter(steps, one_day, len(days))


def _with_controls(trials: Iterable[CoupledTrial]) -> list[Recipe]:
    """Return the recipes of these trials and of their controls, each once."""
    recipes = []
    for trial in trials:
        recipes += [trial.recipe.control, trial.recipe]
    return list(dict.fromkeys(recipes))


def _on_one_thread(job: Callable[[], Any]) -> Any:
    """Run a job without BLAS threads. The arrays are tiny, and threads would only wait for each other."""
    with threadpool_limits(1):
        return job()
