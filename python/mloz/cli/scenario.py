"""`mloz scenario`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mloz.cli import options
from mloz.cli.console import out


def scenario(
    coefficients: options.CoefficientFile,
    table: Annotated[Path, Argument(metavar="TABLE.csv", help="Dates, and the series that the set was trained with.")],
    output: options.OutputFile,
    extrapolate: Annotated[bool, Option("--extrapolate", help="Accept values well outside the trained range.")] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Store a series of forcings in a set, for a host to follow."""
    import mloz
    from mloz.coefficients.summary import describe_forcings

    following = mloz.scenario(coefficients, table, output, extrapolate=extrapolate, overwrite=overwrite)
    out.print(*describe_forcings(following.header), f"Wrote {output}", sep="\n")
