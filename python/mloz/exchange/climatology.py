"""A set's monthly ozone as an ordinary field, to plot or to prescribe."""

from dataclasses import replace

import numpy as np
import xarray as xr

from mloz.arrays import Floats, Mask
from mloz.coefficients import Coefficients
from mloz.geometry.grid import Grid
from mloz.geometry.levels import Levels
from mloz.geometry.timeline import Timeline
from mloz.io.authorship import written_by
from mloz.io.output import PathLike, claim_file
from mloz.io.writing import OZONE_ATTRIBUTES, Axes, FieldWriter
from mloz.runtime.keywords import public
from mloz.storage import Status

_FILLED = {"long_name": "1 where ozone was never observed, and is that of the nearest column", "units": "1"}


@public
def export_climatology(
    coefficients: Coefficients | PathLike, output: PathLike | None = None, *, overwrite: bool = False
) -> xr.Dataset:
    """Return the set's twelve monthly means of ozone, on its own grid and levels, dated in the year 2000.

    A model cannot prescribe a field with holes. So a level that was never observed anywhere is left out, and any
    other hole takes the ozone of the nearest column that has the level.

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
        `o3` in mol/mol. If there were holes, `filled` is 1 in them.

    Examples
    --------
    >>> trained = mloz.train(mloz.synth(years=1, latitudes=2, longitudes=1))
    >>> mloz.export_climatology(trained).o3.shape
    (12, 85, 2, 1)
    """
    stored = Coefficients.given(coefficients)
    stored.require_every_month("it has no whole climatology")
    with claim_file(output, "export", stored.paths, overwrite=overwrite):
        grid = stored.header.places.added_to(stored.grid.with_dimensions())
        order = stored.grid.find(grid, stored.label, "its own grid")
        observed = stored.array("status")[order] != Status.NEVER_OBSERVED  # (column, level)
        kept = np.flatnonzero(observed.any(axis=0))
        observed = observed[:, kept]
        ozone = stored.array("climatology")[order][:, :, kept]

        levels = Levels(stored.vertical, stored.ozone_levels.positions[order][:, kept])
        level_axis = stored.ozone_axis
        if level_axis is not None:
            level_axis = replace(level_axis, labels=[level_axis.labels[level] for level in kept])
        calendar = str(stored.header.provenance.get("calendar", "standard"))
        months = Timeline(calendar, "month", 12 * 2000 + np.arange(12))
        comment = (
            f"{levels.describe()}; {len(stored.ozone_levels) - len(kept)} more were never observed, and are left out; "
            f"{(~observed).sum():,} holes are filled from the nearest column"
        )
        attributes = {
            "title": "Monthly ozone climatology; the year is nominal",
            "comment": comment,
            **written_by("export"),
        }
        variables = {"o3": OZONE_ATTRIBUTES}
        if not observed.all():
            variables["filled"] = _FILLED

        writer = FieldWriter(Axes(grid, months, levels=levels, level_axis=level_axis), variables, attributes)
        with writer.open(output):
            writer.write("o3", slice(None), _without_holes(ozone, observed, grid).transpose(1, 2, 0))
            if "filled" in variables:
                writer.write("filled", slice(None), np.tile(~observed.T, (12, 1, 1)).astype(np.float32))
        return writer.result()


def _without_holes(ozone: Floats, observed: Mask, grid: Grid) -> Floats:
    """Fill ozone (column, month, level) along its levels, on which it varies far less than from one to the next."""
    filled = ozone.copy()
    for level in np.flatnonzero(~observed.all(axis=0)):
        known = observed[:, level]
        known_places = Grid(grid.lon[known], grid.lat[known])
        nearest = known_places.nearest(grid.lon[~known], grid.lat[~known])
        filled[~known, :, level] = ozone[known, :, level][nearest]
    return filled
