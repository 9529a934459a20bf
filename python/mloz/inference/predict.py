"""`mloz predict`, and `Coefficients.predict`."""

import xarray as xr

from mloz.inference.runner import RecordRunner
from mloz.io.output import PathLike, check_output
from mloz.io.reading import Archive, Inputs, ReadKeywords, ReadOptions
from mloz.io.writing import OZONE_ATTRIBUTES, Axes, FieldWriter
from mloz.runtime.memory import parse_memory
from mloz.runtime.progress import Progress
from mloz.runtime.threads import read_ahead
from mloz.storage import StoredSet


def predict(
    coefficients: StoredSet,
    inputs: Inputs,
    output: PathLike | None,
    engine: str | None,
    memory: str | int,
    progress: Progress,
    reading: ReadKeywords,
) -> xr.Dataset:
    budget = parse_memory(memory)
    archive = Archive(inputs, ReadOptions(**reading, lone_step=coefficients.header.time_step))
    if output is not None:
        check_output(output, archive.paths + coefficients.paths)
    temperature = archive.temperature()
    predictor = RecordRunner(coefficients, temperature, engine)
    stamps = temperature.valid_stamps(coefficients.header.lag)
    axes = Axes(temperature.grid, predictor.times, stamps, predictor.levels, predictor.level_axis)
    variables = {"o3": OZONE_ATTRIBUTES | {"cell_methods": "time: mean"}}
    writer = FieldWriter(axes, variables, {"title": f"Ozone predicted from temperature with {coefficients.name}"})
    with writer.open(output):
        for columns, blocks in predictor.bands(budget, progress):
            for block in read_ahead(blocks):
                writer.write("o3", block.rows, block.ozone, columns)
    return writer.result()
