"""The steps from one record of temperature to the ozone that `predict` gives for it."""

from collections.abc import Iterator
from dataclasses import dataclass

from mloz.arrays import Floats
from mloz.inference import resampling
from mloz.inference.climate_check import ClimateCheck
from mloz.inference.runner import RecordRunner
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
        self.runner = runner = RecordRunner(coefficients, temperature, choices.engine, all_levels=self._needs_heights)
        self.new_levels = None if choices.pressures is None else resampling.PressureLevels(runner, choices.pressures)

    @property
    def axes(self) -> Axes:
        """Of the result."""
        runner, new = self.runner, self.new_levels
        levels, level_axis = (new.levels, new.axis) if new else (runner.levels, runner.level_axis)
        if self.averages:
            return Axes(self.temperature.grid, resampling.months_holding(runner.times), None, levels, level_axis)
        stamps = self.temperature.valid_stamps(int(runner.times.index[0] - self.temperature.times.index[0]))
        return Axes(self.temperature.grid, runner.times, stamps, levels, level_axis)

    def bands(self, memory: int, progress: Progress) -> Iterator[tuple[slice, Iterator[resampling.Block]]]:
        """Bands of whole rows of the grid, each with its blocks of the result."""
        runner = self.runner
        check = None if self.choices.extrapolate else ClimateCheck(runner)
        for columns, predicted in runner.bands(memory, progress, self._column_bytes()):
            blocks: Iterator[resampling.Block] = (
                resampling.Block(block.rows, block.ozone, block.temperature if self._needs_heights else None)
                for block in (check.watch(columns, predicted) if check else predicted)
            )
            if self.averages:
                blocks = resampling.monthly_means(blocks, runner.times)
            yield columns, self.new_levels.interpolate(columns, blocks) if self.new_levels else blocks

    def _column_bytes(self) -> int:
        """Beyond the runner's own: the check's arrays, a month in hand, and the interpolation's float64 scratch."""
        runner = self.runner
        depth = len(runner.temperature.levels) + len(runner.levels)
        check = 32 * len(runner.predictors) + 40 * runner.steps
        month = 4 * runner.steps * depth if self.averages else 0
        scratch = 8 * (2 * depth + 10 * len(self.new_levels.levels)) if self.new_levels else 0
        return int(check + month + scratch * (1 if self.averages else runner.steps))
