"""One pass over held-out data: predictions, the truth and the baselines, side by side."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from mloz.arrays import Floats, Mask
from mloz.errors import MlozError
from mloz.evaluation.comparison import Run
from mloz.evaluation.dobson import PPMV
from mloz.evaluation.fixed_levels import SCRATCH_BYTES, on_fixed_levels
from mloz.evaluation.inputs import RANGE_LIMITS, RangeCounts
from mloz.evaluation.points import Point
from mloz.evaluation.skill import Skill, SkillSums
from mloz.evaluation.sums import ClimateSums, gaps_in
from mloz.evaluation.zones import Zones
from mloz.geometry.levels import Levels, upward
from mloz.geometry.vertical import interpolate
from mloz.inference.runner import Predicted, RecordRunner
from mloz.io.forcing_table import ForcingInput
from mloz.io.reading import Archive, LevelReader, Reader
from mloz.io.reading.pairing import pair_rows
from mloz.runtime.progress import Progress
from mloz.runtime.threads import read_ahead
from mloz.statistics.weighting import ratio
from mloz.storage import ColumnSet, Status, StoredSet
from mloz.storage.scenario import with_scenario
from mloz.storage.time_terms import ozone_times

_LIBRARY_BYTES = 50_000_000  # SciPy, and Matplotlib where a report follows
_RESULT_BYTES = 80  # for each point of the whole grid: its skill, and the copies that the medians take


class Outcome(NamedTuple):
    predicted: Run
    true: Run
    skill: Skill
    outside: Floats
    """(limit, predictor): the area-weighted share of inputs beyond each of RANGE_LIMITS."""


class Trial:
    """A set, and a record whose temperature it predicts from and whose ozone is the truth."""

    def __init__(
        self,
        coefficients: StoredSet,
        archive: Archive,
        forcing: ForcingInput | None,
        extrapolate: bool,
        engine: str | None,
    ) -> None:
        temperature = archive.temperature(coefficients.vertical)
        ozone = archive.ozone(coefficients.vertical).on(temperature.grid, str(temperature))
        if ozone.predicted_in:
            raise MlozError(
                f"mloz itself predicted the ozone in {ozone.predicted_in[0]}, so it cannot be the truth; "
                "leave that file out, or compare it with `mloz evaluate RUN --against REFERENCE`"
            )
        lag = int(ozone_times(coefficients.header, temperature.times).index[0] - temperature.times.index[0])
        temperature_rows, ozone_rows = pair_rows(temperature, ozone, lag)
        if len(ozone_rows) < 2:
            raise MlozError(
                f"temperature ({temperature.times.describe()}) and ozone ({ozone.times.describe()}) do not pair up"
            )
        temperature = temperature.at_rows(temperature_rows)
        self.source = coefficients
        """The set as it was given."""
        self.coefficients = with_scenario(coefficients, forcing, extrapolate, temperature.times)
        self.runner = RecordRunner(self.coefficients, temperature, engine)
        # Either the truth or the predictions may have more levels than the other.
        in_truth, in_predictions = ozone.levels.locate(self.runner.levels), self.runner.levels.locate(ozone.levels)
        if not (in_truth or in_predictions):
            raise MlozError(
                f"{ozone} has {ozone.levels.describe()}, but the predictions have {self.runner.levels.describe()}"
            )
        self.truth = ozone.at_rows(ozone_rows).at_levels(in_truth or slice(None))
        self._levels = in_predictions or slice(None)
        # A transferred set's climatology is at fixed heights or pressures, so that is where the errors are summed.
        self._leaves_moving_levels = bool(self.runner.host and self.truth.motion)

    def run(
        self, zones: Zones, points: list[Point], with_temperature: bool, memory: int, progress: Progress
    ) -> Outcome:
        runner, truth = self.runner, self.truth
        ours, theirs = (ClimateSums(truth.grid, truth.levels, truth.times, zones, PPMV, points) for _ in range(2))
        warmth = (
            ClimateSums(runner.temperature.grid, runner.temperature.levels, truth.times, zones, 1)
            if with_temperature
            else None
        )
        sums = [each for each in (ours, theirs, warmth) if each]
        point_bytes = SkillSums.BYTES_PER_POINT + 4 * (100 + 3 * runner.steps + truth.held_steps)
        column_bytes = point_bytes * len(truth.levels) + sum(each.column_bytes for each in sums)
        if self._leaves_moving_levels:
            column_bytes += truth.level_bytes(runner.steps) + (SCRATCH_BYTES + 12 * runner.steps) * len(truth.levels)
        fixed_bytes = _RESULT_BYTES * len(truth.levels) * len(truth.grid) + sum(each.fixed_bytes for each in sums)
        area = zones.weights(truth.grid).sum(axis=1)
        skills, inputs = [], np.zeros((1 + len(RANGE_LIMITS), len(runner.predictors)))
        for columns, blocks in runner.bands(memory, progress, column_bytes, fixed_bytes + _LIBRARY_BYTES):
            data = self.coefficients.columns(runner.order[columns], matrices=False)
            climatology, fitted = self._baseline(data, columns)
            errors, ranges = SkillSums(truth.times, climatology), RangeCounts(runner, columns, data)
            for each in sums:
                each.start(columns)
            mean_levels = runner.temperature.levels.select(columns) if runner.moving_levels else None
            predictions = read_ahead(_watched(blocks, ranges, warmth, mean_levels))
            # Idle BLAS threads spin, and would take the engine's cores.
            with threadpool_limits(1, "blas"):
                for rows, predicted, true in self._beside_truth(predictions, columns):
                    gaps = errors.add(rows, predicted, true)
                    ours.add(rows, predicted, gaps)
                    theirs.add(rows, true, gaps)
            variances = [each.finish() for each in sums]
            skills.append(errors.skill(variances[1], fitted))
            inputs += ranges.totals(area[columns])
        temperature = warmth.climate() if warmth else None
        runs = Run(ours.climate(), temperature), Run(theirs.climate(), temperature)
        return Outcome(*runs, Skill.join(skills), ratio(inputs[1:], inputs[0]))

    def _beside_truth(self, predictions: Iterator[Predicted], columns: slice) -> Iterator[tuple[slice, Floats, Floats]]:
        """The rows of each block, with the predicted and the true ozone on the truth's fixed or mean levels."""
        truth = self.truth.at_columns(columns)
        if not self._leaves_moving_levels:
            truth = replace(truth, motion=None)
        with Reader(truth) as reader, LevelReader(truth) as level_reader:
            for block, (rows, true) in zip(predictions, read_ahead(reader.blocks(self.runner.steps)), strict=True):
                predicted = np.ascontiguousarray(block.ozone[:, self._levels])
                if truth.motion:
                    # A host keeps a prediction on its levels while they move, so both take those of the truth's step.
                    own = level_reader.read(rows)
                    predicted, true = (on_fixed_levels(each, own, truth.levels) for each in (predicted, true))
                yield rows, predicted, true

    def _baseline(self, data: ColumnSet, columns: slice) -> tuple[Floats, Mask]:
        """On the truth's levels: the climatology (12, level, column), and (level, column) where there is a fit."""
        climatology, fitted = data.climatology, (data.status == Status.REGRESSION).astype(np.float32)
        if self.runner.host:
            own, host = (
                upward(each, data.vertical) for each in (data.ozone_levels, self.runner.host.positions[columns])
            )
            climatology = interpolate(climatology, own[:, None], host[:, None], clamp=True)
            fitted = interpolate(fitted, own, host, clamp=True)
        by_month = climatology[..., self._levels].transpose(1, 2, 0)
        return np.ascontiguousarray(by_month), fitted[:, self._levels].T > 0.999


def _watched(
    blocks: Iterator[Predicted], ranges: RangeCounts, warmth: ClimateSums | None, mean_levels: Levels | None
) -> Iterator[Predicted]:
    """Passes the blocks on, once their temperature is counted. That shares the work between two threads.

    `mean_levels` are those of the temperature, if its levels move.
    """
    for block in blocks:
        ranges.add(block)
        if warmth:
            temperature = block.temperature
            if mean_levels:
                temperature = on_fixed_levels(temperature, block.levels, mean_levels)
            warmth.add(block.rows, temperature, gaps_in(temperature))
        yield block
