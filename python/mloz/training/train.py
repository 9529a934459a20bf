"""`mloz.train`."""

import json
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import asdict
from pathlib import Path
from typing import Unpack

import numpy as np

from mloz.arrays import Ints
from mloz.coefficients import Coefficients, collect
from mloz.errors import MlozError
from mloz.io.output import PathLike, check_output
from mloz.io.reading import Archive, Inputs, ReadKeywords, ReadOptions
from mloz.runtime.memory import DEFAULT_MEMORY, parse_memory
from mloz.runtime.progress import Progress, silent
from mloz.runtime.threads import available_cores
from mloz.storage import ColumnSet, Header
from mloz.training.job import Job
from mloz.training.runs import Run
from mloz.training.schedule import THREADS_PER_READER, plan, run_tiles
from mloz.training.settings import Settings, parse_alphas, trained_levels
from mloz.training.workspace import Workspace


def train(
    inputs: Inputs = (),
    output: PathLike | None = None,
    *,
    runs: Sequence[Inputs] = (),
    climatology_run: int | None = None,
    top: str | float | None = None,
    bottom: str | float | None = None,
    alphas: str | Sequence[float] | None = None,
    lag: int = 1,
    cv: str = "kfold",
    seasonal: bool = False,
    workers: int | None = None,
    memory: str | int = DEFAULT_MEMORY,
    executor: Executor | None = None,
    progress: Progress = silent,
    **reading: Unpack[ReadKeywords],
) -> Coefficients:
    """Fit one ridge regression per grid point. The keywords are the options of `mloz train`.

    With `output`, the set is written there without ever being whole in memory, and a killed run resumes.
    `runs` are pooled, after `inputs` if there are any; `climatology_run` counts them from 1.
    With `executor`, `workers` says how many tasks it runs at once, and `memory` is for each of them.
    """
    if executor is not None and not isinstance(executor, Executor) and hasattr(executor, "get_executor"):
        executor = executor.get_executor()  # a Dask client
    settings = Settings(parse_alphas(alphas), cv, lag, seasonal)
    budget = parse_memory(memory)
    workers = min(available_cores(), THREADS_PER_READER) if workers is None else workers
    if workers < 1:
        raise MlozError(f"--workers must be at least 1, not {workers}")
    omitted = bool(runs) and isinstance(inputs, Sequence) and not inputs
    experiments = [*([] if omitted else [inputs]), *runs]
    if len(experiments) > 1 and climatology_run is None:
        raise MlozError("pooled runs need --climatology-run: the run that supplies ozone above the trained levels")
    if climatology_run is not None and not 1 <= climatology_run <= len(experiments):
        raise MlozError(f"--climatology-run {climatology_run} names none of the {len(experiments)} run(s)")
    archives = [Archive(experiment, ReadOptions(**reading)) for experiment in experiments]
    paths = [path for archive in archives for path in archive.paths]
    target = None if output is None else check_output(output, paths)
    job = _prepare(archives, (climatology_run or 1) - 1, bottom, top, settings)
    header = _header(job, paths)

    workspace = None
    if target and all(len(field.paths) == len(field.pieces) for field in job.fields):
        choices = (settings, job.targets, job.predictor_count, bottom, sorted(reading.items()), header)
        workspace = Workspace.beside(target, paths, choices)
    remaining: Ints = np.arange(len(job))
    if workspace:
        remaining = np.setdiff1d(remaining, workspace.finished_columns())
    parts: Iterable[tuple[Ints, ColumnSet]] = ()
    if len(remaining):
        schedule = plan(job, remaining, workers, budget, remote=executor is not None)
        parts = run_tiles(job, schedule, executor, workspace, progress)
    if workspace and (len(remaining) < len(job) or len(schedule.tiles) > 1):
        for columns, result in parts:
            workspace.save_tile(columns, result)
            del result
        parts = workspace.tiles()
    else:
        # Finish first, so that a killed run leaves no partial file lying about.
        parts = list(parts) if workspace else parts
    coefficients = collect(header, len(job), parts, target)
    if workspace:
        workspace.remove()
    return coefficients


def _prepare(
    archives: list[Archive],
    main: int,
    bottom: str | float | None,
    top: str | float | None,
    settings: Settings,
) -> Job:
    fields = [(archive.temperature(), archive.ozone()) for archive in archives]
    temperature, ozone = fields[main]
    if temperature.levels.vertical != ozone.levels.vertical:
        raise MlozError(
            f"{temperature} is on {temperature.levels.vertical} levels but {ozone} is on "
            f"{ozone.levels.vertical} levels; mloz does not convert one to the other"
        )
    grid = temperature.grid.in_standard_order()
    fields = [(t.on(grid, str(temperature)), o3.on(grid, str(temperature))) for t, o3 in fields]
    for pair in fields:
        for field, model in zip(pair, fields[main], strict=True):
            if not field.levels.matches(model.levels):
                raise MlozError(
                    f"the runs' levels differ: {field} has {field.levels.describe()}, "
                    f"but {model} has {model.levels.describe()}"
                )
        if pair[1].times.step != ozone.times.step:
            raise MlozError(f"the runs' time steps differ: {pair[1]} has {pair[1].times.step}s, but {ozone} has not")
    predictors = trained_levels(temperature.levels, bottom, top, str(temperature))
    targets = trained_levels(ozone.levels, bottom, top, str(ozone))
    return Job(tuple(Run.pair(t.at_levels(predictors), o3, settings) for t, o3 in fields), main, targets, settings)


def _header(job: Job, paths: list[Path]) -> Header:
    main, settings = job.main, job.settings
    periods = [run.ozone.times[run.ozone_rows] for run in job.runs]
    provenance: dict[str, str | int] = {
        "source_files": "\n".join(path.name for path in paths),
        "training_data": "\n".join(line for run in job.runs for line in run.describe()),
        "training_periods": " ".join(f"{times.label(0)}:{times.label(-1)}" for times in periods),
        "calendar": main.ozone.times.calendar,
        "runs": len(job.runs),
        "climatology_run": job.climatology_run + 1,
        "ozone_axis": json.dumps(asdict(main.ozone.level_axis)),
        "cross_validation": settings.cv,
        "alphas": " ".join(map(repr, settings.alphas)),
    }
    return Header(main.ozone.times.step, settings.lag, provenance)
