"""How a coefficient set is laid out in NetCDF4."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import netCDF4
import numpy as np

from mloz.arrays import Ints
from mloz.coefficients.columns import ColumnSet, Status
from mloz.geometry.levels import LEVEL_UNITS
from mloz.geometry.timeline import Step

FORMAT_NAME = "mloz coefficients"
FORMAT_VERSION = 1
_CHUNK_COLUMNS = 256


class Variable(NamedTuple):
    dtype: str
    dims: tuple[str, ...]
    """After `column`."""
    units: str | None
    """None for the units of the vertical coordinate."""
    long_name: str


VARIABLES = {
    "lon": Variable("f8", (), "degrees_east", "longitude"),
    "lat": Variable("f8", (), "degrees_north", "latitude"),
    "temperature_levels": Variable("f8", ("predictor",), None, "position of the temperature levels"),
    "ozone_levels": Variable("f8", ("level",), None, "position of the ozone levels"),
    "coefficient": Variable("f4", ("target", "predictor"), "1", "ridge coefficient, standardised"),
    "predictor_used": Variable("i1", ("predictor",), "1", "1 where the level is a predictor"),
    "temperature_mean": Variable("f8", ("predictor",), "K", "temperature mean"),
    "temperature_scale": Variable("f8", ("predictor",), "K", "temperature standard deviation"),
    "ozone_mean": Variable("f8", ("target",), "mol mol-1", "ozone at the mean temperature"),
    "ozone_scale": Variable("f8", ("target",), "mol mol-1", "ozone standard deviation"),
    "climatology": Variable("f4", ("month", "level"), "mol mol-1", "monthly mean ozone"),
    "status": Variable("i1", ("level",), "1", "source of the point's ozone"),
    "alpha": Variable("f8", ("target",), "1", "ridge penalty"),
    "cv_r2": Variable("f4", ("target",), "1", "cross-validated coefficient of determination"),
    "samples": Variable("i4", ("target",), "1", "number of training pairs"),
    "temperature_harmonics": Variable("f4", ("harmonic", "predictor"), "K", "annual cycle of temperature"),
    "ozone_harmonics": Variable("f4", ("harmonic", "target"), "mol mol-1", "annual cycle of ozone"),
}
SEASONAL_VARIABLES = ("temperature_harmonics", "ozone_harmonics")


@dataclass(frozen=True)
class Header:
    """What holds for the whole set."""

    time_step: Step
    lag: int
    provenance: Mapping[str, str | int]
    """Where the set came from; stored as global attributes."""


def global_attributes(header: Header, columns: ColumnSet) -> dict[str, str | np.int32]:
    attributes: dict[str, str | int] = {
        **header.provenance,
        "format": FORMAT_NAME,
        "format_version": FORMAT_VERSION,
        "mloz_version": version("mloz"),
        "time_step": header.time_step,
        "lag": header.lag,
        "vertical": columns.vertical,
        "first_target": columns.first_target,
    }
    return {name: value if isinstance(value, str) else np.int32(value) for name, value in attributes.items()}


def write(path: Path, header: Header, column_count: int, parts: Iterable[tuple[Ints, ColumnSet]]) -> None:
    """Each part comes with the places of its columns. Only one is in memory at a time."""
    with netCDF4.Dataset(path, "w", format="NETCDF4") as file:
        for places, part in parts:
            if not file.variables:
                _define(file, header, column_count, part)
            starts = np.flatnonzero((np.diff(places, prepend=-2) != 1) | (places % _CHUNK_COLUMNS == 0))
            for name, values in part.arrays().items():
                for first, stop in pairwise([*starts, len(places)]):
                    file[name][places[first] : places[stop - 1] + 1] = values[first:stop]


def _define(file: netCDF4.Dataset, header: Header, column_count: int, sample: ColumnSet) -> None:
    file.setncatts(global_attributes(header, sample))
    file.createDimension("column", column_count)
    for name, values in sample.arrays().items():
        layout = VARIABLES[name]
        for dim, size in zip(layout.dims, values.shape[1:], strict=True):
            if dim not in file.dimensions:
                file.createDimension(dim, size)
        # Unchunked variables are read 64 kB at a time, which would swamp a rank's scattered columns.
        chunks = (1 if name == "coefficient" else min(_CHUNK_COLUMNS, column_count), *values.shape[1:])
        variable = file.createVariable(
            name, layout.dtype, ("column", *layout.dims), chunksizes=chunks, fill_value=False
        )
        variable.set_var_chunk_cache(size=0)
        variable.setncatts({"long_name": layout.long_name, "units": layout.units or LEVEL_UNITS[sample.vertical]})
    file["status"].flag_values = np.array(list(Status), np.int8)
    file["status"].flag_meanings = " ".join(status.name.lower() for status in Status)
