"""`mloz generate`."""

from typing import Annotated

from typer import Option

from mloz.cli import options
from mloz.cli.console import out


def generate(
    coefficients: options.CoefficientFile,
    host: Annotated[str, Option(metavar="NAME", help="Whose adapter to include, such as icon, comin, um or c.")],
    output: options.OutputFolder,
    overwrite: options.Overwrite = False,
) -> None:
    """Write mo_mloz as plain sources, with a Makefile and a self-check."""
    from mloz.hosts import source_drop

    source_drop.generate(coefficients, output, host=host, overwrite=overwrite)
    out.print(f"Wrote {output}. Prove your compiler with: make -C {output} check FC=... FFLAGS=...")
