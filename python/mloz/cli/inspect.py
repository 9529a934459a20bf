"""`mloz inspect`."""

from typing import Any

from mloz.cli import options
from mloz.cli.console import out


@options.reading()
def inspect(files: options.Files, **reading: Any) -> None:
    """Describe a coefficient file or surface model, or what mloz sees in model output."""
    from mloz.cli.describe import describe

    out.print(*describe(files, **reading), sep="\n")
