"""`mloz train`."""

from contextlib import nullcontext
from typing import Annotated

from typer import Argument, Option

from mloz.cli import options
from mloz.cli.console import out, progress_bar
from mloz.errors import MlozError
from mloz.runtime.memory import DEFAULT_MEMORY, keep_heap_compact


def train(
    output: options.OutputFile,
    files: Annotated[list[str] | None, Argument(metavar="FILE...", help=options.FILES_HELP)] = None,
    run: Annotated[
        list[str] | None, Option(metavar="GLOB", help="One experiment's files; repeat it to pool several.")
    ] = None,
    climatology_run: Annotated[
        str | None,
        Option(metavar="N|GLOB", help="The pooled run, counted from 1, whose climatology the set keeps."),
    ] = None,
    period: options.Period = None,
    top: Annotated[str | None, Option(metavar="LEVEL", help="The default is 50km, or 0.79hPa.")] = None,
    bottom: Annotated[str | None, Option(metavar="LEVEL", help="Such as 5km or 300hPa.")] = None,
    alphas: Annotated[str | None, Option(metavar="A,B,...", help="The default is the 20 published.")] = None,
    lag: Annotated[int, Option(metavar="0|1", help="Steps from a temperature to its ozone.")] = 1,
    cv: Annotated[str, Option(metavar="kfold|timeseries", help="How the three folds are cut.")] = "kfold",
    seasonal: Annotated[bool, Option("--seasonal", help="Remove three annual harmonics first.")] = False,
    temperature: options.Temperature = None,
    ozone: options.Ozone = None,
    ozone_units: options.OzoneUnits = None,
    grid: options.GridFiles = None,
    stamp: options.Stamp = None,
    workers: Annotated[int | None, Option(metavar="N", help="The default is the cores, up to 4.")] = None,
    memory: options.Memory = DEFAULT_MEMORY,
    mpi: Annotated[bool, Option("--mpi", help="Share the work among the ranks of mpiexec.")] = False,
) -> None:
    """Learn ozone from temperature, and write a coefficient file."""
    from mloz import training
    from mloz.coefficients.summary import summarise
    from mloz.training.cluster import mpi_workers

    keep_heap_compact()
    with mpi_workers() if mpi else nullcontext((None, workers)) as team:
        if team is None:
            return
        with progress_bar("Training") as progress:
            coefficients = training.train(
                files or (),
                output,
                runs=run or (),
                climatology_run=_run_number(climatology_run, run or [], first=2 if files else 1),
                top=top,
                bottom=bottom,
                alphas=alphas,
                lag=lag,
                cv=cv,
                seasonal=seasonal,
                executor=team[0],
                workers=team[1],
                memory=memory,
                progress=progress,
                period=period,
                temperature=temperature,
                ozone=ozone,
                ozone_units=ozone_units,
                grid=grid,
                stamp=stamp,
            )
    out.print(*summarise(coefficients), f"Wrote {output}", sep="\n")


def _run_number(named: str | None, runs: list[str], first: int) -> int | None:
    if named in runs:
        return runs.index(named) + first
    if named is not None and not named.isdecimal():
        raise MlozError(f"--climatology-run {named} is neither a number nor one of the --run options")
    return None if named is None else int(named)
