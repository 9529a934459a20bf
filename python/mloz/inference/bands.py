"""Predicting one band of columns from blocks of temperature that may have gaps."""

from typing import NamedTuple

import numpy as np

from mloz.arrays import Floats, Ints, Mask
from mloz.geometry.levels import Levels, upward
from mloz.inference.factory import make_map
from mloz.inference.host_columns import FollowingMap, HostColumns, return_to_ground, start_at_ground
from mloz.io.reading.ground import buried_levels, fill_below_ground
from mloz.io.reading.level_reader import StepLevels
from mloz.storage import Status, StoredSet, TimeTerms

_STAND_IN = np.float32(250)  # K, for missing temperature, whose results are then masked
_MISSING = np.float32("nan")


class Predicted(NamedTuple):
    """One block of steps in one band of columns. The fields are (time, level, column)."""

    rows: slice
    temperature: Floats
    """As it was read, with its gaps."""
    ozone: Floats
    levels: StepLevels
    """All the levels of the input."""
    given: HostColumns
    """What the engine was given."""
    lost: Mask | None
    """(time, column): where a level that the prediction needs was missing. None if nothing was."""
    anomaly: Floats
    """(time, column) K, in the upper stratosphere. It is NaN where the step is `lost`."""


class NativeBand:
    """Predicts from temperature on the set's own levels, and gives ozone on the set's ozone levels."""

    def __init__(self, coefficients: StoredSet, columns: Ints, predictors: slice, engine: str | None) -> None:
        """`columns` are the band's places in the set. `predictors` are the set's levels among those that are read."""
        self._predictors = predictors
        self._positions = coefficients.temperature_levels.positions[columns].T[None]
        self._map = make_map(coefficients, columns, None, engine)
        # These masks are (level, column).
        status = coefficients.array("status", columns).T
        self._has_no_ozone = status == Status.NEVER_OBSERVED
        self._has_regression = status == Status.REGRESSION
        self._is_needed = coefficients.array("predictor_used", columns).T != 0

    def predict(self, rows: slice, temperature: Floats, levels: StepLevels, terms: TimeTerms) -> Predicted:
        """Return the prediction for a block of (time, level, column) temperature."""
        complete, lost = _without_gaps(temperature[:, self._predictors], self._is_needed)
        ozone, anomaly = self._map.predict(complete, terms)
        if lost is not None:
            ozone[lost[:, None] & self._has_regression] = np.nan
            anomaly[lost] = np.nan
        if self._has_no_ozone.any():
            np.copyto(ozone, _MISSING, where=self._has_no_ozone)
        return Predicted(rows, temperature, ozone, levels, HostColumns(complete, self._positions), lost, anomaly)


class HostBand:
    """Predicts as a host would: on each step's own levels, from the ground up."""

    def __init__(
        self, coefficients: StoredSet, columns: Ints, host: Levels, ozone_top: Floats, engine: str | None
    ) -> None:
        """`columns` are the band's places in the set. No ozone is given above the `upward` positions `ozone_top`."""
        self._host = host
        self._ozone_top = ozone_top
        self._engine = engine
        self._map = FollowingMap(make_map(coefficients, columns, host, engine), host)

    def predict(self, rows: slice, temperature: Floats, levels: StepLevels, terms: TimeTerms) -> Predicted:
        """Return the prediction for a block of (time, level, column) temperature on the host's lowest levels."""
        temperature = levels.blank(temperature)
        levels_read = temperature.shape[1]
        complete = temperature
        buried = None
        lost = None
        if np.isnan(temperature.max()):
            buried = buried_levels(temperature, self._host.select(levels=slice(levels_read)))
            complete, lost = _without_gaps(fill_below_ground(temperature, buried), is_needed=np.ones(1, bool))
        if levels_read < len(self._host):
            # The thermosphere is not read, and lies too far above the predictors to matter.
            complete = np.pad(complete, ((0, 0), (0, len(self._host) - levels_read), (0, 0)), mode="edge")
        given = HostColumns(complete, levels.positions)
        if buried is not None:
            given = start_at_ground(given, buried, self._host.vertical, self._engine)

        ozone, anomaly = self._map.predict(given, terms)

        if buried is not None:
            return_to_ground(ozone, buried)
        if lost is not None:
            np.copyto(ozone, _MISSING, where=lost[:, None])
            anomaly[lost] = np.nan
        has_ozone = upward(levels.positions, self._host.vertical) <= self._ozone_top
        if not has_ozone.all():
            np.copyto(ozone, _MISSING, where=~has_ozone)
        return Predicted(rows, temperature, ozone, levels, given, lost, anomaly)


def _without_gaps(temperature: Floats, is_needed: Mask) -> tuple[Floats, Mask | None]:
    """Return temperature without NaN, and (time, column) where a needed level was missing, or None if nowhere."""
    if not np.isnan(temperature.max()):
        return temperature, None
    is_missing = np.isnan(temperature)
    lost = np.asarray((is_missing & is_needed).any(axis=1))
    return np.where(is_missing, _STAND_IN, temperature), lost if lost.any() else None
