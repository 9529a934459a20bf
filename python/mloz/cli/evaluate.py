"""`mloz evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from mloz.cli import options
from mloz.cli.console import errors, out, print_table, progress_bar
from mloz.errors import MlozError
from mloz.runtime.memory import DEFAULT_MEMORY

if TYPE_CHECKING:
    from mloz.io.reading import ReadKeywords


def evaluate(
    files: Annotated[
        list[str], Argument(metavar="[COEFFS.nc] FILE...", help="A set and held-out data; with --against, a run.")
    ],
    output: options.OutputFolder,
    against: Annotated[list[str] | None, Option(metavar="GLOB", help="A reference run to compare with.")] = None,
    forced: Annotated[list[str] | None, Option(metavar="GLOB", help="A forced run, to show the response.")] = None,
    forced_against: Annotated[list[str] | None, Option(metavar="GLOB", help="Its reference, with --against.")] = None,
    forced_coefficients: Annotated[Path | None, Option(metavar="FILE", help="The set for the forced run.")] = None,
    forced_period: options.Period = None,
    point: Annotated[
        list[str] | None, Option(metavar="LAT,LON,LEVEL", help="A point to plot, such as 0,180,30km; may be repeated.")
    ] = None,
    column: Annotated[str, Option(metavar="LAT,LON", help="Whose coefficient matrix to show.")] = "0,180",
    engine: options.Engine = None,
    period: options.Period = None,
    temperature: options.Temperature = None,
    ozone: options.Ozone = None,
    ozone_units: options.OzoneUnits = None,
    grid: options.GridFiles = None,
    stamp: options.Stamp = None,
    memory: options.Memory = DEFAULT_MEMORY,
) -> None:
    """Score a set on held-out data, or compare two runs, in an HTML report."""
    from mloz import evaluation
    from mloz.coefficients import is_coefficient_file

    reading: ReadKeywords = {
        "period": period,
        "temperature": temperature,
        "ozone": ozone,
        "ozone_units": ozone_units,
        "grid": grid,
        "stamp": stamp,
    }
    if (forced_against and not against) or (forced_coefficients and against):
        raise MlozError("--forced-against goes with --against, and --forced-coefficients without it")
    with progress_bar("Evaluating") as progress:
        shared: dict[str, Any] = {
            "forced": forced,
            "forced_period": forced_period,
            "points": point or (),
            "progress": progress,
        }
        if against:
            # The set that made the run may be named, as without --against; the comparison has no use for it.
            run = files[1:] if is_coefficient_file(files[0]) else files
            metrics = evaluation.compare(run, against, output, forced_against=forced_against, **shared, **reading)
        else:
            shared |= {"forced_coefficients": forced_coefficients, "column": column, "engine": engine, "memory": memory}
            metrics = evaluation.evaluate(files[0], files[1:], output, **shared, **reading)
    print_metrics(metrics, output)


def print_metrics(metrics: dict[str, Any], folder: Path) -> None:
    from mloz.report import PAGE, number

    if "skill" in metrics:
        headings = ["Layer", "Median R2", "climatology's", "RMSE (ppmv)", "climatology's", "Share better"]
        print_table(headings, ([name, *(number(v, 3) for v in row.values())] for name, row in metrics["skill"].items()))
    else:
        headings = ["Layer", "Bias (%)", "largest", "Ratio of std", "Drift (%/decade)"]
        print_table(
            headings, ([name, *(number(v, 2) for v in row.values())] for name, row in metrics["climate"].items())
        )
    for warning in metrics["warnings"]:
        errors.print(f"mloz: WARNING: {warning}")
    out.print(f"Wrote {folder / PAGE}")
