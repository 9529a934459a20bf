"""The four files that the paper's UM code reads. They hold no grid, units or climatology."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any, Unpack

import netCDF4
import numpy as np
import xarray as xr

from mloz.arrays import Floats, Ints
from mloz.coefficients import Coefficients, collect
from mloz.errors import MlozError
from mloz.io.output import PathLike, check_output, replacing
from mloz.io.reading import Archive, Field, Inputs, ReadKeywords, ReadOptions
from mloz.io.reading.reader import time_mean
from mloz.io.reading.sources import find_sources
from mloz.io.reading.units import ozone_conversion
from mloz.statistics.monthly import monthly_means
from mloz.storage import ColumnSet, Header, Status

_FILES = {
    "coefs.nc": {"coefs": "coefficient"},
    "x_scaling.nc": {"x_mean": "temperature_mean", "x_scale": "temperature_scale"},
    "y_scaling.nc": {"y_mean": "ozone_mean", "y_scale": "ozone_scale"},
    "alphas.nc": {"alphas": "alpha"},
}
_NAMES = {published: own for variables in _FILES.values() for published, own in variables.items()}


def _factors(units: str) -> dict[str, float]:
    """From each published variable to mloz's."""
    factor = ozone_conversion(units, "", units, "--units").factor
    return {name: factor if name.startswith("y_") else 1.0 for name in _NAMES}


def export_published(coefficients: Coefficients | PathLike, folder: PathLike, *, units: str) -> list[Path]:
    """Rows run from the south and eastward from 0. `units` are those of the ozone scalings."""
    source, factors = Coefficients.given(coefficients), _factors(units)
    lattice, targets = source.grid.lattice, source.targets
    if lattice is None:
        raise MlozError(
            f"the published layout needs latitudes by longitudes, but {source} has {source.grid.describe()}"
        )
    on_predictors = source.ozone_levels.select(levels=targets).matches(source.temperature_levels)
    obstacles = {
        "seasonal terms": source.seasonal,
        "a time step or lag other than one day": (source.header.time_step, source.header.lag) != ("day", 1),
        "ozone and temperature on different levels, or --bottom": targets.start > 0 or not on_predictors,
        "points without a regression": (source.dataset["status"].values[:, targets] != Status.REGRESSION).any(),
    }
    if found := [obstacle for obstacle, present in obstacles.items() if present]:
        raise MlozError(f"the published layout cannot hold what {source} has: {'; '.join(found)}")
    Path(folder).mkdir(parents=True, exist_ok=True)
    sizes = dict(zip(("c", "z", "lat", "lon"), (targets.stop, targets.stop, *lattice.column.shape), strict=True))
    with ExitStack() as stack:
        variables: dict[str, Any] = {}
        for name, contents in _FILES.items():
            partial = stack.enter_context(replacing(Path(folder) / name, source.paths))
            file = stack.enter_context(netCDF4.Dataset(partial, "w"))
            dims = list(sizes)[0 if "coefs" in contents else 1 :]
            for dim in dims:
                file.createDimension(dim, sizes[dim])
            variables |= {
                published: file.createVariable(published, "f8", dims, fill_value=False) for published in contents
            }
        for rows in _row_bands(*lattice.column.shape):
            arrays = source.columns(lattice.column[rows].ravel()).arrays()
            for published, own in _NAMES.items():
                values = arrays[own].T.astype(float) / factors[published]
                variables[published][..., rows, :] = values.reshape(*values.shape[:-1], -1, sizes["lon"])
    return [Path(folder) / name for name in _FILES]


def import_published(
    files: Inputs, sample: Inputs, output: PathLike | None = None, *, units: str, **reading: Unpack[ReadKeywords]
) -> Coefficients:
    """`sample` is output of the model that the files were trained on, with every month of the year.

    It gives the grid, in its own order, the levels and the climatology. `units` are those of `y_mean`.
    """
    factors, sources = _factors(units), find_sources(files)
    stored = {str(name): variable for source in sources for name, variable in source.open().variables.items()}
    if absent := [name for name in _NAMES if name not in stored and name != "alphas"]:
        raise MlozError(f"the published files lack {', '.join(absent)}; give all four of them")
    archive = Archive(sample, ReadOptions(**reading))
    if output is not None:
        check_output(output, archive.paths + [Path(str(source)) for source in sources if Path(str(source)).exists()])
    temperature = archive.temperature()
    grid = temperature.grid
    ozone = archive.ozone().on(grid, str(temperature))
    own_order = _published_order(temperature)
    count = _check_shapes(stored, own_order, temperature, ozone)
    if len(missing := np.setdiff1d(np.arange(12), ozone.times.months % 12)):
        raise MlozError(f"the climatology needs every month, but {ozone} lacks month {missing[0] + 1}")
    climatology, observed = monthly_means(ozone)
    if not observed.all():
        raise MlozError(f"{ozone} has points that are never given, so it cannot supply the climatology")
    _check_against_sample(stored, factors, own_order, temperature, climatology)
    places = grid.in_standard_order().find(grid, "the set", str(temperature))

    def parts() -> Iterator[tuple[Ints, ColumnSet]]:
        for rows in _row_bands(*own_order.shape):
            columns = own_order[rows].ravel()
            arrays = {"alpha": np.full((len(columns), count), np.nan)}
            for name in _NAMES.keys() & stored.keys():
                values = stored[name][..., rows, :].values * factors[name]
                if not np.isfinite(values).all() or (name == "x_scale" and values.min() <= 0):
                    raise MlozError(f"{name} in the published files has missing or impossible values")
                arrays[_NAMES[name]] = values.reshape(*values.shape[:-2], -1).T
            status = np.full((len(columns), len(ozone.levels)), Status.OUTSIDE_TRAINED_LEVELS, np.int8)
            status[:, :count] = Status.REGRESSION
            yield (
                places[columns],
                ColumnSet(
                    vertical=ozone.levels.vertical,
                    first_target=0,
                    lon=grid.lon[columns],
                    lat=grid.lat[columns],
                    temperature_levels=temperature.levels.positions[columns, :count],
                    ozone_levels=ozone.levels.positions[columns],
                    predictor_used=np.ones((len(columns), count), np.int8),
                    climatology=climatology[columns],
                    status=status,
                    cv_r2=np.full((len(columns), count), np.nan, np.float32),
                    samples=np.zeros((len(columns), count), np.int32),
                    **arrays,
                ),
            )

    provenance = {
        "imported_from": ", ".join(Path(str(source)).name for source in sources),
        "training_data": "Sample: " + "\n  ".join(ozone.describe()),
        "calendar": ozone.times.calendar,
        "ozone_axis": json.dumps(asdict(ozone.level_axis)),
    }
    return collect(Header("day", 1, provenance), len(grid), parts(), output)


def _row_bands(rows: int, row_length: int) -> Iterator[slice]:
    step = max(1, 2048 // row_length)
    return (slice(start, start + step) for start in range(0, rows, step))


def _published_order(temperature: Field) -> Ints:
    """(lat, lon): the sample's columns, with both axes in the order that its files have."""
    grid = temperature.grid
    if grid.is_list or len(grid.sizes) != 2:
        raise MlozError(f"the published layout needs latitudes by longitudes, but {temperature} has {grid.describe()}")
    columns = np.arange(len(grid)).reshape(tuple(grid.sizes.values()))
    return columns.T if np.ptp(grid.lat[columns[0]]) else columns


def _check_shapes(stored: dict[str, xr.Variable], order: Ints, temperature: Field, ozone: Field) -> int:
    """The number of trained levels."""
    count = stored["x_mean"].shape[0]
    for name in _NAMES.keys() & stored.keys():
        wanted = (count,) * (2 if name == "coefs" else 1) + order.shape
        if stored[name].shape != wanted:
            raise MlozError(f"{name} has the shape {stored[name].shape}, but the sample's grid calls for {wanted}")
    lowest = [field.levels.select(levels=slice(count)) for field in (temperature, ozone)]
    if len(lowest[0]) < count or not lowest[0].matches(lowest[1]):
        raise MlozError(f"the sample must have temperature and ozone on the same lowest {count} levels")
    return count


def _check_against_sample(
    stored: dict[str, xr.Variable], factors: dict[str, float], order: Ints, temperature: Field, climatology: Floats
) -> None:
    """The stored means betray wrong units, and a sample that is stored the other way round."""
    x_mean, y_mean = stored["x_mean"].values, stored["y_mean"].values * factors["y_mean"]
    ratio = np.median(y_mean / climatology.mean(axis=1).T[: len(y_mean), order])
    if not 0.75 < ratio < 1.3:
        raise MlozError(f"y_mean is {ratio:.3g} times the sample's ozone; check --units")
    sample = time_mean(temperature.at_levels(slice(len(x_mean))))[:, order]
    misfit = np.nanmean(np.abs(x_mean - sample))
    others = {
        "latitudes the other way": sample[:, ::-1],
        "longitudes from the other meridian": np.roll(sample, sample.shape[2] // 2, axis=2),
    }
    for change, other in others.items():
        if np.nanmean(np.abs(x_mean - other)) < 0.7 * misfit:
            raise MlozError(
                f"x_mean fits the sample better with its {change}; store the sample as the training data was"
            )
    if misfit > 30:
        raise MlozError(
            f"x_mean differs from the sample's temperature by {misfit:.0f} K; it must be in K, bottom first"
        )
