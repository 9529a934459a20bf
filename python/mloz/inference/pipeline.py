"""The steps from one record of temperature to the ozone that `predict` gives for it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mloz.arrays import Floats
from mloz.inference import resampling
from mloz.inference.climate_check import ClimateCheck
from mloz.inference.runner import Predicted, RecordRunner
from mloz.io.reading import Field
from mloz.io.writing import Axes
from mloz.runtime.progress import Progress
from mloz.storage import StoredSet
from mloz.storage.time_terms import ozone_times


@dataclass(frozen=True)
class Choices:
    """The options of `predict` that shape its result."""

    engine: str | None
    extrapolate: bool
    monthly: bool
    pressures: Floats | None


class Output(NamedTuple):
    """Steps of the result, in one band of columns."""

    rows: slice
    fields: list[Floats]
    """(time, level, column), one for each of `Pipeline.names`."""


class Pipeline:
    """Predict, check the climate, average over months, and interpolate to pressure levels, as far as was asked."""

    def __init__(self, coefficients: StoredSet, temperature: Field, choices: Choices) -> None:
        self.choices = choices
        self.averages = choices.monthly and temperature.times.step == "day"
        if self.averages:
            days = ozone_times(coefficients.header, temperature.times)
            temperature = temperature.at_rows(resampling.days_in_full_months(days))
        self.temperature = temperature
        """The steps that count, on all their levels."""
        self._needs_heights = choices.pressures is not None and coefficients.vertical == "height"
        self.runner = runner = RecordRunner(
            coefficients, temperature, choices.engine, all_levels=self._needs_heights, output_positions=True
        )
        self.new_levels = None if choices.pressures is None else resampling.PressureLevels(runner, choices.pressures)

    @property
    def axes(self) -> Axes:
        """Of the result."""
        runner, new = self.runner, self.new_levels
        levels, level_axis = (new.levels, new.axis) if new else (runner.levels, runner.level_axis)
        move = bool(runner.moving_levels and not new)
        if self.averages:
            times, stamps = resampling.months_holding(runner.times), None
        else:
            times = runner.times
            stamps = self.temperature.valid_stamps(int(times.index[0] - self.temperature.times.index[0]))
        return Axes(self.temperature.grid, times, stamps, levels, level_axis, levels_move=move)

    @property
    def names(self) -> list[str]:
        """Of the result's fields: the ozone, and then the positions of levels that move."""
        axes = self.axes
        return ["o3", axes.position_name] if axes.levels_move else ["o3"]

    def bands(self, memory: int, progress: Progress) -> Iterator[tuple[slice, Iterator[Output]]]:
        """Bands of whole rows of the grid, each with its blocks of the result."""
        runner = self.runner
        check = None if self.choices.extrapolate else ClimateCheck(runner)
        for columns, predicted in runner.bands(memory, progress, self._column_bytes()):
            blocks = map(self._as_block, check.watch(columns, predicted) if check else predicted)
            yield columns, map(self._as_output, self._resampled(columns, blocks))

    def _as_block(self, predicted: Predicted) -> resampling.Block:
        temperature = predicted.temperature if self._needs_heights else None
        positions = predicted.levels.positions if self.runner.moving_levels else None
        return resampling.Block(predicted.rows, predicted.ozone, temperature, positions)

    def _resampled(self, columns: slice, blocks: Iterator[resampling.Block]) -> Iterator[resampling.Block]:
        """Levels that move must be left day by day. From fixed ones it is quicker to interpolate the means."""
        if self.new_levels and self.runner.moving_levels:
            blocks = self.new_levels.interpolate(columns, blocks)
        if self.averages:
            blocks = resampling.monthly_means(blocks, self.runner.times)
        if self.new_levels and not self.runner.moving_levels:
            blocks = self.new_levels.interpolate(columns, blocks)
        return blocks

    def _as_output(self, block: resampling.Block) -> Output:
        if block.positions is None:
            return Output(block.rows, [block.ozone])
        return Output(block.rows, [block.ozone, block.positions[:, self.runner.moving_levels].astype(np.float32)])

    def _column_bytes(self) -> int:
        """Beyond the runner's own: the check's arrays, a month in hand, and the interpolation's float64 scratch."""
        runner = self.runner
        depth = len(runner.temperature.levels) + len(runner.levels)
        check = 32 * len(runner.predictors) + 40 * runner.steps
        month = (12 if runner.moving_levels else 4) * runner.steps * depth if self.averages else 0
        scratch = 8 * (2 * depth + 10 * len(self.new_levels.levels)) if self.new_levels else 0
        return int(check + month + scratch * (1 if self.averages and not runner.moving_levels else runner.steps))
