"""The rule for whether a column's climate is one that the set knows. docs/climate.md gives its reasons.

The measure is the temperature anomaly of the upper stratosphere, the watched layer, in a slow running mean. Radiation
sets that temperature, so a change of CO2 shows there within weeks, and well above the weather.
"""

from typing import NamedTuple, Self

import numpy as np

from mloz.arrays import Floats, Ints, Mask
from mloz.geometry.levels import Vertical, upward
from mloz.storage.stored_set import StoredSet

TROPICS_EDGE, _POLAR_EDGE = 30.0, 60.0  # degrees
OVERSHOOT = 3.0
"""K. A step counts for no more than this beyond a limit, so a short excursion of any size passes."""
_MEMORY = 150  # days; the running mean's time scale
_QUANTUM = 2.0**-20  # K; a running mean is a multiple of it, so a restart is exact
# The watched layer's bottom, the height above which the QBO fades, and the layer's top: 32, 40 and 50 km.
_EDGES: dict[Vertical, Floats] = {"height": np.array([32e3, 40e3, 50e3]), "pressure": np.array([1000.0, 300.0, 79.0])}


def watched_levels(positions: Floats, vertical: Vertical) -> Mask:
    """Mark the predictors (column, level) from 32 to 50 km. A column that has none there gets its nearest below."""
    height = upward(positions, vertical)
    bottom, _, top = upward(_EDGES[vertical], vertical)
    last = np.maximum((height <= top).sum(axis=1, keepdims=True) - 1, 0)
    first = np.minimum((height < bottom).sum(axis=1, keepdims=True), last)
    level = np.arange(positions.shape[1])
    return np.asarray((first <= level) & (level <= last))


class ClimateLimits(NamedTuple):
    """(column,) the running means, in K, between which a column is in the set's climate."""

    lowest: Floats
    highest: Floats

    @classmethod
    def of(cls, coefficients: StoredSet, columns: Ints) -> Self:
        """Return the limits of some of a set's columns: the range of its training years, plus a margin for weather."""
        vertical, positions = coefficients.vertical, coefficients.array("temperature_levels", columns)
        watched = watched_levels(positions, vertical)
        coldest = warmest = np.zeros(len(columns))  # formats 1 and 2 do not record them
        if "coldest_year" in coefficients.dataset:
            coldest, warmest = coefficients.array("coldest_year", columns), coefficients.array("warmest_year", columns)

        # Lower down, the QBO moves the temperature for a year at a time.
        reaches_40_km = (watched & (upward(positions, vertical) >= upward(_EDGES[vertical], vertical)[1])).any(axis=1)
        lat = np.abs(coefficients.array("lat", columns))
        margin = np.select([lat > _POLAR_EDGE, lat > TROPICS_EDGE, reaches_40_km], [30.0, 10.0, 3.0], default=6.0)
        # The part of the deviation that the range of the years does not explain is weather.
        deviation = coefficients.array("temperature_scale", columns).mean(axis=1, where=watched)
        margin = np.maximum(margin, 2.25 * (deviation - (warmest - coldest) / 2))
        return cls(coldest - margin, warmest + margin)

    def advance(self, running: Floats, anomaly: Floats, days: int = 1) -> Floats:
        """Return the running means after so many days of `anomaly`. Where that is NaN they stay as they are."""
        counted = np.minimum(np.maximum(anomaly, self.lowest - OVERSHOOT), self.highest + OVERSHOOT)
        weight = 1 - (1 - 1 / _MEMORY) ** days
        change = _QUANTUM * np.trunc((counted - running) * (weight / _QUANTUM))
        return np.where(np.isnan(anomaly), running, running + change)

    def room(self, running: Floats) -> Floats:
        """Return the distance in K from each running mean to its nearer limit. It is negative beyond the limit."""
        return np.minimum(running - self.lowest, self.highest - running)


def describe_departure(running: float) -> str:
    """Say what a running mean that is beyond its limit means."""
    side = "warmer" if running > 0 else "colder"
    return f"for months its upper stratosphere has been over {abs(running):.1f} K {side}"
