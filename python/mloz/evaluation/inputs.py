"""The temperature that a set is given: its mean, and how often it lies far from the training data."""

from collections.abc import Iterator

import numpy as np

from mloz.arrays import Floats
from mloz.inference.factory import make_spline
from mloz.inference.runner import Predicted, RecordRunner
from mloz.statistics.moments import by_point, cached_parts
from mloz.statistics.weighting import ratio
from mloz.storage import ColumnSet

RANGE_LIMITS = (3, 5)  # standard deviations


class InputStatistics:
    def __init__(self, predictor: RecordRunner) -> None:
        self._predictor = predictor
        self._sum = np.zeros((len(predictor.temperature.levels), len(predictor.order)))
        self._counts = np.zeros((1 + len(RANGE_LIMITS), predictor.coefficients.dataset.sizes["predictor"]))
        self._area = predictor.temperature.grid.weights()
        self._steps = np.zeros_like(self._sum)

    def watch(self, blocks: Iterator[Predicted], columns: slice, data: ColumnSet) -> Iterator[Predicted]:
        """Passes on the blocks of one band, whose columns `data` holds."""
        host, counted, spline = self._predictor.host, data.predictor_used.T != 0, None
        if host:
            training = self._predictor.coefficients.temperature_levels.select(self._predictor.order[columns])
            spline = make_spline(host.select(columns), training, None)
            counted &= host.select(columns).reaches(training).T
        cycle = by_point(np.ascontiguousarray(data.temperature_cycle.transpose(1, 2, 0), np.float32))
        scale = np.where(counted, data.temperature_scale.T, np.inf).astype(np.float32).ravel()
        times = self._predictor.times
        terms = np.column_stack([np.ones(len(times)), times.season().harmonics()]).astype(np.float32)
        beyond = np.zeros((len(RANGE_LIMITS), counted.size), int)
        for block in blocks:
            temperature = block.temperature
            self._add_to_mean(columns, temperature)
            if spline:
                temperature = spline.interpolate(block.complete)
            values = by_point(temperature)
            for part in cached_parts(values):
                usual = terms[block.rows] @ cycle[:, part] if len(cycle) > 1 else cycle[:, part]
                distance = values[:, part] - usual
                np.abs(distance, out=distance)
                for counts, limit in zip(beyond, RANGE_LIMITS, strict=True):
                    far = (distance > limit * scale[part]).view(np.uint8)
                    counts[part] += far.sum(axis=0, dtype=np.min_scalar_type(len(far)))
            yield block
        self._counts[0] += len(times) * counted @ self._area[columns]
        self._counts[1:] += beyond.reshape(-1, *counted.shape) @ self._area[columns]

    def _add_to_mean(self, columns: slice, temperature: Floats) -> None:
        total, steps = temperature.sum(axis=0), len(temperature)
        if np.isnan(total.max()):
            total, steps = np.nansum(temperature, axis=0), (~np.isnan(temperature)).sum(axis=0)
        self._sum[:, columns] += total
        self._steps[:, columns] += steps

    def mean(self) -> Floats:
        return ratio(self._sum, self._steps)

    def outside(self) -> Floats:
        return ratio(self._counts[1:], self._counts[0])
