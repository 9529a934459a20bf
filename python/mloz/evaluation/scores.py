"""`mloz.score`: a coefficient set on held-out data."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import xarray as xr

from mloz.errors import MlozError
from mloz.evaluation.comparison import Comparison
from mloz.evaluation.limits import limit_variables, limit_warnings, matrix_variables, overlap_warnings
from mloz.evaluation.offline import Trial
from mloz.evaluation.points import Place, choose_points
from mloz.evaluation.skill import skill_variables
from mloz.evaluation.variables import variable
from mloz.evaluation.zones import Zones
from mloz.io.forcing_table import ForcingInput, table_paths
from mloz.io.output import PathLike
from mloz.io.reading import Archive, Inputs, ReadKeywords, ReadOptions
from mloz.runtime.keywords import public
from mloz.runtime.memory import DEFAULT_MEMORY, parse_memory
from mloz.runtime.progress import Progress, share_of, silent
from mloz.storage import StoredSet

_PROVENANCE = {"training_data": "Trained on", "imported_from": "Imported from", "transferred_from": "Transferred from"}


@public
def score(
    coefficients: StoredSet | PathLike,
    inputs: Inputs,
    *,
    forcing: ForcingInput | Sequence[ForcingInput] | None = None,
    extrapolate: bool = False,
    forced: Inputs | None = None,
    forced_coefficients: StoredSet | PathLike | None = None,
    forced_period: str | None = None,
    points: Sequence[Place] = (),
    column: Place | None = None,
    engine: str | None = None,
    memory: str | int = DEFAULT_MEMORY,
    progress: Progress = silent,
    **reading: Unpack[ReadKeywords],
) -> xr.Dataset:
    """The skill of a set on held-out data, as numbers. `evaluate` also draws them.

    Parameters
    ----------
    coefficients
        The set, or its file.
    inputs
        Temperature and the true ozone: paths, globs, folders or xarray objects.
    forcing
        The table of the set's forcings, in place of any scenario that it holds. With `forced`, one for each run.
    extrapolate
        Whether to accept forcings well outside the trained range.
    forced
        A second run, under a forcing, for the response.
    forced_coefficients
        The set for that run, if it has its own.
    forced_period
        The dates of that run, if not the first one's.
    points
        Where to keep whole series, each such as "0,180,30km" or (45, 10, "50hPa").
    column
        Whose coefficient matrix to keep, such as "0,180" or (0, 180).
    engine
        "fortran" or "numpy". The default is Fortran, where it was built.
    memory
        The most memory to use.
    progress
        Called with the finished share.
    **reading
        How to read the files; see docs/files.md.

    Returns
    -------
    xarray.Dataset
        The metrics that docs/evaluation.md lists.

    Examples
    --------
    >>> data = mloz.synth(years=8, latitudes=2, longitudes=1)
    >>> metrics = mloz.score(mloz.train(data, period=":2006"), data, period="2007")
    >>> bool(metrics.rmse.sel(layer="32-50 km") < metrics.climatology_rmse.sel(layer="32-50 km"))
    True
    """
    budget = parse_memory(memory)
    trials, _ = open_trials(
        coefficients, inputs, forcing, extrapolate, forced, forced_coefficients, forced_period, engine, budget, reading
    )
    metrics = score_trials(trials, points, column, budget, progress)
    for warning in metrics.attrs["warnings"].splitlines():
        warnings.warn(warning, stacklevel=3)
    return metrics


def open_trials(
    coefficients: StoredSet | PathLike,
    inputs: Inputs,
    forcing: ForcingInput | Sequence[ForcingInput] | None,
    extrapolate: bool,
    forced: Inputs | None,
    forced_coefficients: StoredSet | PathLike | None,
    forced_period: str | None,
    engine: str | None,
    memory: int,
    reading: ReadKeywords,
) -> tuple[list[Trial], list[Path]]:
    """From the arguments of `score`: the control and any forced run, and all the files that they read."""
    if forced is None and (forced_coefficients is not None or forced_period):
        raise MlozError("--forced-coefficients and --forced-period need a run: give it with --forced")
    source, options = StoredSet.given(coefficients), ReadOptions(**reading)
    runs = [(source, Archive(inputs, options, memory))]
    if forced is not None:
        second = source if forced_coefficients is None else StoredSet.given(forced_coefficients)
        runs.append((second, Archive(forced, replace(options, period=forced_period or options.period), memory)))
    tables = (
        [None] * len(runs) if forcing is None else list(forcing) if isinstance(forcing, list | tuple) else [forcing]
    )
    if len(tables) != len(runs):
        raise MlozError(f"give one --forcing table for each run: there are {len(tables)} for {len(runs)}")
    trials = [Trial(*run, table, extrapolate, engine) for run, table in zip(runs, tables, strict=True)]
    if len({trial.truth.levels.vertical for trial in trials}) > 1:
        raise MlozError("one set is on heights and the other on pressures; mloz does not convert one to the other")
    paths = [path for used, archive in runs for path in used.paths + archive.paths]
    return trials, paths + table_paths(*tables)


def score_trials(
    trials: list[Trial], points: Sequence[Place], column: Place | None, memory: int, progress: Progress
) -> xr.Dataset:
    control, truth = trials[0], trials[0].truth
    zones = Zones([trial.truth.grid for trial in trials])
    chosen = choose_points(points, zones, truth.grid, truth.levels)
    matrix = matrix_variables(control, column, zones)
    # Temperature serves the response, and gives the pressures for a column on heights.
    with_temperature = len(trials) > 1 or truth.levels.vertical == "height"
    first, *forced = (
        trial.run(zones, chosen, with_temperature, memory, share_of(progress, number, len(trials)))
        for number, trial in enumerate(trials)
    )
    comparison = Comparison(first.predicted, first.true, zones, truth.levels)
    metrics = comparison.dataset(chosen).assign(skill_variables(first.skill, truth, zones) | matrix)
    metrics.update(limit_variables(control, first.outside, metrics))
    metrics.coords["cell_lat"] = variable("cell", truth.grid.lat, "latitude", "degrees_north")
    metrics.coords["cell_lon"] = variable("cell", truth.grid.lon, "longitude", "degrees_east")
    if forced:
        metrics.update(comparison.response(forced[0].predicted, forced[0].true))
    overlaps = overlap_warnings(*trials)
    return metrics.assign_attrs(
        title=f"Evaluation of {control.coefficients.name}",
        sources="\n\n".join(line for trial in trials for line in _sources(trial)),
        time_step=truth.times.step,
        overlaps_training=int(bool(overlaps)),
        warnings="\n".join(overlaps + limit_warnings(metrics)),
    )


def _sources(trial: Trial) -> list[str]:
    header = trial.coefficients.header
    lines = [f"Set: {trial.coefficients.name}, of the {header.scheme} scheme, by the {header.time_step}"]
    if header.forcings:
        lines.append(f"Forcings: {', '.join(header.forcings.names)}")
    lines += [f"{title}: {header.provenance[name]}" for name, title in _PROVENANCE.items() if name in header.provenance]
    return ["Scored on " + "\n  ".join(trial.truth.describe()), "\n".join(lines)]
