"""`mloz inspect`."""

from mloz.cli import options
from mloz.cli.console import out


def inspect(
    files: options.Files,
    temperature: options.Temperature = None,
    ozone: options.Ozone = None,
    ozone_units: options.OzoneUnits = None,
    grid: options.GridFiles = None,
    stamp: options.Stamp = None,
) -> None:
    """Describe a coefficient file or surface model, or what mloz sees in model output."""
    from mloz.cli.describe import describe

    lines = describe(files, temperature=temperature, ozone=ozone, ozone_units=ozone_units, grid=grid, stamp=stamp)
    out.print(*lines, sep="\n")
