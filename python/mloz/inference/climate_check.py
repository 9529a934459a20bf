"""Stopping a prediction whose input comes from a climate that the set has not seen.

Each twelve months of input are averaged, level by level, over six belts of latitude and over the globe. A mean is
outside the set's climate if it departs from the set's own by more than both

    3 standard deviations of the training temperature, and
    7 K + weather * min(1, 60 days / days averaged).

`weather` is the most that two months or less can depart by in an unchanged climate. So a sudden warming never counts,
nor does a year at one end of the QBO, whereas four times CO2 cools the upper stratosphere by about 16 K.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.geometry.levels import position_label
from mloz.geometry.timeline import Timeline
from mloz.inference.factory import make_spline
from mloz.inference.runner import Predicted, RecordRunner
from mloz.statistics.weighting import ratio

_LEAST_DEVIATIONS = 3.0
_LEAST_KELVIN = 7.0
_WEATHER_DAYS = 60
_BELT_EDGES = np.array([-90, -60, -30, 0, 30, 60, 90])
_BELT_AREAS = np.diff(np.sin(np.radians(_BELT_EDGES))) / 2
# K. A sudden warming heats the polar cap by up to 70 K and cools the tropics, which leaves the global mean alone.
_WEATHER = {
    "from 90°S to 60°S": 80.0,
    "from 60°S to 30°S": 80.0,
    "from 30°S to the equator": 18.0,
    "from the equator to 30°N": 18.0,
    "from 30°N to 60°N": 80.0,
    "from 60°N to 90°N": 80.0,
    "over the globe": 4.0,
}


def year_windows(times: Timeline, years: int = 1) -> list[slice]:
    """The rows of each run of so many years, counted from the first month."""
    return runs_of((times.months - times.months[0]) // (12 * years))


def runs_of(labels: np.ndarray) -> list[slice]:
    """Each stretch of equal labels."""
    starts = np.flatnonzero(np.diff(labels)) + 1
    return [slice(start, stop) for start, stop in pairwise([0, *starts.tolist(), len(labels)])]


class ClimateCheck:
    """Watches a runner's blocks. The verdict does not depend on how the columns are divided into bands."""

    def __init__(self, runner: RecordRunner) -> None:
        self._runner = runner
        self._windows = year_windows(runner.temperature.times)
        # Sums over each belt's columns of: 1, the departure in K, that in standard deviations, and weather's share.
        self._sums = np.zeros((len(self._windows), 4, len(runner.predictors), len(_BELT_AREAS)))

    def watch(self, columns: slice, blocks: Iterator[Predicted]) -> Iterator[Predicted]:
        """Passes on the blocks of one band. In the last band, each window is judged as it ends."""
        band, window = _BandMeans(self._runner, columns), 0
        for block in blocks:
            for rows in self._windows[window:]:
                if rows.start >= block.rows.stop:
                    break
                band.add(block, slice(max(rows.start, block.rows.start), min(rows.stop, block.rows.stop)))
                if rows.stop <= block.rows.stop:
                    self._sums[window] += band.close_window()
                    if columns.stop == len(self._runner.order):
                        self._judge(window)
                    window += 1
            yield block

    def _judge(self, window: int) -> None:
        in_belts = ratio(self._sums[window, 1:], self._sums[window, 0])
        # A belt with no column makes the global mean NaN, which then passes.
        means = np.concatenate([in_belts, in_belts @ _BELT_AREAS[:, None]], axis=-1)
        kelvin, deviations, weather_share = means  # each is (predictor, region)
        allowed = _LEAST_KELVIN + weather_share * list(_WEATHER.values())
        outside = (np.abs(kelvin) > allowed) & (np.abs(deviations) > _LEAST_DEVIATIONS)
        if not outside.any():
            return
        worst = np.unravel_index(np.where(outside, np.abs(kelvin), 0).argmax(), outside.shape)
        levels, times = self._runner.predictors, self._runner.temperature.times[self._windows[window]]
        raise MlozError(
            f"the temperature lies outside the climate of {self._runner.coefficients}: from {times.label(0)} to "
            f"{times.label(-1)}, {list(_WEATHER)[worst[1]]}, at "
            f"{position_label(levels.typical[worst[0]], levels.vertical)}, it is {abs(kelvin[worst]):.1f} K "
            f"({abs(deviations[worst]):.1f} standard deviations) {'warmer' if kelvin[worst] > 0 else 'colder'}. "
            "Train on data that covers this climate, or adapt the set to another model with `mloz transfer`; "
            "--extrapolate predicts all the same, and the ozone may then be far off"
        )


class _BandMeans:
    """How far the temperature of one band's columns departs from the set's annual cycle, over one window."""

    def __init__(self, runner: RecordRunner, columns: slice) -> None:
        coefficients, chosen = runner.coefficients, runner.order[columns]
        self._terms = runner.terms.temperature
        self._days_per_step = 30 if runner.temperature.times.step == "month" else 1
        self._mean = coefficients.array("temperature_mean", chosen).T  # (predictor, column), like the next two
        self._scale = coefficients.array("temperature_scale", chosen).T
        self._counted = coefficients.array("predictor_used", chosen).T != 0
        self._harmonics = coefficients.array("temperature_harmonics", chosen) if self._terms.shape[1] else None
        self._spline = None
        if runner.host:
            host, predictors = runner.host.select(columns), runner.predictors.select(columns)
            self._spline = make_spline(host, predictors, runner.engine)
            self._counted &= host.reaches(predictors).T
        belt = np.digitize(runner.temperature.grid.lat[columns], _BELT_EDGES[1:-1])
        self._in_belt = np.eye(len(_BELT_AREAS))[belt]  # (column, belt)
        # Sums over the steps that each column has.
        self._temperature_sum = np.zeros((len(runner.host or runner.predictors), len(chosen)))
        self._term_sum = np.zeros((len(chosen), self._terms.shape[1]))
        self._steps = np.zeros(len(chosen))

    def add(self, block: Predicted, rows: slice) -> None:
        inside = slice(rows.start - block.rows.start, rows.stop - block.rows.start)
        temperature = block.complete[inside]
        if block.lost is None:
            self._temperature_sum += temperature.sum(axis=0)
            self._term_sum += self._terms[rows].sum(axis=0)
            self._steps += len(temperature)
        else:
            present = ~block.lost[inside]
            self._temperature_sum += temperature.sum(axis=0, where=present[:, None])
            self._term_sum += present.T @ self._terms[rows]
            self._steps += present.sum(axis=0)

    def close_window(self) -> Floats:
        """(4, predictor, belt): this band's part of `ClimateCheck`'s sums. The next window starts afresh."""
        steps = np.maximum(self._steps, 1)
        mean = self._temperature_sum / steps
        kelvin = (self._spline.interpolate(mean[None])[0] if self._spline else mean) - self._mean
        if self._harmonics is not None:
            mean_terms = (self._term_sum / steps[:, None]).astype(np.float32)
            kelvin -= (mean_terms[:, None] @ self._harmonics)[:, 0].T
        weather_share = np.minimum(1, _WEATHER_DAYS / (steps * self._days_per_step))
        counted = self._counted & (self._steps > 0)
        sums = [
            np.where(counted, each, 0) @ self._in_belt for each in (1.0, kelvin, kelvin / self._scale, weather_share)
        ]
        self._temperature_sum[:] = self._term_sum[:] = self._steps[:] = 0
        return np.array(sums)
