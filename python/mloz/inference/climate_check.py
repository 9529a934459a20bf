"""Stopping a prediction whose input comes from a climate that the set has not seen, by the rule that a host has."""

from collections.abc import Iterator
from typing import NamedTuple, NoReturn

import numpy as np

from mloz.errors import MlozError
from mloz.geometry.labels import latitude_label, longitude_label
from mloz.inference.bands import Predicted
from mloz.inference.runner import RecordRunner
from mloz.statistics.weighting import ratio, weighted_mean
from mloz.storage.climate import OVERSHOOT, TROPICS_EDGE, ClimateLimits, describe_departure

_BELT_EDGES = [-60, -30, 0, 30, 60]  # degrees


class _Departure(NamedTuple):
    """Where a running mean first passed its limit. The earliest sorts first."""

    row: int
    column: int
    running: float  # K


class ClimateCheck:
    """Watches a runner's blocks. The verdict does not depend on how the columns are divided into bands."""

    def __init__(self, runner: RecordRunner) -> None:
        self._runner = runner
        self._days_per_step = 30 if runner.temperature.times.step == "month" else 1
        self._departures: list[_Departure] = []
        # These are (column,) in K.
        self._record_mean = np.zeros(len(runner.order))
        self._lowest = np.zeros(len(runner.order))
        self._highest = np.zeros(len(runner.order))

    def watch(self, columns: slice, blocks: Iterator[Predicted]) -> Iterator[Predicted]:
        """Pass on the blocks of one band. The last band refuses the record, once no earlier departure can come."""
        limits = ClimateLimits.of(self._runner.coefficients, self._runner.order[columns])
        is_last_band = columns.stop == len(self._runner.order)
        running = np.zeros(len(limits.lowest))  # (column,) the running mean of the anomaly
        total = np.zeros_like(running)
        steps = np.zeros_like(running)
        for block in blocks:
            history = np.empty_like(block.anomaly)
            for step, anomaly in enumerate(block.anomaly):
                running[:] = limits.advance(running, anomaly, self._days_per_step)
                history[step] = running
            outside = limits.distance_to_limit(history) < 0
            if outside.any():
                row, column = divmod(int(outside.argmax()), len(running))
                found = _Departure(block.rows.start + row, columns.start + column, history[row, column])
                self._departures.append(found)
            if is_last_band and self._departures and min(self._departures).row < block.rows.stop:
                self._refuse_column(min(self._departures))
            total += np.nansum(block.anomaly, axis=0)
            steps += np.isfinite(block.anomaly).sum(axis=0)
            yield block
        self._record_mean[columns] = ratio(total, steps)
        self._lowest[columns], self._highest[columns] = limits
        if is_last_band:
            self._check_global_mean()

    def _check_global_mean(self) -> None:
        """Refuse a record that ends too soon for the running means, if its global mean is beyond doubt.

        Weather moves heat from place to place, so even one day's global mean shows the climate.
        """
        grid = self._runner.temperature.grid
        belts = np.digitize(grid.lat[np.isfinite(self._record_mean)], _BELT_EDGES)
        is_global = len(np.unique(belts)) > len(_BELT_EDGES)
        if not is_global:
            return
        mean = float(weighted_mean(self._record_mean, grid.weights()))
        tropical = np.abs(grid.lat) <= TROPICS_EDGE
        lowest = self._lowest[tropical].mean() - OVERSHOOT
        highest = self._highest[tropical].mean() + OVERSHOOT
        if not lowest <= mean <= highest:
            side = "warmer" if mean > 0 else "colder"
            self._refuse(f"over the globe, its upper stratosphere is {abs(mean):.1f} K {side}")

    def _refuse_column(self, departure: _Departure) -> NoReturn:
        grid = self._runner.temperature.grid
        times = self._runner.temperature.times
        place = f"{latitude_label(grid.lat[departure.column])} {longitude_label(grid.lon[departure.column])}"
        self._refuse(f"on {times.label(departure.row)} at {place}, {describe_departure(departure.running)}")

    def _refuse(self, finding: str) -> NoReturn:
        raise MlozError(
            f"the temperature lies outside the climate of {self._runner.coefficients}: {finding}. "
            "Train on data that covers this climate, or adapt the set to another model with `mloz transfer`; "
            "--extrapolate predicts all the same, and the ozone may then be far off"
        )
