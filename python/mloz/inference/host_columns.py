"""A host's temperature from files, as the library would be given it: each step on its own levels, from the ground up.

Files on pressure levels have no temperature below the ground. A host has no levels there at all, and the library then
gives each predictor below the column the anomaly of the lowest one within it. So the column must start at the ground.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.geometry.levels import Levels, Vertical
from mloz.inference.factory import make_spline
from mloz.inference.interface import ColumnMap, Spline
from mloz.storage import TimeTerms


class HostColumns(NamedTuple):
    """A block of steps. The arrays are (time, level, column), bottom first."""

    temperature: Floats
    """K, without gaps."""
    positions: Floats
    """m or Pa. A single step holds for all."""

    def runs_on_same_levels(self) -> Iterator[tuple[slice, Floats]]:
        """Yield each run of steps in which no level moves, with its (level, column) positions."""
        has_moved = (self.positions[1:] != self.positions[:-1]).any(axis=(1, 2))
        starts = [0, *(np.flatnonzero(has_moved) + 1).tolist()]
        for start, stop in pairwise([*starts, len(self.temperature)]):
            yield slice(start, stop), self.positions[start]


def start_at_ground(columns: HostColumns, buried: Ints, vertical: Vertical, engine: str | None) -> HostColumns:
    """Return the columns with their `buried` (time, column) lowest levels lifted out of the ground.

    The engines need the same number of levels in every column. So level 0 moves onto the lowest level with data, and
    the spare ones spread out between that and the next, where they take the values of the column's own spline.
    Knots that lie on a spline do not change it. All higher levels stay as they are.
    """
    if not buried.any():
        return columns
    # These copies are (time, column, level), so that `buried` picks whole profiles.
    temperature = columns.temperature.transpose(0, 2, 1).copy()
    positions = np.broadcast_to(columns.positions.transpose(0, 2, 1), temperature.shape).astype(float, order="C")
    for count in np.unique(buried[buried > 0]).tolist():
        chosen = buried == count
        in_air = Levels(vertical, positions[chosen, count:])
        lifted = np.linspace(in_air.positions[:, 0], in_air.positions[:, 1], count + 1, endpoint=False, axis=1)
        spline = make_spline(in_air, Levels(vertical, lifted), engine)
        temperature[chosen, : count + 1] = spline.interpolate(temperature[chosen, count:].T[None])[0].T
        positions[chosen, : count + 1] = lifted
    return HostColumns(temperature.transpose(0, 2, 1), positions.transpose(0, 2, 1))


def return_to_ground(ozone: Floats, buried: Ints) -> None:
    """Undo `start_at_ground` in (time, level, column) ozone. The buried levels take the lowest value in the air."""
    lifted = np.arange(int(buried.max()) + 1)
    lowest_in_air = ozone[:, :1].copy()
    np.copyto(ozone[:, : len(lifted)], lowest_in_air, where=lifted[:, None] <= buried[:, None])


class FollowingMap:
    """An engine's map that follows the host's levels. It was made for the levels `host`."""

    def __init__(self, column_map: ColumnMap, host: Levels) -> None:
        self._map = column_map
        self._placed = host.positions.T

    def predict(self, columns: HostColumns, terms: TimeTerms) -> tuple[Floats, Floats]:
        """Return the same as `ColumnMap.predict`, with each step on its own levels."""
        ozone = []
        anomaly = []
        for steps, positions in columns.runs_on_same_levels():
            if not np.array_equal(positions, self._placed):
                self._map.set_levels(positions.T.astype(float, order="C"))
                self._placed = positions.copy()
            run_ozone, run_anomaly = self._map.predict(columns.temperature[steps], terms[steps])
            ozone.append(run_ozone)
            anomaly.append(run_anomaly)
        return _joined(ozone), _joined(anomaly)


class PredictorSpline:
    """Brings a host's temperature onto the set's levels, which are `predictors`."""

    def __init__(self, predictors: Levels, engine: str | None) -> None:
        self._predictors = predictors
        self._engine = engine
        self._placed: Floats = np.empty(0)
        self._spline: Spline

    def interpolate(self, columns: HostColumns) -> Floats:
        """Return (time, predictor, column) K, and NaN where a step's levels do not reach the predictor."""
        runs = []
        for steps, positions in columns.runs_on_same_levels():
            if not np.array_equal(positions, self._placed):
                host = Levels(self._predictors.vertical, positions.T.astype(float, order="C"))
                self._spline = make_spline(host, self._predictors, self._engine)
                self._placed = positions.copy()
            runs.append(self._spline.interpolate(columns.temperature[steps]))
        splined = _joined(runs)
        splined[splined == 0] = np.nan  # a predictor beyond the column has no weights
        return splined


def _joined(runs: list[Floats]) -> Floats:
    """Return runs of steps joined along time. Fixed levels give one run, which needs no copy."""
    return runs[0] if len(runs) == 1 else np.concatenate(runs)
