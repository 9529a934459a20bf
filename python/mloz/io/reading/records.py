"""Which stored records make up each day or month of a field that is spread over many files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mloz.arrays import Floats, Ints, Mask
from mloz.errors import MlozError
from mloz.geometry.timeline import Step, Timeline, month_starts, months_of, to_dates
from mloz.io.reading import icon
from mloz.io.reading.dates import same_calendar
from mloz.io.reading.options import ReadOptions
from mloz.io.reading.piece import Piece
from mloz.io.reading.spacing import MONTH, find_spacing
from mloz.io.reading.stamps import TimeAxis


@dataclass(frozen=True, eq=False)
class Records:
    times: Timeline
    stamps: Floats  # (time,) day numbers, as the files give them
    piece: Ints  # (time, sample): a day of sub-daily data has several samples
    record: Ints  # (time, sample) positions along the piece's time dimension
    on_edge: frozenset[bool] = frozenset()
    """For each file, whether its stamps could mark either end of their period."""
    is_climatology: bool = False
    notes: tuple[str, ...] = ()
    """What was decided about the stamps, for `mloz inspect`."""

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


def arrange(pieces: Sequence[Piece], options: ReadOptions, read: Callable[[int, int], Floats]) -> Records:
    """Put all records in order. `read(piece, record)` is called only for times that are stored twice."""
    axes = _time_axes(pieces)
    calendar = axes[0].calendar
    spacing = find_spacing(axes, pieces) or (1.0 if options.lone_step == "day" else MONTH)
    step: Step = "month" if spacing == MONTH else "day"
    per_step = 1 if step == "month" else round(1 / spacing)

    # From here on, every array runs over the stored records of all pieces.
    piece_of = np.repeat(np.arange(len(axes)), [len(axis.stamps) for axis in axes])
    record_of = np.concatenate([np.arange(len(axis.stamps)) for axis in axes])
    stamps = np.concatenate([axis.stamps for axis in axes])
    placed = [_moments(axis, spacing, options.stamp, piece) for axis, piece in zip(axes, pieces, strict=True)]
    moment = np.concatenate([moments for moments, _ in placed])
    on_edge = frozenset(in_doubt for _, in_doubt in placed) if options.stamp is None else frozenset()
    require_clear_stamps(on_edge, pieces[0].name)
    slot = months_of(moment, calendar) if step == "month" else np.floor(moment * per_step + 1e-6).astype(int)

    is_mean, notes = ~_too_short(axes), []
    if not is_mean.all():
        notes.append(f"{np.sum(~is_mean)} record(s) left out, whose bounds cover too little of a {step}")
    if all(axis.writer == "icon" and axis.bounds is None for axis in axes) and (moment < stamps).all():
        if options.calendar is None and step == "day":
            icon.require_true_calendar(stamps, calendar, str(pieces[0]))
        first_stamp = to_dates(stamps[[stamps.argmin()]], calendar)[0].strftime("%Y-%m-%d")
        notes.append(f"stamped at the end of each step, as ICON does, from {first_stamp}")
        if per_step == 1 and icon.begins_with_initial_state(Timeline(calendar, step, np.unique(slot))):
            is_mean &= slot > slot.min()
            notes.append("the first record is left out as the run's initial state")

    order = np.flatnonzero(is_mean)[np.argsort(slot[is_mean], kind="stable")]
    repeated = np.flatnonzero(np.diff(slot[order]) == 0)
    for first, second in zip(order[repeated], order[repeated + 1], strict=True):
        places = [(piece_of[k], record_of[k]) for k in (first, second)]
        _require_equal([pieces[p] for p, _ in places], [read(*place) for place in places], moment[first], calendar)
    order = np.delete(order, repeated + 1)

    index, count = np.unique(slot[order] // per_step, return_counts=True)
    whole = order[np.repeat(count == per_step, count)].reshape(-1, per_step)
    if len(whole) == 0:
        raise MlozError(f"{pieces[0]} has {per_step} steps a day, and no day has all of them")
    times = Timeline(calendar, step, index[count == per_step])
    stamps = stamps[whole[:, 0]] if per_step == 1 else times.index + 0.5
    return Records(times, stamps, piece_of[whole], record_of[whole], on_edge, axes[0].is_climatology, tuple(notes))


def _require_equal(pieces: Sequence[Piece], values: Sequence[Floats], moment: float, calendar: str) -> None:
    """Of two records for one time."""
    packing = max(piece.decoder.resolution for piece in pieces)
    if not np.allclose(values[0], values[1], rtol=1e-6, atol=packing, equal_nan=True):
        raise MlozError(
            f"{pieces[0]} and {pieces[1]} hold different data for {to_dates(np.array([moment]), calendar)[0]}; "
            "remove one, or keep separate experiments apart"
        )


def _time_axes(pieces: Sequence[Piece]) -> list[TimeAxis]:
    axes = [piece.time for piece in pieces if piece.time is not None]
    for piece, axis in zip(pieces, axes, strict=True):
        if not same_calendar(axis.calendar, axes[0].calendar):
            raise MlozError(f"the calendars differ: {pieces[0]} is {axes[0].calendar}, but {piece} is {axis.calendar}")
        if axis.is_climatology != axes[0].is_climatology:
            raise MlozError(f"only one of {pieces[0]} and {piece} is a climatology")
    if not any(_widths(axis).max() > 0 for axis in axes):
        return [replace(axis, bounds=None) for axis in axes]
    return axes


def _widths(axis: TimeAxis) -> Floats:
    """The days between each record's bounds, or NaN."""
    return np.full(len(axis.stamps), np.nan) if axis.bounds is None else np.ptp(axis.bounds, axis=1)


def _too_short(axes: Sequence[TimeAxis]) -> Mask:
    """Records that cover under half of what the others do: CAM's initial state, or the stub at a run's end."""
    widths = np.concatenate([_widths(axis) for axis in axes])
    usual = np.median(widths[widths > 0]) if (widths > 0).any() else 0.0
    return np.asarray(widths < usual / 2)


def _moments(axis: TimeAxis, spacing: float, stamp: str | None, piece: Piece) -> tuple[Floats, bool]:
    """A moment inside each record's period, and whether the stamps left that in doubt."""
    if axis.bounds is not None:
        return axis.bounds.mean(axis=1), False
    if spacing == MONTH:
        at_edge = axis.stamps == month_starts(months_of(axis.stamps, axis.calendar), axis.calendar)
    else:
        at_edge = np.round(axis.stamps * 1440) % round(spacing * 1440) == 0
    in_doubt = spacing >= 1 and bool(at_edge.all()) and axis.writer != "icon"
    if in_doubt and stamp is None and axis.writer == "unclear":
        raise MlozError(
            f"{piece} has no time bounds, and its model stamps a mean at its end, but other tools may have changed "
            "that; say which end of its period each stamp marks with --stamp start or --stamp end"
        )
    at_end = stamp == "end" or (stamp is None and axis.writer == "icon")
    return axis.stamps - at_end * at_edge * min(spacing, 1) / 2, in_doubt
