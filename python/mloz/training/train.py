"""`mloz.train`."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import asdict, replace
from pathlib import Path
from typing import Unpack

import numpy as np

from mloz.arrays import Ints, Mask
from mloz.coefficients import Coefficients, collect
from mloz.errors import MlozError
from mloz.io.authorship import stamp, without_folders
from mloz.io.forcing_table import ForcingInput, read_forcing_table, table_paths
from mloz.io.output import PathLike, claim_file
from mloz.io.reading import Archive, Inputs, ReadKeywords, ReadOptions
from mloz.runtime.keywords import public
from mloz.runtime.memory import DEFAULT_MEMORY, parse_memory
from mloz.runtime.progress import Progress, silent
from mloz.runtime.threads import worker_count
from mloz.storage import Forcings, Header
from mloz.storage.header import Scheme
from mloz.training.forcing import with_forcings
from mloz.training.job import Job
from mloz.training.prepare import prepare
from mloz.training.schedule import THREADS_PER_READER, plan, run_tiles
from mloz.training.settings import Choices, parse_alphas
from mloz.training.workspace import TrainedTile, Workspace, digest, fingerprint


@public
def train(
    inputs: Inputs = (),
    output: PathLike | None = None,
    *,
    scheme: Scheme = "stable",
    forcing: ForcingInput | Sequence[ForcingInput] | None = None,
    runs: Sequence[Inputs] = (),
    climatology_run: int | None = None,
    top: str | float | None = None,
    bottom: str | float | None = None,
    alphas: str | Sequence[float] | None = None,
    lag: int | None = None,
    cv: str = "kfold",
    seasonal: bool | None = None,
    workers: int | None = None,
    memory: str | int = DEFAULT_MEMORY,
    executor: Executor | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    **reading: Unpack[ReadKeywords],
) -> Coefficients:
    """Learn ozone from column temperature, by one ridge regression per grid point.

    Parameters
    ----------
    inputs
        Daily or monthly temperature and ozone: paths, globs, folders, xarray objects, or a list of those.
    output
        The file to write. The set is then never whole in memory, and a killed run resumes.
    scheme
        "stable" has a noise floor, which makes it safe to couple, and seasonal terms. "paper" is the published method.
    forcing
        Dated global series, such as CO2 or chlorine: a CSV file or a DataFrame, or a list with one for each run.
    runs
        Experiments to pool, after `inputs` if there are any.
    climatology_run
        The pooled run, counted from 1, whose climatology the set keeps.
    top, bottom
        The levels to use, such as "45km" or "1hPa". A number is km or hPa. The default top is 50 km or 0.79 hPa.
    alphas
        The ridge penalties to choose from. The default is the 20 published.
    lag
        Steps from a temperature to its ozone. The default is 1, but 0 for the stable scheme on months or lone days.
    cv
        How the three folds are cut: "kfold" or "timeseries".
    seasonal
        Whether to fit the annual cycle apart. By default the stable scheme does, if the record spans two years.
    workers
        The default is the cores, up to 4. With `executor`, it is the number of tasks that run at once.
    memory
        The most to use, such as "4GB". With `executor`, it is for each task.
    executor
        A `concurrent.futures` executor or a Dask client, to share the columns among.
    overwrite
        Whether to replace an `output` that training did not write.
    progress
        Called with the finished share of the work.
    **reading
        How to read the files; see docs/files.md.

    Returns
    -------
    Coefficients

    Examples
    --------
    >>> atmosphere = mloz.synth(years=2, latitudes=2, longitudes=1)
    >>> coefficients = mloz.train(atmosphere)
    >>> coefficients.header.scheme, coefficients.seasonal
    ('stable', True)
    """
    if executor is not None and not isinstance(executor, Executor) and hasattr(executor, "get_executor"):
        executor = executor.get_executor()  # a Dask client
    choices = Choices(scheme, parse_alphas(alphas), cv, lag, seasonal, bottom, top)
    budget = parse_memory(memory)
    workers = worker_count(workers, THREADS_PER_READER)
    omitted = bool(runs) and isinstance(inputs, Sequence) and not inputs
    experiments = [*([] if omitted else [inputs]), *runs]
    if len(experiments) > 1 and climatology_run is None:
        raise MlozError("pooled runs need --climatology-run: the run that supplies ozone above the trained levels")
    if climatology_run is not None and not 1 <= climatology_run <= len(experiments):
        raise MlozError(f"--climatology-run {climatology_run} names none of the {len(experiments)} run(s)")
    tables = _one_table_each(forcing, len(experiments), scheme)
    series = [read_forcing_table(table) for table in tables]
    archives = [Archive(experiment, ReadOptions(**reading), budget) for experiment in experiments]
    paths = [*(path for archive in archives for path in archive.paths), *table_paths(*tables)]

    with claim_file(output, "train", paths, overwrite=overwrite):
        job, forcings = prepare(archives, (climatology_run or 1) - 1, choices), None
        if series:
            job, forcings = with_forcings(job, series)
        header = _header(job, paths, forcings)

        def trained(places: Ints, workspace: Workspace | None) -> Iterator[TrainedTile]:
            schedule = plan(job, places, workers, budget, remote=executor is not None)
            return run_tiles(job, schedule, executor, workspace, progress)

        if output is None:
            return _collect(header, len(job), list(trained(np.arange(len(job)), None)), None)
        forcing_terms = [digest(run.forcing.tobytes()) for run in job.runs]
        return _train_to_file(job, header, trained, Path(output), paths, (choices, reading, header, forcing_terms))


def _one_table_each(
    forcing: ForcingInput | Sequence[ForcingInput] | None, runs: int, scheme: str
) -> list[ForcingInput]:
    if forcing is None:
        return []
    tables = list(forcing) if isinstance(forcing, Sequence) and not isinstance(forcing, str) else [forcing]
    if tables and scheme == "paper":
        raise MlozError("the paper's scheme takes no --forcing; leave --scheme out")
    if tables and len(tables) != runs:
        raise MlozError(f"give one --forcing for each run, in their order: there are {len(tables)} for {runs} run(s)")
    return tables


def _train_to_file(
    job: Job,
    header: Header,
    trained: Callable[[Ints, Workspace | None], Iterator[TrainedTile]],
    output: Path,
    paths: list[Path],
    choices: object,
) -> Coefficients:
    """Finished tiles wait beside the output, so that a killed run leaves no partial file and loses little."""
    inputs_at_start = fingerprint(paths, choices)
    # Nothing vouches for data in memory, so no later run may take up the work on it.
    resumable = all(len(field.paths) == len(field.pieces) for field in job.fields)
    workspace = Workspace.beside(output, inputs_at_start if resumable else digest(os.urandom(8)))
    workspace.discard_damaged_tiles()
    remaining = np.setdiff1d(np.arange(len(job)), np.concatenate([[], *workspace.of_each_tile("places")]))
    only_tile = None
    for tile in trained(remaining, workspace if resumable else None) if len(remaining) else ():
        if len(tile.places) == len(job):
            only_tile = tile
        else:
            workspace.save_tile(tile)
        del tile  # before the next one is made
    if fingerprint(paths, choices) != inputs_at_start:
        workspace.remove()
        raise MlozError("an input file changed during training; give the command again once it is complete")
    if only_tile:
        coefficients = _collect(header, len(job), [only_tile], output)
    else:
        header = _with_months(header, workspace.of_each_tile("months_seen"))
        coefficients = collect(header, len(job), workspace.tiles(), output)
    workspace.remove()
    return coefficients


def _collect(header: Header, column_count: int, tiles: list[TrainedTile], output: Path | None) -> Coefficients:
    header = _with_months(header, [tile.months_seen for tile in tiles])
    return collect(header, column_count, [(tile.places, tile.columns) for tile in tiles], output)


def _with_months(header: Header, months_seen: list[Mask]) -> Header:
    unseen = np.flatnonzero(~np.any(months_seen, axis=0)) + 1
    if len(unseen) == 12:
        raise MlozError("no step has both temperature and ozone in any column: all their values are missing")
    return replace(header, unseen_months=tuple(unseen.tolist()))


def _header(job: Job, paths: list[Path], forcings: Forcings | None) -> Header:
    main, settings = job.main, job.settings
    provenance: dict[str, str | int] = {
        "source_files": "\n".join(path.name for path in paths),
        "training_data": without_folders("\n".join(line for run in job.runs for line in run.describe()), paths),
        "training_periods": " ".join(f"{run.times.label(0)}:{run.times.label(-1)}" for run in job.runs),
        "calendar": main.times.calendar,
        "runs": len(job.runs),
        "climatology_run": job.climatology_run + 1,
        "ozone_axis": json.dumps(asdict(main.ozone.level_axis)),
        "cross_validation": settings.cv,
        "cv_score": "anomalies",
        "alphas": " ".join(map(repr, settings.alphas)),
        **stamp("train"),
    }
    return Header(main.times.step, settings.lag, provenance, settings.scheme, forcings=forcings)
