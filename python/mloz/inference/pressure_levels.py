"""Predictions on chosen pressure levels, as models with prescribed ozone read them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from mloz.arrays import Floats
from mloz.constants import SCALE_HEIGHT, SEA_LEVEL_PRESSURE
from mloz.errors import MlozError
from mloz.geometry.levels import TOP_MARGIN, LevelAxis, Levels, position_label, upward
from mloz.geometry.vertical import hydrostatic_pressure, interpolate
from mloz.inference.runner import RecordRunner
from mloz.io.reading.ground import buried_levels, fill_below_ground, may_be_underground
from mloz.io.units import parse_position


class OzoneBlock(NamedTuple):
    """Steps of predicted ozone in one band of columns, with what places it. The fields are (time, level, column)."""

    rows: slice
    ozone: Floats
    temperature: Floats | None = None
    """Only where it is needed to find the pressure at a height."""
    positions: Floats | None = None
    """Of all the input's levels, where the ozone is on levels that move."""


def parse_pressures(levels: str | Sequence[str | float]) -> Floats:
    """Return --pressure-levels in Pa, from the bottom up. A bare number is in hPa."""
    texts = levels.split(",") if isinstance(levels, str) else np.atleast_1d(np.asarray(levels, object))
    with suppress(MlozError):
        pressures = [parse_position(text, "pressure", "--pressure-levels") for text in texts]
        if pressures:
            return np.unique(pressures)[::-1]
    raise MlozError(f"--pressure-levels takes pressures up to 1100 hPa, such as 100,10,1 or 5000Pa, not {levels!r}")


class PressureLevels:
    """Moves a runner's ozone to other levels, linearly in the logarithm of pressure or in height.

    Below the ground, and a little beyond the set's ozone, the nearest value holds, so that the field has no holes.
    """

    def __init__(self, runner: RecordRunner, pressures: Floats) -> None:
        self._runner = runner
        self._pressures = pressures
        self.levels = Levels("pressure", np.broadcast_to(pressures, (len(runner.order), len(pressures))))
        self.axis = LevelAxis(
            "plev", pressures.tolist(), {"standard_name": "air_pressure", "units": "Pa"}, top_first=False
        )

    def refuse_levels_without_ozone(self) -> None:
        """Refuse a level far above any column's ozone, or far below that of them all."""
        levels = self._runner.levels
        mean = upward(levels.positions.T, levels.vertical)
        lowest, highest = self._ozone_span(mean, mean, self._runner.observed_range())
        ends = np.array([np.nanmin(lowest), np.nanmin(highest)])
        if levels.vertical == "height":
            input_levels = self._runner.temperature.levels
            if not may_be_underground(input_levels)[0].all():
                raise MlozError(
                    "--pressure-levels needs temperature from the ground up to find the pressure at each height, "
                    f"but {self._runner.temperature} has {input_levels.describe()}"
                )
            ends[1] = min(ends[1], input_levels.positions[:, -1].min())
            bottom, top = SEA_LEVEL_PRESSURE * np.exp(-ends / SCALE_HEIGHT)
        else:
            bottom, top = np.exp(-ends)

        margin = np.exp(TOP_MARGIN["pressure"])
        is_outside = (self._pressures > bottom * margin) | (self._pressures < top / margin)
        if is_outside.any():
            wanted = position_label(self._pressures[is_outside][0], "pressure")
            span = f"{position_label(bottom, 'pressure')} to {position_label(top, 'pressure')}"
            raise MlozError(f"--pressure-levels has {wanted}, but there is ozone only from about {span}")

    def interpolate(self, columns: slice, blocks: Iterator[OzoneBlock]) -> Iterator[OzoneBlock]:
        """Yield the blocks of one band on the new levels."""
        runner = self._runner
        vertical = runner.levels.vertical
        observed = runner.observed_range(columns)
        mean = upward(runner.levels.positions[columns].T, vertical)
        input_levels = runner.temperature.levels.select(columns)
        for block in blocks:
            # Positions are (time, level, column), with one step if they are fixed.
            if block.positions is None:
                own = mean[None]
                input_positions = input_levels.positions.T[None]
            else:
                own = upward(block.positions[:, runner.moving_levels], vertical)
                input_positions = block.positions[:, : len(input_levels)]
            if block.temperature is None:
                wanted = upward(self._pressures, "pressure")[:, None]
            else:
                wanted = self._heights(_from_the_ground(block.temperature, input_levels), input_positions)
            wanted = np.clip(wanted, *self._ozone_span(own, mean, observed))
            yield OzoneBlock(block.rows, interpolate(block.ozone, own, wanted, axis=-2))

    def _ozone_span(self, own: Floats, mean: Floats, observed: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
        """Return the (..., 1, column) ends of the part of the levels `own` (..., level, column) that has ozone.

        All are `upward` positions. `mean` has the levels' time means, and `observed` is the runner's `observed_range`.
        """
        lowest, highest = observed
        if self._runner.host:
            has_ozone = own <= highest + TOP_MARGIN[self._runner.levels.vertical]
            top = np.fmax.reduce(np.where(has_ozone, own, np.nan), axis=-2, keepdims=True)
            return np.maximum(lowest, own[..., :1, :]), np.minimum(highest, top)
        # The set's own levels take their ozone along as they move.
        with_ozone = np.where((lowest <= mean) & (mean <= highest), own, np.nan)
        return np.fmin.reduce(with_ozone, axis=-2, keepdims=True), np.fmax.reduce(with_ozone, axis=-2, keepdims=True)

    def _heights(self, temperature: Floats, heights: Floats) -> Floats:
        """Return the (time, pressure level, column) heights in m, from hydrostatic balance with this temperature."""
        heights = np.ascontiguousarray(heights, np.float32)
        # Each layer has the mean temperature of the levels on either side of it.
        level_below = np.concatenate([temperature[:, :1], temperature[:, :-1]], axis=1)
        layer_temperature = (temperature + level_below) / 2
        pressure = hydrostatic_pressure(heights.swapaxes(0, 1), layer_temperature.swapaxes(0, 1)).swapaxes(0, 1)
        wanted = upward(self._pressures, "pressure").astype(np.float32)
        found = interpolate(heights, upward(pressure, "pressure"), wanted, axis=-2, clamp=True)
        has_gap = np.isnan(pressure[:, -1:])
        return np.where(has_gap, np.nan, found)


def _from_the_ground(temperature: Floats, levels: Levels) -> Floats:
    """Return temperature whose buried levels repeat the one above them, as hydrostatic balance starts at sea level."""
    if not np.isnan(temperature.max()):
        return temperature
    return fill_below_ground(temperature, buried_levels(temperature, levels))
