"""Each column's running anomaly and its sums for the month's report, as the library keeps them."""

import sys

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.inference.interface import Report
from mloz.storage import StoredSet
from mloz.storage.climate import TROPICS_EDGE, ClimateLimits


class ClimateWatch:
    def __init__(self, coefficients: StoredSet, columns: Ints) -> None:
        """`columns` holds, for each of the host's columns, the nearest of the set's."""
        self._limits = ClimateLimits.of(coefficients, columns)
        self._tropical = np.abs(coefficients.grid.lat[columns]) <= TROPICS_EDGE
        self._targets = coefficients.dataset.sizes["target"]
        self._month = np.zeros((3, len(columns)))  # days, their anomalies and their clipped values
        self.running: Floats = np.zeros(len(columns))  # K

    def add_day(self, anomaly: Floats, clipped: Floats, new_month: bool) -> Ints:
        """Add a day, and return the columns beyond their limits. `anomaly` is NaN where nothing was predicted."""
        predicted = ~np.isnan(anomaly)
        self.running = self._limits.advance(self.running, anomaly)
        if new_month:
            self._month[:, predicted] = 0
        self._month[:, predicted] += np.stack([predicted, anomaly, clipped])[:, predicted]
        return np.flatnonzero(predicted & (self._limits.room(self.running) < 0))

    def report(self) -> Report:
        days, anomaly, clipped = self._month
        return Report(
            predicted=float(days.sum() * self._targets),
            clipped=float(clipped.sum()),
            tropical_days=float(days[self._tropical].sum()),
            tropical_anomaly=float(anomaly[self._tropical].sum()),
            room=float(self._limits.room(self.running).min(initial=sys.float_info.max)),
        )
