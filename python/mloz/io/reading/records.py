"""Which stored records make up each day or month of a field that is spread over many files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.errors import MlozError
from mloz.geometry.timeline import Step, Timeline, month_starts, months_of, to_dates
from mloz.io.reading.piece import Piece
from mloz.io.reading.stamps import TimeAxis, same_calendar

_MONTH = 30.0  # days; stands for any spacing of 28 to 31


@dataclass(frozen=True, eq=False)
class Records:
    times: Timeline
    stamps: Floats  # (time,) day numbers, as the files give them
    piece: Ints  # (time, sample): a day of sub-daily data has several samples
    record: Ints  # (time, sample) positions along the piece's time dimension
    on_edge: frozenset[bool] = frozenset()
    """For each file, whether its stamps could mark either end of their period."""
    is_climatology: bool = False

    def __getitem__(self, rows: slice | Ints) -> Self:
        return replace(
            self,
            times=self.times[rows],
            stamps=self.stamps[rows],
            piece=self.piece[rows],
            record=self.record[rows],
        )


STATIC = Records(
    Timeline("standard", "day", np.zeros(1, int)), np.zeros(1), np.zeros((1, 1), int), np.zeros((1, 1), int)
)


def require_clear_stamps(on_edge: frozenset[bool], subject: str) -> None:
    if len(on_edge) > 1:
        raise MlozError(
            f"some stamps of {subject} lie at midnight with no bounds and others do not, so it is open "
            "which day or month they mark; say which end of its period with --stamp start or --stamp end"
        )


def arrange(pieces: Sequence[Piece], stamp: str | None, lone_step: Step, read: Callable[[int, int], Floats]) -> Records:
    """Put all records in order. `read(piece, record)` is called only for times that are stored twice."""
    axes = [piece.time for piece in pieces if piece.time is not None]
    if len(axes) < len(pieces):
        return STATIC
    calendar = axes[0].calendar
    for piece, axis in zip(pieces, axes, strict=True):
        if not same_calendar(axis.calendar, calendar):
            raise MlozError(f"the calendars differ: {pieces[0]} is {calendar}, but {piece} is {axis.calendar}")
    spacing = _spacing(pieces, axes) or (1.0 if lone_step == "day" else _MONTH)
    step: Step = "month" if spacing == _MONTH else "day"
    per_step = 1 if step == "month" else round(1 / spacing)

    placed = [_moments(axis, spacing, stamp) for axis in axes]
    on_edge = frozenset(edge for _, edge in placed) if stamp is None else frozenset()
    require_clear_stamps(on_edge, pieces[0].name)
    moment = np.concatenate([moments for moments, _ in placed])
    slot = months_of(moment, calendar) if step == "month" else np.floor(moment * per_step + 1e-6).astype(int)
    piece_of = np.repeat(np.arange(len(axes)), [len(axis.stamps) for axis in axes])
    record_of = np.concatenate([np.arange(len(axis.stamps)) for axis in axes])

    order = np.argsort(slot, kind="stable")
    repeated = np.flatnonzero(np.diff(slot[order]) == 0)
    for first, second in zip(order[repeated], order[repeated + 1], strict=True):
        both = [read(piece_of[k], record_of[k]) for k in (first, second)]
        packing = max(pieces[piece_of[k]].resolution for k in (first, second))
        if not np.allclose(both[0], both[1], rtol=1e-6, atol=packing, equal_nan=True):
            date = to_dates(moment[[first]], calendar)[0]
            raise MlozError(
                f"{pieces[piece_of[first]]} and {pieces[piece_of[second]]} hold different data for {date}; "
                "remove one, or give separate experiments with --run"
            )
    order = np.delete(order, repeated + 1)

    index, count = np.unique(slot[order] // per_step, return_counts=True)
    whole = order[np.repeat(count == per_step, count)].reshape(-1, per_step)
    if len(whole) == 0:
        raise MlozError(f"{pieces[0]} has {per_step} steps a day, and no day has all of them")
    times = Timeline(calendar, step, index[count == per_step])
    stamps = np.concatenate([axis.stamps for axis in axes])[whole[:, 0]] if per_step == 1 else times.index + 0.5
    return Records(times, stamps, piece_of[whole], record_of[whole], on_edge)


def _spacing(pieces: Sequence[Piece], axes: Sequence[TimeAxis]) -> float | None:
    """Days between records, or None for a lone record with no bounds."""
    own = {
        piece: float(np.median(np.ptp(axis.bounds, axis=1))) if axis.bounds is not None else _closest(axis.stamps)
        for piece, axis in zip(pieces, axes, strict=True)
    }
    known = {piece: days for piece, days in own.items() if days}
    if not known:
        overall = _closest(np.concatenate([axis.stamps for axis in axes]))
        if not overall:
            return None
        known = {pieces[0]: overall}
    kinds = {_MONTH if 27 < days < 32 else round(days, 6): piece for piece, days in known.items()}
    spacing, piece = min(kinds.items(), key=lambda kind: kind[0])
    # A short file with a gap may show a multiple of the step, but daily and monthly files do not mix.
    for days, other in kinds.items():
        stated = other.time is not None and (other.time.bounds is not None or len(other.time.stamps) > 2)
        if days != spacing and stated:
            raise MlozError(f"the time steps differ: {spacing:.4g} days for {piece}, but {days:.4g} for {other}")
    if spacing != _MONTH and (spacing > 1 or abs(1 / spacing - round(1 / spacing)) > 0.01):
        raise MlozError(f"{piece} has a step of {spacing:.4g} days; mloz reads monthly, daily or sub-daily data")
    return spacing


def _closest(stamps: Floats) -> float:
    distinct = np.unique(stamps)
    return float(np.diff(distinct).min()) if len(distinct) > 1 else 0.0


def _moments(axis: TimeAxis, spacing: float, stamp: str | None) -> tuple[Floats, bool]:
    """A moment inside each record's period, and whether the stamps left that in doubt."""
    if axis.bounds is not None:
        return axis.bounds.mean(axis=1), False
    if spacing == _MONTH:
        at_edge = axis.stamps == month_starts(months_of(axis.stamps, axis.calendar), axis.calendar)
    else:
        at_edge = np.round(axis.stamps * 1440) % round(spacing * 1440) == 0
    back = min(spacing, 1) / 2 if stamp == "end" else 0.0
    return axis.stamps - back * at_edge, spacing >= 1 and bool(at_edge.all())
