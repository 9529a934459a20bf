"""Running the coupled experiments into a folder."""

import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from mloz.arrays import Floats
from mloz.coefficients import load
from mloz.geometry.timeline import Timeline
from mloz.geometry.vertical import interpolate
from mloz.io.reading import Archive, Reader
from mloz.runtime.progress import Progress
from mloz.testbed.atmosphere.rrtmg import Rrtmg
from mloz.testbed.atmosphere.simulation import FIRST_YEAR, FullChemistry, OzoneScheme, RunawayError, days_of, simulate
from mloz.testbed.atmosphere.world import World
from mloz.testbed.experiments import design
from mloz.testbed.experiments.design import Experiment, Scale
from mloz.testbed.experiments.schemes import Linearised, Mloz, Prescribed
from mloz.testbed.synth import record
from mloz.training import train
from mloz.transferring import transfer


@dataclass(frozen=True)
class Folder:
    path: Path
    scale: Scale

    def monthly(self, run: str) -> Path:
        return self.path / "runs" / f"{run}.monthly.nc"

    def daily(self, run: str) -> Path:
        return self.path / "runs" / f"{run}.daily.nc"

    def coefficients(self, name: str) -> Path:
        return self.path / "coefficients" / f"{name}.nc"

    def read(self, run: str) -> tuple[Floats, Floats]:
        """Temperature and ozone, (year, month, level, column)."""
        archive, fields = Archive(self.monthly(run)), []
        for field in (archive.temperature(), archive.ozone()):
            with Reader(field) as reader:
                values = reader.read()
            fields.append(values.reshape(-1, 12, *values.shape[1:]).astype(float))
        return fields[0], fields[1]

    def on_levels_of(self, world: World, field: Floats) -> Floats:
        """A field of the first host, (..., level, column), interpolated linearly in height."""
        return interpolate(field, self.scale.world().height, world.height, axis=-2, hold_ends=True)


def run_all(folder: Folder, workers: int, progress: Progress) -> dict[str, int]:
    """Returns the runs that ran away, each with the day on which it did."""
    runaways = {}
    for part in ("runs", "coefficients"):
        (folder.path / part).mkdir(parents=True, exist_ok=True)
    stages: list[tuple[list[Experiment], Callable[[Folder], None] | None]] = [
        (design.REFERENCES, _train_sets),
        (design.SECOND_HOST_REFERENCES, _transfer_sets),
        (design.FREE_RUNS, None),
    ]
    total, done = sum(len(experiments) for experiments, _ in stages), 0
    # Processes, because RRTMG keeps its state in Fortran modules.
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        for experiments, afterwards in stages:
            for name, day in (pool.map if workers > 1 else map)(partial(run_experiment, folder), experiments):
                if day is not None:
                    runaways[name] = day
                done += 1
                progress(done / total)
            if afterwards:
                afterwards(folder)
    return runaways


def run_experiment(folder: Folder, experiment: Experiment) -> tuple[str, int | None]:
    """Returns its name, and the day on which it ran away, if it did."""
    scale, second = folder.scale, experiment.second_host
    world = scale.world(second, experiment.smooth)
    days = days_of(world.calendar, FIRST_YEAR, scale.second_host_years if second else scale.years)
    scheme = _scheme(folder, experiment, world, days)
    # The arrays are tiny, and threads would only wait for each other.
    with threadpool_limits(1):
        steps = simulate(world, days, Rrtmg(world), scheme, experiment.co2, experiment.seed, ocean_lags=not second)
        try:
            fields = np.fromiter(steps, np.dtype((np.float32, (2, *world.height.shape))), len(days))
        except RunawayError as runaway:
            if experiment.is_reference:
                raise
            folder.monthly(experiment.name).unlink(missing_ok=True)
            return experiment.name, int(runaway.args[0])
    title = f"The mloz test atmosphere: {experiment.name}"
    if experiment.keeps_days:
        record(world, days, iter(fields), folder.daily(experiment.name), title).close()
    months, starts = np.unique(days.months, return_index=True)
    means = (month.mean(axis=0, dtype=float) for month in np.split(fields, starts[1:]))
    record(world, Timeline(world.calendar, "month", months), means, folder.monthly(experiment.name), title).close()
    return experiment.name, None


def _scheme(folder: Folder, experiment: Experiment, world: World, days: Timeline) -> OzoneScheme:
    if experiment.ozone == "chemistry":
        return FullChemistry(world)
    if experiment.ozone == "mloz":
        # The first host is spun up in the control climate, from which a forced run branches.
        first = experiment.source if experiment.second_host else experiment.source.replace("4xco2", "control")
        spin_up_set, main_set = (load(folder.coefficients(name)) for name in (first, experiment.source))
        return Mloz(world, spin_up_set, main_set, branch_day=int(days.index[0]))
    temperature, ozone = (
        years[-folder.scale.compared_years :].mean(axis=0) for years in folder.read(experiment.source)
    )
    if experiment.ozone == "linoz":
        return Linearised(world, temperature, ozone)
    return Prescribed(folder.on_levels_of(world, ozone))


def _train_sets(folder: Folder) -> None:
    period = f":{FIRST_YEAR + folder.scale.training_years - 1}"
    runs = {climate: folder.daily(f"chemistry-{climate}") for climate in design.CLIMATES}
    for variant, seasonal in design.VARIANTS.items():
        for climate, run in runs.items():
            train(run, folder.coefficients(f"{variant}-{climate}"), period=period, seasonal=seasonal)
        pooled = folder.coefficients(f"{variant}-pooled")
        train(output=pooled, runs=list(runs.values()), climatology_run=1, period=period, seasonal=seasonal)
    for climate, run in runs.items():
        train(run, folder.coefficients(f"damped-{climate}"), period=period, alphas=design.DAMPED_ALPHAS)
    for name, alphas in (("smooth-mloz", None), ("smooth-damped", design.DAMPED_ALPHAS)):
        train(folder.daily("chemistry-smooth"), folder.coefficients(name), period=period, alphas=alphas)


def _transfer_sets(folder: Folder) -> None:
    host = folder.daily("host2-prescribed-control")
    for name, (variant, recalibrate) in design.TRANSFERS.items():
        control, forced = (folder.coefficients(f"{variant}-{climate}") for climate in design.CLIMATES)
        moved = [folder.coefficients(f"host2-{name}-{climate}") for climate in design.CLIMATES]
        # A quick run's host is short on purpose.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            transfer(control, host, moved[0], is_control=True, recalibrate=recalibrate)
            transfer(forced, host, moved[1], control=control, recalibrate=recalibrate)
