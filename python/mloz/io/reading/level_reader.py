"""Reading where a field's levels are on each day or month. Every command that follows moving levels does so here."""

from contextlib import ExitStack
from typing import NamedTuple, Self

import numpy as np

from mloz.arrays import Floats, Ints, Mask
from mloz.errors import MlozError
from mloz.geometry.levels import Levels
from mloz.io.reading.field import Field
from mloz.io.reading.pairing import rows_for_each_step
from mloz.io.reading.reader import Reader, time_mean


class StepLevels(NamedTuple):
    """The levels of a block of steps."""

    positions: Floats
    """(time, level, column) in m or Pa, bottom first. Levels that do not move have one step, which holds for all."""
    unknown: Mask | None = None
    """Where the files lack a position, so that `positions` only keeps the levels in order. None if nowhere."""

    def blank(self, values: Floats) -> Floats:
        """Return (time, level, column) values on the lowest of these levels, with NaN where a position is unknown."""
        if self.unknown is None:
            return values
        return np.where(self.unknown[:, : values.shape[1]], np.float32("nan"), values)


class LevelReader:
    """Reads a field's levels block by block, as a `Reader` does its values. Fixed levels need no reading."""

    def __init__(self, field: Field) -> None:
        self._field = field
        self._open_files = ExitStack()
        moving = field.motion.moving if field.motion else {}
        self._terms = {name: _TermReader(term, field, self._open_files) for name, term in moving.items()}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._open_files.close()

    def read(self, rows: slice) -> StepLevels:
        """Return the levels of these steps."""
        motion = self._field.motion
        mean = self._field.levels
        if motion is None:
            return StepLevels(mean.positions.T[None])
        terms = {name: term.read(rows) for name, term in self._terms.items()}
        positions = motion.rule.positions({**motion.fixed, **terms})[:, motion.levels]
        unknown = None
        if np.isnan(positions.max()):
            unknown = np.isnan(positions)
            positions = _without_gaps(positions, mean)
        self._require_order(positions, rows)
        return StepLevels(positions, unknown)

    def _require_order(self, positions: Floats, rows: slice) -> None:
        """Refuse levels that repeat or cross at any step."""
        lower = positions[:, :-1]
        upper = positions[:, 1:]
        if self._field.levels.vertical == "height":
            in_order = upper > lower
        else:
            in_order = (upper < lower) & (upper > 0)
        if not in_order.all():
            step = int(in_order.all(axis=(1, 2)).argmin())
            raise MlozError(f"{self._field} has levels that repeat or cross at {self._field.times[rows].label(step)}")


class _TermReader:
    """Reads one term of the levels' positions at the steps of a field."""

    def __init__(self, term: Field, field: Field, open_files: ExitStack) -> None:
        self._term = term
        self._rows = term_rows(term, field)
        self._reader = open_files.enter_context(Reader(term))

    def read(self, steps: slice) -> Floats:
        """Return the term's (time, level, column) values for these steps of the field."""
        each_step = self._rows[steps]
        if all(len(rows) == 1 for rows in each_step):
            return self._reader.read(np.concatenate(each_step))
        return np.stack([time_mean(self._term.at_rows(rows)) for rows in each_step])


def term_rows(term: Field, field: Field) -> list[Ints]:
    """Return `rows_for_each_step`, and refuse a term that lacks any of the field's steps."""
    each_step = rows_for_each_step(term, field)
    lacking = [step for step, rows in enumerate(each_step) if len(rows) == 0]
    if lacking:
        raise MlozError(
            f"the levels of {field} move, but {term} does not say where they are at "
            f"{field.times.label(lacking[0])}; add its files, leave that out with --period, "
            "or give them with --grid FILE, whose time mean then holds for all dates"
        )
    return each_step


def _without_gaps(positions: Floats, mean: Levels) -> Floats:
    """Return positions in which a missing level keeps its mean distance from the one above, as below the ground."""
    usual = mean.positions.T
    positions = positions.copy()
    np.copyto(positions[:, -1], usual[-1], where=np.isnan(positions[:, -1]))
    for level in reversed(range(len(mean) - 1)):
        continued = positions[:, level + 1] + (usual[level] - usual[level + 1])
        np.copyto(positions[:, level], continued, where=np.isnan(positions[:, level]))
    return positions
