"""How often the temperature that a set is given lies far from its training data."""

import numpy as np

from mloz.arrays import Floats
from mloz.inference.host_columns import PredictorSpline
from mloz.inference.runner import Predicted, RecordRunner
from mloz.statistics.moments import by_point, cached_parts
from mloz.storage import ColumnSet
from mloz.storage.time_terms import with_constant

RANGE_LIMITS = (3, 5)  # standard deviations about the set's annual cycle


class RangeCounts:
    """For one group of the runner's columns, whose part of the set is `data`."""

    def __init__(self, runner: RecordRunner, columns: slice, data: ColumnSet) -> None:
        self._counted = data.predictor_used.T != 0
        self._spline = PredictorSpline(runner.predictors.select(columns), runner.engine) if runner.host else None
        self._terms = with_constant(runner.terms.temperature).astype(np.float32)
        self._cycle = by_point(np.ascontiguousarray(data.temperature_cycle.transpose(1, 2, 0), np.float32))
        self._scale = np.where(self._counted, data.temperature_scale.T, np.inf).astype(np.float32).ravel()
        self._beyond = np.zeros((len(RANGE_LIMITS), self._counted.size), np.int32)
        self._steps = np.zeros(self._counted.shape, np.int32)

    def add(self, block: Predicted) -> None:
        temperature = self._spline.interpolate(block.given) if self._spline else block.given.temperature
        if block.lost is not None:
            temperature = np.where(block.lost[:, None], np.nan, temperature)
        self._steps += len(temperature)
        if np.isnan(temperature.max()):  # a step is lost, or a predictor lies beyond the host's column
            self._steps -= np.isnan(temperature).sum(axis=0, dtype=np.int32)
        values, terms = by_point(temperature), self._terms[block.rows]
        for part in cached_parts(values):
            distance = np.abs(values[:, part] - terms @ self._cycle[:, part])
            for counts, limit in zip(self._beyond, RANGE_LIMITS, strict=True):
                far = (distance > limit * self._scale[part]).view(np.uint8)
                counts[part] += far.sum(axis=0, dtype=np.min_scalar_type(len(far)))

    def totals(self, area: Floats) -> Floats:
        """(1 + limit, predictor), weighted by the columns' areas: all inputs, and then those beyond each limit."""
        counts = [self._steps * self._counted, *self._beyond.reshape(-1, *self._counted.shape)]
        return np.array([each @ area for each in counts])
