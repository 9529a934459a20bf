"""Running the trials, and the full chemistry, sets and calibration that they need."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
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
from mloz.testbed.experiments.climates import HOST2_CONTROL, Climate
from mloz.testbed.experiments.design import CONTROL_SET, Recipe, Trial
from mloz.testbed.experiments.folder import CALIBRATION_RUN, Folder, read, reference_run, training_run
from mloz.testbed.experiments.schemes import Linearised, Mloz


@dataclass(frozen=True)
class Outcome:
    """What a trial gives besides its monthly means."""

    daily_rmse: float | None  # ppmv
    ran_away_on_day: int | None
    """Counted from the start of the spin-up."""
    verdict: Verdict | None
    """Of `mloz check` on its set."""


def run_all(folder: Folder, trials: list[Trial], workers: int, progress: Progress) -> dict[Trial, Outcome]:
    for part in ("runs", "coefficients"):
        (folder.path / part).mkdir(exist_ok=True)
    trained = _with_controls(trials)
    transferred = _with_controls(trial for trial in trials if trial.climate.second_host)
    for_training = dict.fromkeys(climate for recipe in trained for climate in recipe.climates)
    references = dict.fromkeys(trial.climate for trial in trials)
    # The jobs of a stage are independent, and need only what earlier stages wrote.
    stages: list[list[Callable[[], Any]]] = [
        [
            *(partial(run_chemistry, folder, climate, for_training=True) for climate in for_training),
            *(partial(run_chemistry, folder, climate, for_training=False) for climate in references),
        ],
        [partial(sets.train_set, folder, recipe) for recipe in trained],
        [partial(run_calibration, folder)],
        [partial(sets.transfer_set, folder, recipe) for recipe in transferred],
        [partial(run_trial, folder, trial) for trial in trials],
    ]
    results = []
    # Processes, because RRTMG keeps its state in Fortran modules.
    with process_map(workers) as each:
        for jobs in stages:
            for result in each(_on_one_thread, jobs):
                results.append(result)
                progress(len(results) / sum(map(len, stages)))
    return dict(zip(trials, results[-len(trials) :], strict=True))


def run_chemistry(folder: Folder, climate: Climate, for_training: bool) -> None:
    world, years = climate.world(folder.scale), folder.scale.training_years if for_training else folder.scale.years
    chemistry = FullChemistry(world, lambda year: climate.chlorine(year / years))
    name = training_run(climate) if for_training else reference_run(climate)
    folder.save(name, world, *_simulate(world, climate, years, chemistry, for_training), keep_days=True)


def run_calibration(folder: Folder) -> None:
    """The second host's control, with the first host's ozone prescribed."""
    world, control = HOST2_CONTROL.world(folder.scale), load(folder.coefficients(CONTROL_SET))
    prescribed = Mloz(world, control, mode="climatology")
    days, fields = _simulate(world, HOST2_CONTROL, folder.scale.calibration_years, prescribed, for_training=True)
    folder.save(CALIBRATION_RUN, world, days, fields, keep_days=True)


def run_trial(folder: Folder, trial: Trial) -> Outcome:
    climate, world = trial.climate, trial.climate.world(folder.scale)
    verdict = check(folder.coefficients(trial.recipe, climate.second_host)) if trial.ozone == "mloz" else None
    try:
        days, fields = _simulate(world, climate, folder.scale.years, _scheme(folder, trial, world), for_training=False)
    except RunawayError as runaway:
        return Outcome(None, int(runaway.args[0]), verdict)
    folder.save(trial.name, world, days, fields, keep_days=False)
    _, chemistry = read(folder.daily(reference_run(climate)))
    return Outcome(scores.daily_rmse(world, fields[:, 1], chemistry), None, verdict)


def _scheme(folder: Folder, trial: Trial, world: World) -> OzoneScheme:
    if trial.ozone == "linoz":
        temperature, ozone = folder.read_months(training_run(trial.recipe.climates[0]))
        return Linearised(world, temperature.mean(axis=0), ozone.mean(axis=0))
    own, control = (sets.set_for(folder, recipe, trial.climate) for recipe in (trial.recipe, trial.recipe.control))
    mode = "coupled" if trial.ozone == "mloz" else "climatology"
    return Mloz(world, own, mode, spin_up_set=None if trial.climate.second_host else control)


def _simulate(
    world: World, climate: Climate, years: int, scheme: OzoneScheme, for_training: bool
) -> tuple[Timeline, Floats]:
    """The days, and their (day, 2, level, column) temperature and ozone."""
    days, seed = days_of(world.calendar, FIRST_YEAR, years), climate.seed(for_training)
    steps = simulate(world, days, Rrtmg(world), scheme, climate.co2, seed, ocean_lags=not climate.second_host)
    return days, np.fromiter(steps, np.dtype((np.float32, (2, *world.height.shape))), len(days))


def _with_controls(trials: Iterable[Trial]) -> list[Recipe]:
    return list(dict.fromkeys(recipe for trial in trials for recipe in (trial.recipe.control, trial.recipe)))


def _on_one_thread(job: Callable[[], Any]) -> Any:
    """The arrays are tiny, and threads would only wait for each other."""
    with threadpool_limits(1):
        return job()
