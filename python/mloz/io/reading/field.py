"""One variable over all its files, as steps by levels by columns."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.errors import MlozError
from mloz.geometry.grid import Grid
from mloz.geometry.levels import LevelAxis, Levels
from mloz.geometry.timeline import Timeline
from mloz.io.reading.motion import Motion
from mloz.io.reading.piece import Piece
from mloz.io.reading.records import Records


@dataclass(frozen=True, eq=False)
class Field:
    """Holds no data and no open file: a `Reader` reads it."""

    pieces: tuple[Piece, ...]
    records: Records
    grid: Grid
    level_order: Ints
    """The field's levels, as positions in each piece's `vertical.order`."""
    known_levels: Levels | None = None
    """Where levels move, these are their time means."""
    motion: Motion | None = None
    """How the levels move, if they do."""
    zero_is_gap: bool = False
    """Whether a value of exactly 0 in or above the stratosphere stands for no data."""

    def __str__(self) -> str:
        more = f" and {len(self.pieces) - 1} more" if len(self.pieces) > 1 else ""
        return f"{self.pieces[0]}{more}"

    @property
    def name(self) -> str:
        return self.pieces[0].name

    @property
    def units(self) -> str:
        return self.pieces[0].conversion.units

    @property
    def static(self) -> bool:
        """Whether there is no time axis. Such a field reads as one step."""
        return self.pieces[0].time is None

    @property
    def times(self) -> Timeline:
        return self.records.times

    @property
    def levels(self) -> Levels:
        if self.known_levels is None:
            raise MlozError(f"{self} has no levels, and mloz needs whole columns")
        return self.known_levels

    @property
    def level_axis(self) -> LevelAxis:
        axis = self.pieces[0].vertical
        assert axis is not None
        stored = axis.order[self.level_order]
        attributes = {str(name): value for name, value in axis.coordinate.attrs.items()}
        if attributes.get("standard_name") == "height":
            # Output has no orography to measure such heights from.
            del attributes["standard_name"]
        return LevelAxis(axis.dim, axis.coordinate.values[stored].tolist(), attributes, bool(stored[0] > stored[-1]))

    @property
    def paths(self) -> list[Path]:
        return [piece.source.origin for piece in self.pieces if isinstance(piece.source.origin, Path)]

    @property
    def held_steps(self) -> int:
        """The steps' worth of memory that a reader takes to decompress chunks that span time only once."""
        # The stored slab, and its copy while it is decoded or reordered.
        return 3 * max(piece.time_chunk for piece in self.pieces)

    def level_bytes(self, steps: int) -> int:
        """The memory for each column that it takes to read the levels of so many steps. Fixed levels take none."""
        if self.motion is None:
            return 0
        terms = self.motion.moving.values()
        depth = max(len(self.levels), *(len(term.level_order) for term in terms))
        # The terms as they are read, and three arrays of positions in double precision.
        return depth * (4 * max(term.held_steps for term in terms) + 28 * steps)

    @property
    def predicted_in(self) -> list[str]:
        """The files in which mloz itself predicted some of these steps."""
        used = (self.pieces[number] for number in np.unique(self.records.piece))
        return [str(piece.source) for piece in used if piece.predicted]

    @property
    def is_climatology(self) -> bool:
        """Whether the steps are means of calendar months over many years. Their year is then nominal."""
        return self.records.is_climatology

    def at_rows(self, rows: slice | Ints) -> Self:
        return replace(self, records=self.records[rows])

    def at_levels(self, levels: slice) -> Self:
        known = self.known_levels and self.known_levels.select(levels=levels)
        motion = self.motion and self.motion.at_levels(levels)
        return replace(self, level_order=self.level_order[levels], known_levels=known, motion=motion)

    def at_columns(self, columns: slice | Ints) -> Self:
        # Most pieces share one order, which is then stored, and sent to workers, once.
        orders = {id(piece.column_order): piece.column_order for piece in self.pieces}
        chosen = {key: order[columns] for key, order in orders.items()}
        return replace(
            self,
            pieces=tuple(replace(piece, column_order=chosen[id(piece.column_order)]) for piece in self.pieces),
            grid=Grid(self.grid.lon[columns], self.grid.lat[columns]),
            known_levels=self.known_levels and self.known_levels.select(columns),
            motion=self.motion and self.motion.at_columns(columns),
        )

    def on(self, grid: Grid, grid_name: str) -> Self:
        """The same field with its columns in the order of `grid`, which must hold the same places."""
        return replace(self.at_columns(self.grid.find(grid, str(self), grid_name)), grid=grid)

    def chunk_of_column(self) -> Ints | None:
        """(column,) equal numbers for columns that are decompressed together; None if none are."""
        piece = next((piece for piece in self.pieces if piece.chunks), None)
        if piece is None or not piece.horizontal:
            return None
        shape = tuple(piece.horizontal.values())
        position = np.unravel_index(piece.column_order, shape)
        chunk = [index // piece.chunks.get(dim, 1) for dim, index in zip(piece.horizontal, position, strict=True)]
        return np.asarray(np.ravel_multi_index(chunk, shape))

    def valid_stamps(self, lag: int) -> Floats:
        """The stamps moved on by `lag` steps, each keeping its place within its day or month."""
        stamps, (start, end) = self.records.stamps, self.times.bounds.T
        new_start, new_end = self.times.shifted(lag).bounds.T
        if ((stamps == (start + end) / 2) | (stamps == end)).all():
            return np.asarray(new_start + (stamps - start) / (end - start) * (new_end - new_start))
        return np.asarray(new_start + np.minimum(stamps - start, new_end - new_start - 1 + stamps % 1))

    def describe(self) -> list[str]:
        stored = self.pieces[0].conversion.stored_units
        lines = [f"{self}, in {stored or 'no stated unit'}", self.grid.describe()]
        if self.known_levels:
            lines.append(self.known_levels.describe())
        if self.motion:
            lines.append(f"which move with {' and '.join(term.name for term in self.motion.moving.values())}")
        if not self.static:
            samples = self.records.piece.shape[1]
            times = f"a climatology of {len(self.times)} months" if self.is_climatology else self.times.describe()
            lines += [times + (f", each the mean of {samples} steps" if samples > 1 else ""), *self.records.notes]
        if gaps := self.times.gaps():
            lines.append(f"{len(gaps)} gap(s) in time: {', '.join(gaps[:3])}{', ...' if len(gaps) > 3 else ''}")
        return lines
