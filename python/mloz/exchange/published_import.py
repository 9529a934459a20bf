"""`mloz import`: a set from the layout of the paper's own code."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import xarray as xr

from mloz.arrays import Floats, Ints
from mloz.coefficients import Coefficients, collect
from mloz.errors import MlozError
from mloz.exchange.published_layout import NAMES, row_bands, unit_factors
from mloz.io.authorship import stamp, without_folders
from mloz.io.output import PathLike, claim_file
from mloz.io.reading import Archive, Field, Inputs, Reader, ReadKeywords, ReadOptions
from mloz.io.reading.reader import time_mean
from mloz.io.reading.sources import find_sources
from mloz.runtime.keywords import public
from mloz.stability.feedback import limit_feedback
from mloz.statistics.climatology import MonthlyClimatology
from mloz.storage import ColumnSet, Header, Status


@public
def import_published(
    files: Inputs,
    sample: Inputs,
    output: PathLike | None = None,
    *,
    units: str,
    overwrite: bool = False,
    **reading: Unpack[ReadKeywords],
) -> Coefficients:
    """Make a set from the files that the mloz paper's own code writes.

    Parameters
    ----------
    files
        The files of one set, or their folder. Their variables are found by name.
    sample
        Temperature and ozone of the model that they were trained on, with every month of the year and in the
        horizontal order of the training data. It gives the grid, the levels and the climatology.
    output
        The file to write. Without it the set stays in memory.
    units
        Those of `y_mean` and `y_scale`: "mol/mol" or "kg/kg".
    overwrite
        Whether to replace an `output` that `import` did not write.
    **reading
        How to read the sample; see docs/files.md.

    Returns
    -------
    Coefficients

    Examples
    --------
    >>> sample = mloz.synth(years=1, latitudes=2, longitudes=1)
    >>> files = mloz.export_published(mloz.train(sample, scheme="paper"), "published", units="kg/kg")
    >>> len(mloz.import_published(files, sample, units="kg/kg"))
    2
    """
    factors, sources = unit_factors(units), find_sources(files)
    archive = Archive(sample, ReadOptions(**reading))
    paths = [source.origin for source in sources if isinstance(source.origin, Path)]
    with claim_file(output, "import", archive.paths + paths, overwrite=overwrite), ExitStack() as open_files:
        stored = _one_set([(str(source), open_files.enter_context(source.open())) for source in sources])
        temperature = archive.temperature()
        ozone = archive.ozone().on(temperature.grid, str(temperature))
        order = _published_order(temperature)
        _check_shapes(stored, order, temperature, ozone)
        climatology = _climatology(ozone)
        _check_against_sample(stored, factors, order, temperature, climatology)
        provenance = {
            "imported_from": ", ".join(Path(str(source)).name for source in sources),
            "training_data": without_folders("Sample: " + "\n  ".join(ozone.describe()), archive.paths),
            "calendar": ozone.times.calendar,
            "ozone_axis": json.dumps(asdict(ozone.level_axis)),
            **stamp("import"),
        }
        places = temperature.grid.in_standard_order().find(temperature.grid, "the set", str(temperature))

        def parts() -> Iterator[tuple[Ints, ColumnSet]]:
            for rows in row_bands(*order.shape):
                columns, arrays = order[rows].ravel(), _read_rows(stored, factors, rows)
                imported = _column_set(arrays, columns, temperature, ozone, climatology)
                yield places[columns], limit_feedback(imported, "paper")

        return collect(Header("day", 1, provenance), len(places), parts(), output)


def _one_set(files: list[tuple[str, xr.Dataset]]) -> dict[str, xr.Variable]:
    """The published variables. Nothing in them says which belong together, so each must occur once."""
    stored = {}
    for name in NAMES:
        holders = [(label, dataset.variables[name]) for label, dataset in files if name in dataset.variables]
        if len(holders) > 1:
            raise MlozError(f"both {holders[0][0]} and {holders[1][0]} hold {name}; name the files of one set only")
        if holders:
            stored[name] = holders[0][1]
    if absent := [name for name in NAMES if name not in stored and name != "alphas"]:
        raise MlozError(f"the published files lack {', '.join(absent)}; give all four of them")
    return stored


def _climatology(ozone: Field) -> Floats:
    """(column, month, level)"""
    if len(missing := np.setdiff1d(np.arange(12), ozone.times.months % 12)):
        raise MlozError(f"the climatology needs every month, but {ozone} lacks month {missing[0] + 1}")
    climatology = MonthlyClimatology(len(ozone.levels), len(ozone.grid))
    with Reader(ozone) as reader:
        for rows, values in reader.blocks():
            climatology.add(ozone.times.months[rows], values)
    if not climatology.observed().all():
        raise MlozError(f"{ozone} has points that are never given, so it cannot supply the climatology")
    return np.ascontiguousarray(climatology.filled().transpose(2, 0, 1))


def _read_rows(stored: dict[str, xr.Variable], factors: dict[str, float], rows: slice) -> dict[str, Any]:
    """Some latitudes, under mloz's names, in its units and with the column first."""
    arrays = {}
    for name, variable in stored.items():
        values = variable[..., rows, :].values * factors[name]
        # The usual marks for a missing value, 1e20 and 1e36, are finite.
        if not (np.abs(values) < 1e19).all() or (name == "x_scale" and values.min() <= 0):
            raise MlozError(f"{name} in the published files has missing or impossible values")
        arrays[NAMES[name]] = values.reshape(*values.shape[:-2], -1).T
    return arrays


def _column_set(
    arrays: dict[str, Any], columns: Ints, temperature: Field, ozone: Field, climatology: Floats
) -> ColumnSet:
    """The published arrays of these columns, completed from the sample."""
    shape = arrays["ozone_mean"].shape
    status = np.full((len(columns), len(ozone.levels)), Status.OUTSIDE_TRAINED_LEVELS, np.int8)
    status[:, : shape[1]] = Status.REGRESSION
    return ColumnSet(
        vertical=ozone.levels.vertical,
        first_target=0,
        lon=ozone.grid.lon[columns],
        lat=ozone.grid.lat[columns],
        temperature_levels=temperature.levels.positions[columns, : shape[1]],
        ozone_levels=ozone.levels.positions[columns],
        predictor_used=np.ones(shape, np.int8),
        climatology=climatology[columns],
        status=status,
        cv_r2=np.full(shape, np.nan, np.float32),
        samples=np.zeros(shape, np.int32),
        **({"alpha": np.full(shape, np.nan)} | arrays),
    )


def _published_order(temperature: Field) -> Ints:
    """(lat, lon): the sample's columns, with both axes in the order that its files have."""
    grid = temperature.grid
    if grid.is_list or len(grid.sizes) != 2:
        raise MlozError(f"the published layout needs latitudes by longitudes, but {temperature} has {grid.describe()}")
    columns = np.arange(len(grid)).reshape(tuple(grid.sizes.values()))
    return columns.T if np.ptp(grid.lat[columns[0]]) else columns


def _check_shapes(stored: dict[str, xr.Variable], order: Ints, temperature: Field, ozone: Field) -> None:
    count = stored["x_mean"].shape[0]
    for name in stored:
        wanted = (count,) * (2 if name == "coefs" else 1) + order.shape
        if stored[name].shape != wanted:
            raise MlozError(f"{name} has the shape {stored[name].shape}, but the sample's grid calls for {wanted}")
    lowest = [field.levels.select(levels=slice(count)) for field in (temperature, ozone)]
    if len(lowest[0]) < count or not lowest[0].matches(lowest[1]):
        raise MlozError(f"the sample must have temperature and ozone on the same lowest {count} levels")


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
