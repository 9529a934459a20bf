"""The coefficient set that users hold: a stored set that also predicts, saves and describes itself."""

from collections.abc import Iterable
from typing import Unpack

import netCDF4
import numpy as np
import xarray as xr

from mloz.arrays import Ints
from mloz.inference.predict import predict
from mloz.io.output import PathLike, replacing
from mloz.io.reading import Inputs, ReadKeywords
from mloz.runtime.memory import DEFAULT_MEMORY
from mloz.runtime.progress import Progress, silent
from mloz.storage import ColumnSet, Header, StoredSet, layout
from mloz.storage.header import FORMAT_NAME


class Coefficients(StoredSet):
    """A trained set. One that comes from a file reads its columns when they are asked for."""

    def predict(
        self,
        inputs: Inputs,
        output: PathLike | None = None,
        *,
        engine: str | None = None,
        memory: str | int = DEFAULT_MEMORY,
        progress: Progress = silent,
        **reading: Unpack[ReadKeywords],
    ) -> xr.Dataset:
        """`o3` from the temperature in `inputs`. With `output` it is streamed to that file, and read lazily."""
        return predict(self, inputs, output, engine, memory, progress, reading)

    def save(self, path: PathLike) -> None:
        with replacing(path) as partial:
            layout.write(partial, self.header, len(self), self.parts())


def load(path: PathLike) -> Coefficients:
    """Open a coefficient file."""
    return Coefficients.open(path)


def is_coefficient_file(path: PathLike) -> bool:
    try:
        with netCDF4.Dataset(path) as file:
            return bool(getattr(file, "format", None) == FORMAT_NAME)
    except OSError:
        return False


def collect(
    header: Header, column_count: int, parts: Iterable[tuple[Ints, ColumnSet]], output: PathLike | None
) -> Coefficients:
    """Make one set of parts, each with the places of its columns: in the file `output`, or else in memory."""
    if output is None:
        places, columns = zip(*parts, strict=True)
        layout.check_complete(list(places), column_count)
        return Coefficients.from_columns(header, ColumnSet.join(columns)[np.argsort(np.concatenate(places))])
    with replacing(output) as partial:
        layout.write(partial, header, column_count, parts)
    return load(output)
