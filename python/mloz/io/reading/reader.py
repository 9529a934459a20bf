"""Reading a field's numbers, forward in time, so that each chunk is decompressed once."""

from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice, pairwise
from typing import Any, Self

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.errors import MlozError
from mloz.io.reading.field import Field
from mloz.io.reading.ground import may_be_underground
from mloz.io.reading.piece import Piece
from mloz.io.reading.sources import NETCDF_LOCK

SCRATCH_VALUES = 1 << 20
"""A read that needs sorting out afterwards takes about this many values at a time."""
_OPEN_FILES = 6  # the months that a block of days spans; the reader of another field in them then finds them open


class Reader:
    """Holds its last few files open, and the last slab that it read."""

    def __init__(self, field: Field) -> None:
        self._field = field
        self._open_files: deque[ExitStack] = deque()
        self._array: Any = None
        self._windows: dict[Piece, _Window] = {}
        """Those on the latest file: one, or one for each lead time of a forecast."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        while self._open_files:
            self._open_files.pop().close()

    def read(self, rows: slice | Ints = slice(None)) -> Floats:
        """(time, level, column) float32, NaN where missing. It may be a view of the user's data: do not write to it."""
        steps = len(self._field.records.piece[rows])
        joined, filled = self._empty(steps), 0
        for slab in self.slabs(rows):
            if len(slab) == steps:
                return slab
            joined[filled : filled + len(slab)] = slab
            filled += len(slab)
        return joined

    def slabs(self, rows: slice | Ints) -> Iterator[Floats]:
        """The same as `read`, in the pieces that it comes in."""
        pieces, records = self._field.records.piece[rows], self._field.records.record[rows]
        stored, samples = self._stored(pieces.ravel(), records.ravel()), pieces.shape[1]
        if self._field.zero_is_gap:
            stored = map(self._without_zeros, stored)
        if samples == 1:
            yield from stored
            return
        each_sample = (sample for slab in stored for sample in slab)
        for _ in pieces:
            yield (sum(islice(each_sample, samples), np.zeros((1, 1, 1), np.float32)) / samples)

    def blocks(self, steps: int | None = None) -> Iterator[tuple[slice, Floats]]:
        """The whole field, so many steps at a time."""
        count = len(self._field.times)
        steps = steps or max(1, SCRATCH_VALUES // (len(self._field.level_order) * len(self._field.grid)))
        for start in range(0, count, steps):
            rows = slice(start, min(start + steps, count))
            yield rows, self.read(rows)

    def _without_zeros(self, slab: Floats) -> Floats:
        """NaN for each 0 above 9 km or 300 hPa. Lower down, ozone can really be used up."""
        is_zero = slab == 0
        if not is_zero.any():
            return slab
        return np.where(is_zero & ~may_be_underground(self._field.levels), np.float32("nan"), slab)

    def _empty(self, steps: int) -> Floats:
        return np.empty((steps, len(self._field.level_order), len(self._field.grid)), np.float32)

    def _stored(self, pieces: Ints, records: Ints) -> Iterator[Floats]:
        breaks = np.flatnonzero((np.diff(pieces) != 0) | (np.diff(records) != 1)) + 1
        for first, last in pairwise([0, *breaks, len(pieces)] if len(pieces) else []):
            window = self._window_on(self._field.pieces[pieces[first]])
            start, stop = int(records[first]), int(records[last - 1]) + 1
            while start < stop:
                slab = window.read(start, stop)
                start += len(slab)
                yield slab

    def _window_on(self, piece: Piece) -> "_Window":
        if piece not in self._windows:
            if not any(other.source is piece.source for other in self._windows):
                if len(self._open_files) == _OPEN_FILES:
                    self._open_files.popleft().close()
                self._open_files.append(ExitStack())
                self._windows.clear()
                self._array = self._open_files[-1].enter_context(piece.source.array(piece.name))
            self._windows[piece] = _Window(piece, self._array, self._field)
        return self._windows[piece]


class _Window:
    """A box in one stored array that holds the field's levels and columns."""

    def __init__(self, piece: Piece, array: np.ndarray, field: Field) -> None:
        self.piece = piece
        self._array = array
        self._time_dim = piece.time.dim if piece.time else None
        self._box = {dim: slice(0, 1) for dim in piece.sizes}
        self._box |= {dim: slice(k, k + 1) for dim, k in piece.time.at.items()} if piece.time else {}
        self._levels: slice | Ints = slice(None)
        self._columns: slice | Ints = slice(None)
        level_dims = [piece.vertical.dim] if piece.vertical else []
        if piece.vertical:
            self._levels = _as_slice(self._enclose(piece.vertical.dim, piece.vertical.order[field.level_order]))
        if piece.read_whole_levels:
            self._box |= {dim: slice(0, size) for dim, size in piece.horizontal.items()}
            self._columns = _as_slice(piece.column_order)
        elif piece.horizontal:
            position = np.unravel_index(piece.column_order, tuple(piece.horizontal.values()))
            inside = [self._enclose(dim, index) for dim, index in zip(piece.horizontal, position, strict=True)]
            self._columns = _as_slice(np.ravel_multi_index(inside, [self._extent(d) for d in piece.horizontal]))
        self._level_count = self._extent(level_dims[0]) if level_dims else 1
        wanted = [*filter(None, [self._time_dim]), *level_dims, *piece.horizontal]
        stored = list(piece.sizes)
        self._axes = [stored.index(dim) for dim in wanted + [dim for dim in stored if dim not in wanted]]
        box_values = int(np.prod([self._extent(dim) for dim in stored]))
        self._batch = max(1, SCRATCH_VALUES // box_values // piece.time_chunk) * piece.time_chunk
        self._held, self._held_start = np.empty(0, np.float32), 0

    def _enclose(self, dim: str, index: Ints) -> Ints:
        self._box[dim] = slice(int(index.min()), int(index.max()) + 1)
        return index - self._box[dim].start

    def _extent(self, dim: str) -> int:
        return int(self._box[dim].stop - self._box[dim].start)

    def read(self, start: int, stop: int) -> Floats:
        """The records from `start` on: at least one, and none from `stop` on."""
        if not self._held_start <= start < self._held_start + len(self._held):
            chunk = self.piece.time_chunk
            self._held, self._held_start = np.empty(0, np.float32), start
            self._held = self._fetch(start, min(-(-stop // chunk) * chunk, start // chunk * chunk + self._batch))
        return self._held[start - self._held_start : stop - self._held_start]

    def _fetch(self, start: int, stop: int) -> Floats:
        box = self._box | ({self._time_dim: slice(start, stop)} if self._time_dim else {})
        try:
            with NETCDF_LOCK:
                stored = np.asarray(self._array[tuple(box.values())])
        except (RuntimeError, OSError) as error:
            raise MlozError(f"cannot read {self.piece}; the file may be damaged ({error})") from error
        stored = stored.transpose(self._axes)
        stored = stored.reshape(len(stored) if self._time_dim else 1, self._level_count, -1)[:, self._levels]
        if isinstance(self._columns, slice):
            return self.piece.decoder.convert(stored[:, :, self._columns])
        return self.piece.decoder.convert(stored.take(self._columns, axis=2))


def _as_slice(index: Ints) -> slice | Ints:
    """A slice where there is one that means the same, since it copies nothing."""
    steps = set(np.diff(index).tolist())
    if steps <= {1}:
        return slice(int(index[0]), int(index[-1]) + 1)
    return slice(int(index[0]), int(index[-1]) - 1 if index[-1] else None, -1) if steps == {-1} else index


def time_mean(field: Field) -> Floats:
    """(level, column) over the steps that are not missing."""
    return survey(field)[0]


def survey(field: Field) -> tuple[Floats, bool]:
    """In one pass: the `time_mean`, and whether any step differs from the first."""
    total = np.zeros((len(field.level_order), len(field.grid)))
    count = np.zeros_like(total)
    first, varies = None, False
    with Reader(field) as reader:
        for _, block in reader.blocks():
            has_gaps = np.isnan(block.max())
            total += (np.nansum if has_gaps else np.sum)(block, axis=0, dtype=np.float64)
            count += (~np.isnan(block)).sum(axis=0) if has_gaps else len(block)
            first = block[0].copy() if first is None else first
            varies = varies or not np.array_equal(block, np.broadcast_to(first, block.shape), equal_nan=has_gaps)
    return total / np.where(count > 0, count, np.nan), varies
