"""How a coefficient set is laid out in NetCDF4."""

from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

import netCDF4
import numpy as np
import xarray as xr

from mloz.arrays import Ints
from mloz.errors import MlozError
from mloz.geometry.levels import LEVEL_UNITS
from mloz.storage import columns, sixteen_bits
from mloz.storage.columns import ColumnSet, Status
from mloz.storage.header import Header

STORED = columns.VARIABLES | sixteen_bits.VARIABLES
# A checksum covers a chunk, so a chunk is read whole. Small ones spare a rank its neighbours' columns.
_CHUNK_BYTES = 6144


def to_dataset(header: Header, part: ColumnSet) -> xr.Dataset:
    """Some columns, as they are stored."""
    arrays = {name: np.asarray(values, STORED[name].dtype) for name, values in part.arrays().items()}
    if header.scheme == "stable":
        arrays = sixteen_bits.pack(arrays)
    variables = {}
    for name, values in arrays.items():
        stored = STORED[name]
        attributes = {"long_name": stored.long_name, "units": stored.units or LEVEL_UNITS[part.vertical]}
        variables[name] = xr.Variable(("column", *stored.dims), values, attributes)
    variables["status"].attrs |= {
        "flag_values": np.array(list(Status), np.int8),
        "flag_meanings": " ".join(status.name.lower() for status in Status),
    }
    dataset = header.to_dataset().assign(variables)
    return dataset.assign_attrs(vertical=part.vertical, first_target=np.int32(part.first_target))


def check_complete(places: list[Ints], column_count: int) -> None:
    """A set is finished only when each of its columns came exactly once."""
    counts = np.bincount(np.concatenate([np.zeros(0, int), *places]), minlength=column_count)
    if len(counts) != column_count or (counts != 1).any():
        raise MlozError(f"{(counts != 1).sum():,} of the set's {column_count:,} columns are missing or came twice")


def write(path: Path, header: Header, column_count: int, parts: Iterable[tuple[Ints, ColumnSet]]) -> None:
    """Each part comes with the places of its columns. Only one is in memory at a time."""
    written = []
    with netCDF4.Dataset(path, "w", format="NETCDF4") as file:
        for places, part in parts:
            dataset = to_dataset(header, part)
            if not file.variables:
                _define(file, dataset, column_count)
            run_starts = np.flatnonzero(np.diff(places, prepend=-2) != 1)
            for name in filter(dataset.__contains__, STORED):
                for first, stop in pairwise([*run_starts, len(places)]):
                    file[name][places[first] : places[stop - 1] + 1] = dataset[name].values[first:stop]
            written.append(places)
    check_complete(written, column_count)


def _define(file: netCDF4.Dataset, sample: xr.Dataset, column_count: int) -> None:
    file.setncatts(sample.attrs)
    for dim, size in sample.sizes.items():
        file.createDimension(str(dim), column_count if dim == "column" else size)
    for name, values in sample.variables.items():
        chunks = values.shape
        if name in STORED:
            chunks = (min(max(1, _CHUNK_BYTES // values[0].nbytes), column_count), *values.shape[1:])
        # netCDF's own fill values lie outside every array's limits, so a lost chunk is refused like a damaged one.
        variable = file.createVariable(
            str(name), values.dtype, list(map(str, values.dims)), chunksizes=chunks, fletcher32=True
        )
        variable.set_var_chunk_cache(size=0)
        variable.set_auto_maskandscale(False)
        variable.setncatts(values.attrs)
        if name not in STORED:
            variable[:] = values.values
