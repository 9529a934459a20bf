"""`mloz generate`."""

from typing import Annotated

from typer import Option

from mloz.cli import options
from mloz.cli.console import out


def generate(
    coefficients: options.CoefficientFile,
    host: Annotated[str, Option(metavar="icon|um|c", help="Whose adapter to include.")],
    output: options.OutputFolder,
) -> None:
    """Write mo_mloz as plain sources, with a Makefile and a self-check."""
    from mloz.hosts import source_drop

    source_drop.generate(coefficients, output, host=host)
    out.print(f"Wrote {output}. Prove your compiler with: make -C {output} check FC=... FFLAGS=...")
