"""A set's monthly ozone as an ordinary field, to plot or to prescribe."""

import numpy as np
import xarray as xr

from mloz.coefficients import Coefficients
from mloz.errors import MlozError
from mloz.geometry.timeline import Timeline
from mloz.io.authorship import stamp
from mloz.io.output import PathLike, claim_file
from mloz.io.writing import OZONE_ATTRIBUTES, Axes, FieldWriter
from mloz.runtime.keywords import public
from mloz.storage import Status


@public
def export_climatology(
    coefficients: Coefficients | PathLike, output: PathLike | None = None, *, overwrite: bool = False
) -> xr.Dataset:
    """The set's twelve monthly means of ozone, on its own grid and levels, dated in the year 2000.

    Parameters
    ----------
    coefficients
        A set, or its file. If it has forcings, the climatology is that at their reference values.
    output
        The file to write. Without it the result stays in memory.
    overwrite
        Whether to replace an `output` that `export` did not write.

    Returns
    -------
    xarray.Dataset
        `o3` in mol/mol, missing where it was never observed.

    Examples
    --------
    >>> trained = mloz.train(mloz.synth(years=1, latitudes=2, longitudes=1))
    >>> mloz.export_climatology(trained).o3.shape
    (12, 85, 2, 1)
    """
    source = Coefficients.given(coefficients)
    if unseen := source.header.unseen_months:
        raise MlozError(f"the climatology needs every month, but {source} has never seen month {unseen[0]}")
    with claim_file(output, "export", source.paths, overwrite=overwrite):
        grid = source.grid.with_dimensions()
        order = source.grid.find(grid, source.label, "its own grid")
        calendar = str(source.header.provenance.get("calendar", "standard"))
        months = Timeline(calendar, "month", 12 * 2000 + np.arange(12))
        axes = Axes(grid, months, levels=source.ozone_levels.select(order), level_axis=source.ozone_axis)
        attributes = {"title": "Monthly ozone climatology; the year is nominal", **stamp("export")}
        writer = FieldWriter(axes, {"o3": OZONE_ATTRIBUTES}, attributes)
        ozone = source.array("climatology")[order].transpose(1, 2, 0)
        observed = source.array("status")[order].T != Status.NEVER_OBSERVED
        with writer.open(output):
            writer.write("o3", slice(None), np.where(observed, ozone, np.nan))
        return writer.result()
