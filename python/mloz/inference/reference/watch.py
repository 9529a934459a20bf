"""Each column's running anomaly and its sums for the month's report, as the library keeps them."""

import sys

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.inference.interface import Report
from mloz.storage import StoredSet
from mloz.storage.climate import TROPICS_EDGE, ClimateLimits


class ClimateWatch:
    """Follows the temperature anomaly of the watched layer, in each of a host's columns."""

    def __init__(self, coefficients: StoredSet, columns: Ints) -> None:
        """Start at an anomaly of 0. `columns` holds, for each of the host's columns, the nearest of the set's."""
        self._limits = ClimateLimits.of(coefficients, columns)
        self._tropical = np.abs(coefficients.grid.lat[columns]) <= TROPICS_EDGE
        self._targets = coefficients.dataset.sizes["target"]
        # Sums over the month's days with a prediction.
        self._month_days = np.zeros(len(columns))
        self._month_anomaly = np.zeros(len(columns))  # K
        self._month_clipped = np.zeros(len(columns))
        self.running: Floats = np.zeros(len(columns))  # K

    def add_day(self, anomaly: Floats, n_clipped: Floats, new_month: bool) -> Ints:
        """Add a day, and return the columns beyond their limits. `anomaly` is NaN where nothing was predicted."""
        predicted = ~np.isnan(anomaly)
        self.running = self._limits.advance(self.running, anomaly)
        if new_month:
            self._month_days[predicted] = 0
            self._month_anomaly[predicted] = 0
            self._month_clipped[predicted] = 0
        self._month_days[predicted] += 1
        self._month_anomaly[predicted] += anomaly[predicted]
        self._month_clipped[predicted] += n_clipped[predicted]
        return np.flatnonzero(predicted & (self._limits.distance_to_limit(self.running) < 0))

    def report(self) -> Report:
        """Return the month's figures, summed over the columns."""
        return Report(
            predicted=float(self._month_days.sum() * self._targets),
            clipped=float(self._month_clipped.sum()),
            tropical_days=float(self._month_days[self._tropical].sum()),
            tropical_anomaly=float(self._month_anomaly[self._tropical].sum()),
            room=float(self._limits.distance_to_limit(self.running).min(initial=sys.float_info.max)),
        )
