"""One variable in one file: its axes, its storage, and how its numbers become K or mol/mol."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import xarray as xr

from mloz.arrays import Ints
from mloz.errors import MlozError
from mloz.geometry.grid import Grid
from mloz.io.reading.attributes import text
from mloz.io.reading.horizontal import Positions, find_positions
from mloz.io.reading.sources import InputFile
from mloz.io.reading.stamps import TimeAxis
from mloz.io.reading.values import Decoder
from mloz.io.reading.vertical import VerticalAxis, find_vertical
from mloz.io.units import Conversion
from mloz.runtime.memory import PROCESS_BYTES

PREDICTED = {"source": "predicted by mloz"}
"""The attribute of a variable that must never be taken for truth."""
_PREDICTED_TITLE = "Ozone predicted from temperature with"  # all that marks the files of the first release
_FILTERS = ("zlib", "szip", "zstd", "bzip2", "blosc", "fletcher32", "compressors")
_COLUMN_BYTES, _LEVEL_BYTES = 120, 16  # to hold, sort and compare one column's position, and each of its levels'
_SMALL_GRID_BYTES = 50_000_000
_SMALL_LEVEL_BYTES = 128 << 10


@dataclass(frozen=True, eq=False)
class Piece:
    source: InputFile
    name: str
    sizes: Mapping[str, int]
    decoder: Decoder
    time: TimeAxis | None
    vertical: VerticalAxis | None
    horizontal: Mapping[str, int]
    """The horizontal dimensions, in stored order."""
    column_order: Ints
    """The stored position of each of the field's columns."""
    chunks: Mapping[str, int]
    """The extent of what must be decompressed whole. Empty where any part can be read alone."""
    read_whole_levels: bool
    """Whether a level is quicker to read whole than some of its columns are."""
    predicted: bool
    """Whether mloz itself predicted these values."""

    def __str__(self) -> str:
        return f"{self.name} in {self.source}"

    @property
    def attributes(self) -> Mapping[Hashable, Any]:
        return self.decoder.attributes

    @property
    def conversion(self) -> Conversion:
        return self.decoder.conversion

    @property
    def time_chunk(self) -> int:
        dim = self.time.dim if self.time else None
        return min(self.chunks.get(dim, 1), self.sizes[dim]) if dim else 1


class PieceMaker:
    """Describes one variable in file after file. Its columns take the order that they have in the first."""

    def __init__(self, grids: Sequence[xr.Dataset], memory: int | None) -> None:
        self._grids, self._memory = grids, memory
        self.grid: Grid | None = None
        self._last: tuple[Positions, Ints] | None = None

    def describe(
        self, source: InputFile, dataset: xr.Dataset, name: str, conversion: Conversion, times: Sequence[TimeAxis]
    ) -> list[Piece]:
        """One piece for each time axis, or one for a static variable."""
        variable, label = dataset.variables[name], f"{name} in {source}"
        if variable.dtype.kind not in "iufb":
            raise MlozError(f"{label} does not hold numbers")
        sizes = {str(dim): size for dim, size in variable.sizes.items()}
        time_dims = times[0].dims if times else []
        positions = find_positions(dataset, variable, time_dims, self._grids, label)
        others = {dim: size for dim, size in sizes.items() if dim not in time_dims and dim not in positions.sizes}
        self._require_room(math.prod(positions.sizes.values()), math.prod(others.values()), label)
        vertical = find_vertical(dataset, others, time_dims, self._grids, label)
        order = self._column_order(positions, dataset, label)
        # Zarr reads whole chunks even when they are not compressed.
        whole_chunks = any(variable.encoding.get(key) for key in _FILTERS) or "compressors" in variable.encoding
        chunks = variable.encoding.get("preferred_chunks", {}) if whole_chunks else {}
        whole_levels = source.is_file and not whole_chunks and _has_small_levels(variable, positions.sizes)
        predicted = text(variable, "source") == PREDICTED["source"]
        predicted |= str(dataset.attrs.get("title")).startswith(_PREDICTED_TITLE)
        decoder = Decoder.of(variable, conversion, label)
        return [
            Piece(source, name, sizes, decoder, time, vertical, positions.sizes, order, chunks, whole_levels, predicted)
            for time in (times if times else (None,))
        ]

    def _require_room(self, columns: int, levels: int, label: str) -> None:
        """A file of a few kilobytes can declare any grid, so look before anything of that size is made."""
        needed = columns * (_COLUMN_BYTES + _LEVEL_BYTES * levels)
        if self._memory is not None and needed > max(self._memory - PROCESS_BYTES, _SMALL_GRID_BYTES):
            raise MlozError(
                f"--memory {self._memory / 1e6:.4g}MB is too little: {label} has {columns:,} columns of {levels} "
                f"levels, whose positions alone need {needed / 1e6:,.0f}MB"
            )

    def _column_order(self, positions: Positions, dataset: xr.Dataset, label: str) -> Ints:
        """Files with the same positions as the one before share its order, and are spared the search."""
        if self._last is None or not positions.same_as(self._last[0]):
            own = positions.grid([dataset, *self._grids], label)
            self.grid = own if self.grid is None else self.grid
            self._last = positions, own.find(self.grid, label, "the rest of the input")
        return self._last[1]


def _has_small_levels(variable: xr.Variable, horizontal: Mapping[str, int]) -> bool:
    """Whether each level lies in the file as one short stretch.

    HDF5 reads at least 64 kB at a time, so picking columns saves little then, and it stops the disk from reading ahead.
    """
    chunks = variable.encoding.get("preferred_chunks", {})
    in_one_piece = variable.dims[variable.ndim - len(horizontal) :] == tuple(horizontal) and all(
        chunks.get(dim, size) >= size for dim, size in horizontal.items()
    )
    return in_one_piece and math.prod(horizontal.values()) * variable.dtype.itemsize <= _SMALL_LEVEL_BYTES
