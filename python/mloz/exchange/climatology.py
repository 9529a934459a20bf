"""The set's monthly ozone, for a host to prescribe in its control run."""

import numpy as np
import xarray as xr

from mloz.coefficients import Coefficients
from mloz.geometry.timeline import Timeline
from mloz.io.output import PathLike, check_output
from mloz.io.writing import OZONE_ATTRIBUTES, Axes, FieldWriter
from mloz.storage import Status


def export_climatology(coefficients: Coefficients | PathLike, output: PathLike | None = None) -> xr.Dataset:
    """Twelve monthly means on the set's own grid and levels, dated in the year 2000."""
    source = Coefficients.given(coefficients)
    if output is not None:
        check_output(output, source.paths)
    grid = source.grid.with_dimensions()
    order = source.grid.find(grid, source.label, "its own grid")
    months = Timeline(str(source.header.provenance.get("calendar", "standard")), "month", 12 * 2000 + np.arange(12))
    ozone = source.dataset["climatology"].values[order].transpose(1, 2, 0)
    observed = source.dataset["status"].values[order].T != Status.NEVER_OBSERVED
    axes = Axes(grid, months, levels=source.ozone_levels.select(order), level_axis=source.ozone_axis)
    writer = FieldWriter(axes, {"o3": OZONE_ATTRIBUTES}, {"title": "Monthly ozone climatology; the year is nominal"})
    with writer.open(output):
        writer.write("o3", slice(None), np.where(observed, ozone, np.nan))
    return writer.result()
