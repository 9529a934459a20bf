"""`mloz.predict`, which is also `Coefficients.predict`."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Unpack

import numpy as np
import xarray as xr

from mloz.inference.ensemble import ensemble_axes, members
from mloz.inference.lazy import is_lazy, lazy_fields
from mloz.inference.pipeline import Choices, Pipeline
from mloz.inference.resampling import parse_pressures
from mloz.io.authorship import stamp
from mloz.io.forcing_table import ForcingInput, table_paths
from mloz.io.output import PathLike, claim_file
from mloz.io.reading import PREDICTED, Archive, Inputs, ReadKeywords, ReadOptions
from mloz.io.writing import OZONE_ATTRIBUTES, FieldWriter
from mloz.runtime.keywords import public
from mloz.runtime.memory import DEFAULT_MEMORY, parse_memory
from mloz.runtime.progress import Progress, share_of, silent
from mloz.runtime.threads import read_ahead
from mloz.storage import StoredSet
from mloz.storage.scenario import extrapolation_notes, with_scenario


@public
def predict(
    coefficients: StoredSet | PathLike,
    inputs: Inputs,
    output: PathLike | None = None,
    *,
    forcing: ForcingInput | None = None,
    extrapolate: bool = False,
    monthly: bool = False,
    pressure_levels: str | Sequence[str | float] | None = None,
    engine: str | None = None,
    memory: str | int = DEFAULT_MEMORY,
    overwrite: bool = False,
    progress: Progress = silent,
    **reading: Unpack[ReadKeywords],
) -> xr.Dataset:
    """Predict ozone from temperature.

    Parameters
    ----------
    coefficients
        A set, or the path of its file.
    inputs
        Daily or monthly temperature on any of the set's columns: paths, globs, folders, xarray objects or a list of
        those. An ensemble dimension is kept.
    output
        The file to stream the ozone to. Without one it stays in memory, or is lazy if the input is a Dask array.
    forcing
        For a set that was trained with forcings: their series, as a CSV file or a DataFrame.
    extrapolate
        Whether to predict for a climate, or forcings, outside those that the set was trained on.
    monthly
        Whether to give monthly means of daily predictions.
    pressure_levels
        Levels to interpolate the ozone to, in hPa or with their units.
    engine
        "fortran" or "numpy". The default is Fortran, where it was built.
    memory
        The most memory to work in, such as "4GB".
    overwrite
        Whether to replace an output that `predict` did not write.
    progress
        Called with the finished share of the work.
    **reading
        How to read the files; see docs/files.md.

    Returns
    -------
    xarray.Dataset
        `o3` in mol/mol, on the input's own horizontal dimensions, and dated when it is valid. Where its levels
        move, the coordinate `air_pressure` or `altitude` has their positions at each step.

    Examples
    --------
    >>> data = mloz.synth(years=1, latitudes=2, longitudes=1)
    >>> coefficients = mloz.train(data)
    >>> mloz.predict(coefficients, data["ta"])["o3"].shape
    (360, 85, 2, 1)
    >>> coefficients.predict(data, monthly=True, pressure_levels=[100, 10, 1])["o3"].shape
    (12, 3, 2, 1)
    """
    source, budget = StoredSet.given(coefficients), parse_memory(memory)
    pressures = None if pressure_levels is None else parse_pressures(pressure_levels)
    choices = Choices(engine, extrapolate, monthly, pressures)
    archive = Archive(inputs, ReadOptions(**reading, lone_step=source.header.time_step), memory=budget)
    ensemble = ensemble_axes(archive)

    def prepare(member: Archive) -> Pipeline:
        temperature = member.temperature(source.vertical)
        return Pipeline(with_scenario(source, forcing, extrapolate, temperature.times), temperature, choices)

    with claim_file(output, "predict", archive.paths + source.paths + table_paths(forcing), overwrite=overwrite):
        pipelines = (prepare(member) for member in members(archive, ensemble))
        first = next(pipelines)
        if first.new_levels:
            first.new_levels.refuse_levels_without_ozone()
        names = first.names
        attributes = {"title": f"Ozone predicted from temperature with {source.name}", **stamp("predict")}
        if notes := extrapolation_notes(first.runner.coefficients.header, first.temperature.times):
            attributes["extrapolated"] = "; ".join(notes)
        writer = FieldWriter(
            replace(first.axes, ensemble=ensemble),
            {"o3": OZONE_ATTRIBUTES | PREDICTED | {"cell_methods": "time: mean"}},
            attributes,
        )
        if output is None and is_lazy(first.temperature):
            fields = np.stack([lazy_fields(each, budget) for each in chain([first], pipelines)], axis=1)
            return writer.holding(dict(zip(names, fields, strict=True)))
        places = list(np.ndindex(*map(len, ensemble.values())))
        with writer.open(output):
            for number, pipeline in enumerate(chain([first], pipelines)):
                for columns, blocks in pipeline.bands(budget, share_of(progress, number, len(places))):
                    for block in read_ahead(blocks):
                        for name, values in zip(names, block.fields, strict=True):
                            writer.write(name, block.rows, values, columns, places[number])
        return writer.result()
