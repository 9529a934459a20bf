"""One variable in one source: its axes, its storage, and how its numbers become K or mol/mol."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import netCDF4
import numpy as np
import xarray as xr

from mloz.arrays import Floats, Ints
from mloz.errors import MlozError
from mloz.geometry.grid import Grid
from mloz.io.reading.attributes import decode, text
from mloz.io.reading.horizontal import find_grid
from mloz.io.reading.sources import InputFile
from mloz.io.reading.stamps import TimeAxis, find_time
from mloz.io.reading.units import Conversion
from mloz.io.reading.vertical import VerticalAxis, find_vertical

PREDICTED = {"source": "predicted by mloz"}
"""The attribute of a variable that must never be taken for truth."""
_FILTERS = ("zlib", "szip", "zstd", "bzip2", "blosc", "fletcher32", "compressors")


@dataclass(frozen=True, eq=False)
class Piece:
    source: InputFile
    name: str
    sizes: Mapping[str, int]
    attributes: Mapping[Hashable, Any]
    conversion: Conversion
    time: TimeAxis | None
    vertical: VerticalAxis | None
    horizontal: Mapping[str, int]
    """The horizontal dimensions, in stored order."""
    column_order: Ints
    """The stored position of each of the field's columns."""
    chunks: Mapping[str, int]
    """The extent of what must be decompressed whole. Empty where any part can be read alone."""
    predicted: bool
    """Whether mloz itself predicted these values."""

    def __str__(self) -> str:
        return f"{self.name} in {self.source}"

    @property
    def time_chunk(self) -> int:
        dim = self.time.dim if self.time else None
        return min(self.chunks.get(dim, 1), self.sizes[dim]) if dim else 1

    @property
    def resolution(self) -> float:
        """What packing into integers has rounded away, in the field's units."""
        return abs(float(self.attributes.get("scale_factor", 0))) * self.conversion.factor

    def convert(self, stored: np.ndarray) -> Floats:
        """Single precision in the field's units, NaN where missing. Impossible values are refused."""
        unit = self.conversion
        lowest, highest = _extremes(stored)
        if self._needs_decoding(stored.dtype, lowest, highest):
            default_fill = netCDF4.default_fillvals.get(stored.dtype.str[1:]) if highest > 1e36 else None
            fill: dict[Hashable, Any] = {} if default_fill is None else {"_FillValue": stored.dtype.type(default_fill)}
            stored = decode(stored, {**fill, **self.attributes})
            lowest, highest = _extremes(stored)
        for extreme in (lowest, highest):
            converted = extreme * unit.factor + unit.offset
            if converted < unit.lowest or converted > unit.highest or np.isinf(extreme):
                raise MlozError(
                    f"{self} holds the value {extreme:.6g}, which cannot be right in {unit.stored_units!r}; "
                    "check its units and fill value"
                )
        if unit.factor != 1:
            stored = stored * unit.factor
        if unit.offset:
            stored = stored + unit.offset
        return stored.astype(np.float32, copy=False)

    def _needs_decoding(self, dtype: np.dtype[Any], lowest: float, highest: float) -> bool:
        """Most floating-point data holds no fill value, and is then spared xarray's passes over it."""
        if dtype.kind != "f" or "scale_factor" in self.attributes or "add_offset" in self.attributes:
            return True
        declared = [self.attributes.get(name, []) for name in ("_FillValue", "missing_value")]
        fills = np.concatenate([np.ravel(fill) for fill in declared]).astype(dtype)
        return highest > 1e36 or bool(((lowest <= fills) & (fills <= highest)).any())


def _extremes(values: np.ndarray) -> tuple[float, float]:
    """The smallest and largest value, passing over NaN."""
    return float(np.fmin.reduce(values, axis=None)), float(np.fmax.reduce(values, axis=None))


def describe_piece(
    source: InputFile,
    dataset: xr.Dataset,
    name: str,
    conversion: Conversion,
    grids: Sequence[xr.Dataset],
    field_grid: Grid | None,
) -> tuple[Piece, Grid]:
    """Also returns the grid that the piece's columns are ordered for: `field_grid`, or else its own."""
    variable, label = dataset.variables[name], f"{name} in {source}"
    if variable.dtype.kind not in "iufb":
        raise MlozError(f"{label} does not hold numbers")
    sizes = {str(dim): size for dim, size in variable.sizes.items()}
    time = find_time(dataset, variable, label)
    spatial = {dim: size for dim, size in sizes.items() if time is None or dim != time.dim}
    own_grid = find_grid(dataset, spatial, grids, label)
    others = {dim: size for dim, size in spatial.items() if dim not in own_grid.sizes}
    vertical = find_vertical(dataset, others, grids, label)
    grid = own_grid if field_grid is None else field_grid
    order = own_grid.find(grid, label, "the rest of the input")
    # Zarr reads whole chunks even when they are not compressed.
    whole_chunks = any(variable.encoding.get(key) for key in _FILTERS) or "compressors" in variable.encoding
    chunks = variable.encoding.get("preferred_chunks", {}) if whole_chunks else {}
    # Files from the first release have only their title to go by.
    predicted = text(variable, "source") == PREDICTED["source"] or str(dataset.attrs.get("title")).startswith(
        "Ozone predicted from temperature with"
    )
    piece = Piece(
        source, name, sizes, variable.attrs, conversion, time, vertical, own_grid.sizes, order, chunks, predicted
    )
    return piece, grid
