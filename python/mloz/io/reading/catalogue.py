"""The variables in a set of sources, each joined across the files that hold it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import xarray as xr

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.geometry.grid import Grid
from mloz.io.reading.attributes import text
from mloz.io.reading.field import Field
from mloz.io.reading.options import ReadOptions
from mloz.io.reading.period import Period
from mloz.io.reading.piece import Piece, describe_piece
from mloz.io.reading.reader import Reader
from mloz.io.reading.records import STATIC, arrange
from mloz.io.reading.sources import InputFile
from mloz.io.reading.units import Conversion

Converter = Callable[[xr.Variable, str], Conversion]
"""Takes a stored variable and a label for messages."""
Opened = Mapping[InputFile, xr.Dataset]
"""Each source with its `open_metadata`."""

_PRELOADED_VALUES = 1 << 16


def as_stored(variable: xr.Variable, label: str) -> Conversion:
    return Conversion(text(variable, "units"), text(variable, "units"))


class Catalogue:
    def __init__(self, datasets: Opened, grids: Opened, options: ReadOptions) -> None:
        self.datasets = datasets
        self._grids = grids
        self._options = options

    def __str__(self) -> str:
        first, *rest = self.datasets
        return f"{first} and {len(rest)} more" if rest else str(first)

    @cached_property
    def variables(self) -> dict[str, xr.Variable]:
        """Every name, with its first stored variable."""
        datasets = reversed([*self.datasets.values()])
        return {str(name): variable for dataset in datasets for name, variable in dataset.variables.items()}

    def data_names(self) -> list[str]:
        """The variables that are data, as opposed to coordinates, bounds and the like."""
        auxiliary = {
            word for v in self.variables.values() for key in ("bounds", "coordinates") for word in text(v, key).split()
        }
        auxiliary |= {str(name) for dataset in self.datasets.values() for name in dataset.coords}
        return [
            name
            for name, variable in self.variables.items()
            if variable.ndim and variable.dtype.kind in "iufb" and name not in auxiliary and not name.endswith("_bnds")
        ]

    def field(self, name: str, converter: Converter = as_stored, within: Sequence[InputFile] = ()) -> Field:
        """Levels come in their axis's order, with no positions. `within` names files to prefer."""
        holders = [source for source, dataset in self.datasets.items() if name in dataset.variables]
        pieces: list[Piece] = []
        grid: Grid | None = None
        for source in [source for source in holders if source in within] or holders:
            dataset = self.datasets[source]
            conversion = converter(dataset.variables[name], f"{name} in {source}")
            try:
                piece, grid = describe_piece(source, dataset, name, conversion, [*self._grids.values()], grid)
            finally:
                for used in (source, *self._grids):
                    used.release()
            pieces.append(_checked_against(piece, pieces[0]) if pieces else piece)
        if grid is None:
            raise MlozError(f"found no variable {name!r} in {self}")
        axis = pieces[0].vertical
        field = Field(tuple(pieces), STATIC, grid, np.arange(len(axis.base) if axis else 1))

        def read(piece: int, record: int) -> Floats:
            one = replace(STATIC, piece=np.array([[piece]]), record=np.array([[record]]))
            with Reader(replace(field, records=one)) as reader:
                return reader.read()

        field = replace(field, records=arrange(pieces, self._options.stamp, self._options.lone_step, read))
        if self._options.period is None or field.static:
            return field
        rows = Period.parse(self._options.period).rows(field.times)
        if len(rows) == 0:
            raise MlozError(f"{field} has {field.times.describe()}, none in the period {self._options.period}")
        return field.at_rows(rows)


def open_metadata(source: InputFile) -> xr.Dataset:
    """Read the axes and their bounds and close the file, since an archive may have thousands."""
    with source.open() as dataset:
        for variable in dataset.variables.values():
            if (variable.ndim <= 1 or variable.shape[1:] == (2,)) and variable.size <= _PRELOADED_VALUES:
                variable.load()
    return dataset


def _checked_against(piece: Piece, first: Piece) -> Piece:
    if piece.conversion.units != first.conversion.units:
        raise MlozError(
            f"the units differ: {first} is in {first.conversion.units!r}, but {piece} in {piece.conversion.units!r}"
        )
    if (piece.time is None) != (first.time is None):
        raise MlozError(f"only one of {first} and {piece} has a time axis")
    if (piece.vertical or first.vertical) and not (piece.vertical and piece.vertical.same_as(first.vertical)):
        raise MlozError(f"the levels differ between {first} and {piece}")
    shared = np.array_equal(piece.column_order, first.column_order)
    return replace(piece, column_order=first.column_order) if shared else piece
