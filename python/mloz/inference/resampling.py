"""Predictions as monthly means and on chosen pressure levels, as models with prescribed ozone read them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.constants import SEA_LEVEL_PRESSURE
from mloz.errors import MlozError
from mloz.geometry.levels import TOP_MARGIN, LevelAxis, Levels, position_label, upward
from mloz.geometry.timeline import Timeline
from mloz.geometry.vertical import hydrostatic_pressure, interpolate
from mloz.inference.runner import RecordRunner
from mloz.io.reading.ground import buried_levels, fill_below_ground, may_be_underground
from mloz.io.units import parse_position

_LEAST_SHARE_OF_MONTH = 0.8
_SCALE_HEIGHT = 7000.0  # m; turns a height into a nominal pressure, to check the levels that were asked for


class Block(NamedTuple):
    """Steps of the output, in one band of columns. The fields are (time, level, column)."""

    rows: slice
    ozone: Floats
    temperature: Floats | None
    """Only where it is needed to find the pressure at a height."""
    positions: Floats | None = None
    """Of all the input's levels, where the ozone is on levels that move."""

    def at_steps(self, steps: slice) -> "Block":
        """Some of its steps, counted from its first."""
        rows = slice(self.rows.start + steps.start, self.rows.start + steps.stop)
        temperature = None if self.temperature is None else self.temperature[steps]
        positions = None if self.positions is None else self.positions[steps]
        return Block(rows, self.ozone[steps], temperature, positions)


def days_in_full_months(days: Timeline) -> Ints:
    """The rows of the days whose month has most of its days."""
    months, which, counts = np.unique(days.months, return_inverse=True, return_counts=True)
    is_full = counts >= _least_days(Timeline(days.calendar, "month", months))
    if not is_full.any():
        raise MlozError(
            f"--monthly needs {_LEAST_SHARE_OF_MONTH:.0%} of a month's days, but the ozone is for {days.describe()}"
        )
    return np.flatnonzero(is_full[which])


def months_holding(days: Timeline) -> Timeline:
    return Timeline(days.calendar, "month", np.unique(days.months))


def monthly_means(blocks: Iterator[Block], days: Timeline) -> Iterator[Block]:
    """One block for each month. A point that lacks too many of the month's days is missing."""
    for row, (parts, least) in enumerate(zip(_by_month(blocks, days), _least_days(months_holding(days)), strict=True)):
        ozone = _mean([part.ozone for part in parts], least)
        temperatures = [part.temperature for part in parts if part.temperature is not None]
        positions = [part.positions for part in parts if part.positions is not None]
        yield Block(
            slice(row, row + 1),
            ozone,
            _mean(temperatures, least) if temperatures else None,
            _mean(positions, least) if positions else None,
        )


def runs_of(labels: np.ndarray) -> list[slice]:
    """Each stretch of equal labels."""
    starts = np.flatnonzero(np.diff(labels)) + 1
    return [slice(start, stop) for start, stop in pairwise([0, *starts.tolist(), len(labels)])]


def _by_month(blocks: Iterator[Block], days: Timeline) -> Iterator[list[Block]]:
    parts = []
    for block in blocks:
        for run in runs_of(days.months[block.rows]):
            parts.append(block.at_steps(run))
            start, stop = parts[-1].rows.start, parts[-1].rows.stop
            if stop == len(days) or days.months[stop] != days.months[start]:
                yield parts
                parts = []


def _mean(parts: list[Floats], least_steps: float) -> Floats:
    total, count = sum(part.sum(axis=0, keepdims=True) for part in parts), sum(map(len, parts))
    if np.isnan(np.max(total)):
        total = sum(np.nansum(part, axis=0, keepdims=True) for part in parts)
        present = sum((~np.isnan(part)).sum(axis=0) for part in parts)
        return np.asarray(total / np.where(present >= least_steps, present, np.nan), np.float32)
    return np.asarray(total / count, np.float32)


def _least_days(months: Timeline) -> Floats:
    return np.asarray(_LEAST_SHARE_OF_MONTH * np.ptp(months.bounds, axis=1))


def parse_pressures(levels: str | Sequence[str | float]) -> Floats:
    """In Pa, from the bottom up. A bare number is in hPa."""
    texts = levels.split(",") if isinstance(levels, str) else np.atleast_1d(np.asarray(levels, object))
    with suppress(MlozError):
        if pressures := [parse_position(text, "pressure", "--pressure-levels") for text in texts]:
            return np.unique(pressures)[::-1]
    raise MlozError(f"--pressure-levels takes pressures up to 1100 hPa, such as 100,10,1 or 5000Pa, not {levels!r}")


class PressureLevels:
    """Moves a runner's ozone to other levels, linearly in the logarithm of pressure or in height.

    Below the ground, and a little beyond the set's ozone, the nearest value holds, so that the field has no holes.
    """

    def __init__(self, runner: RecordRunner, pressures: Floats) -> None:
        self._runner, self._pressures = runner, pressures
        self.levels = Levels("pressure", np.broadcast_to(pressures, (len(runner.order), len(pressures))))
        self.axis = LevelAxis("plev", pressures.tolist(), {"standard_name": "air_pressure", "units": "Pa"}, False)

    def refuse_levels_without_ozone(self) -> None:
        """Nothing is given far above any column's ozone, or far below that of them all."""
        levels = self._runner.levels
        own = upward(levels.positions.T, levels.vertical)
        lowest, highest = self._span(own, own, *self._runner.observed_range())
        ends = np.array([np.nanmin(lowest), np.nanmin(highest)])
        if self._runner.levels.vertical == "height":
            input_levels = self._runner.temperature.levels
            if not may_be_underground(input_levels)[0].all():
                raise MlozError(
                    "--pressure-levels needs temperature from the ground up to find the pressure at each height, "
                    f"but {self._runner.temperature} has {input_levels.describe()}"
                )
            ends[1] = min(ends[1], input_levels.positions[:, -1].min())
            bottom, top = SEA_LEVEL_PRESSURE * np.exp(-ends / _SCALE_HEIGHT)
        else:
            bottom, top = np.exp(-ends)
        margin = np.exp(TOP_MARGIN["pressure"])
        for pressure in self._pressures[(self._pressures > bottom * margin) | (self._pressures < top / margin)]:
            wanted, low, high = (position_label(each, "pressure") for each in (pressure, bottom, top))
            raise MlozError(f"--pressure-levels has {wanted}, but there is ozone only from about {low} to {high}")

    def interpolate(self, columns: slice, blocks: Iterator[Block]) -> Iterator[Block]:
        runner, vertical = self._runner, self._runner.levels.vertical
        observed = runner.observed_range(columns)
        mean = upward(runner.levels.positions[columns].T, vertical)
        input_levels = runner.temperature.levels.select(columns)
        for rows, ozone, temperature, positions in blocks:
            # Positions are (time, level, column), with one step if they are fixed.
            if positions is None:
                own, heights = mean[None], input_levels.positions.T[None]
            else:
                own, heights = upward(positions[:, runner.moving_levels], vertical), positions[:, : len(input_levels)]
            if temperature is None:
                wanted = upward(self._pressures, "pressure")[:, None]
            else:
                wanted = self._heights(_from_the_ground(temperature, input_levels), heights)
            wanted = np.clip(wanted, *self._span(own, mean, *observed))
            yield Block(rows, interpolate(ozone, own, wanted, axis=-2), None)

    def _span(self, own: Floats, mean: Floats, lowest: Floats, highest: Floats) -> tuple[Floats, Floats]:
        """(..., 1, column): the ends of the part of the levels `own` (..., level, column) that has the set's ozone.

        All are `upward` positions. `mean` has the levels' time means, and the set's ozone reaches from `lowest` to
        `highest`, which are (column,).
        """
        if self._runner.host:
            has_ozone = own <= highest + TOP_MARGIN[self._runner.levels.vertical]
            top = np.fmax.reduce(np.where(has_ozone, own, np.nan), axis=-2, keepdims=True)
            return np.maximum(lowest, own[..., :1, :]), np.minimum(highest, top)
        # The set's own levels take their ozone along as they move.
        with_ozone = np.where((lowest <= mean) & (mean <= highest), own, np.nan)
        return np.fmin.reduce(with_ozone, axis=-2, keepdims=True), np.fmax.reduce(with_ozone, axis=-2, keepdims=True)

    def _heights(self, filled: Floats, heights: Floats) -> Floats:
        """(time, pressure level, column) in m, from hydrostatic balance with the temperature at these heights."""
        heights = np.ascontiguousarray(heights, np.float32)
        # Each layer has the mean temperature of the levels on either side of it.
        layers = (filled + np.concatenate([filled[:, :1], filled[:, :-1]], axis=1)) / 2
        pressure = hydrostatic_pressure(heights.swapaxes(0, 1), layers.swapaxes(0, 1)).swapaxes(0, 1)
        wanted = upward(self._pressures, "pressure").astype(np.float32)
        found = interpolate(heights, upward(pressure, "pressure"), wanted, axis=-2, clamp=True)
        return np.where(np.isnan(pressure[:, -1:]), np.nan, found)


def _from_the_ground(temperature: Floats, levels: Levels) -> Floats:
    """Hydrostatic balance starts at sea level, so levels below the ground take the temperature above them."""
    if not np.isnan(temperature.max()):
        return temperature
    return fill_below_ground(temperature, buried_levels(temperature, levels))
