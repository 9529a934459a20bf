"""`mloz export`: a set in the layout of the paper's own code."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import netCDF4

from mloz.coefficients import Coefficients
from mloz.errors import MlozError
from mloz.exchange.published_layout import FILES, NAMES, row_bands, unit_factors
from mloz.geometry.grid import Rectilinear
from mloz.io.output import PathLike, claim_folder, replacing
from mloz.runtime.keywords import public
from mloz.storage import Status


@public
def export_published(
    coefficients: Coefficients | PathLike, folder: PathLike, *, units: str, overwrite: bool = False
) -> list[Path]:
    """Write the four files that the mloz paper's UM code reads, with rows from the south and eastward from 0°.

    Parameters
    ----------
    coefficients
        A daily set without seasonal terms or forcings, or its file. The layout has no place for its bounds.
    folder
        Where to write them.
    units
        Those of `y_mean` and `y_scale`: "mol/mol" or "kg/kg".
    overwrite
        Whether to replace files of the same names that `export` did not write, such as the authors' own.

    Returns
    -------
    list of Path
        The files.

    Examples
    --------
    >>> trained = mloz.train(mloz.synth(years=1, latitudes=2, longitudes=1), scheme="paper")
    >>> [path.name for path in mloz.export_published(trained, "published", units="kg/kg")]
    ['coefs.nc', 'x_scaling.nc', 'y_scaling.nc', 'alphas.nc']
    """
    source, factors = Coefficients.given(coefficients), unit_factors(units)
    lattice = _lattice_if_it_fits(source)
    levels, (rows, row_length) = source.targets.stop, lattice.column.shape
    sizes = {"c": levels, "z": levels, "lat": rows, "lon": row_length}
    with claim_folder(folder, "export", FILES, source.paths, overwrite=overwrite) as path, ExitStack() as files:
        variables: dict[str, Any] = {}
        for name, contents in FILES.items():
            file = files.enter_context(netCDF4.Dataset(files.enter_context(replacing(path / name)), "w"))
            dims = [dim for dim in sizes if dim != "c" or "coefs" in contents]
            for dim in dims:
                file.createDimension(dim, sizes[dim])
            for published in contents:
                variables[published] = file.createVariable(published, "f8", dims, fill_value=False)
        for band in row_bands(rows, row_length):
            arrays = source.columns(lattice.column[band].ravel()).arrays()
            for published, own in NAMES.items():
                values = arrays[own].T.astype(float) / factors[published]
                variables[published][..., band, :] = values.reshape(*values.shape[:-1], -1, row_length)
    return [path / name for name in FILES]


def _lattice_if_it_fits(source: Coefficients) -> Rectilinear:
    """Only the bounds may be dropped, since they never touch the training data. Anything else changes the ozone."""
    header, targets, lattice = source.header, source.targets, source.grid.rectilinear
    on_predictors = source.ozone_levels.select(levels=targets).matches(source.temperature_levels)
    obstacles = {
        "a grid other than latitudes by longitudes": lattice is None,
        "seasonal terms (train with --no-seasonal or --scheme paper)": source.seasonal,
        "forcings": header.forcings is not None,
        "months that it has never seen": bool(header.unseen_months),
        "a time step or lag other than one day": (header.time_step, header.lag) != ("day", 1),
        "ozone and temperature on different levels, or --bottom": targets.start > 0 or not on_predictors,
        "points without a regression": (source.array("status")[:, targets] != Status.REGRESSION).any(),
    }
    if found := [obstacle for obstacle, present in obstacles.items() if present]:
        raise MlozError(f"the published layout cannot hold what {source} has: {'; '.join(found)}")
    assert lattice is not None
    return lattice
