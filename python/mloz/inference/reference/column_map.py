"""The formula of docs/file-formats.md."""

from typing import NamedTuple

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.errors import MlozError
from mloz.geometry.levels import TOP_MARGIN, upward
from mloz.geometry.timeline import Season
from mloz.inference.reference.vertical import linear_column, spline_column
from mloz.storage import OZONE_FLOOR, ColumnSet, Status, TimeTerms

_OUTLIER_ANOMALY = 5


class Prediction(NamedTuple):
    ozone: Floats  # (time, level)
    floored: int
    outliers: int


class ReferenceMap:
    def __init__(self, columns: ColumnSet, host_levels: Floats | None, names: Ints | None = None) -> None:
        """`host_levels` is (column, level), bottom first. `names` number the columns in messages."""
        self._set = columns
        self._names = np.arange(len(columns)) + 1 if names is None else names
        self._predictors = upward(columns.temperature_levels, columns.vertical)
        self._levels = upward(columns.ozone_levels, columns.vertical)
        self._host: Floats | None = None
        if host_levels is not None:
            self.place(host_levels)

    def place(self, host_levels: Floats) -> None:
        with np.errstate(all="ignore"):
            host = upward(host_levels, self._set.vertical)
        for name, own, predictors, levels in zip(self._names, host, self._predictors, host_levels, strict=True):
            if not (np.isfinite(own).all() and (np.diff(own) > 0).all()):
                raise MlozError(f"column {name}: levels must be in order, in m above sea level or in Pa")
            if own[-1] < predictors[-1] - TOP_MARGIN[self._set.vertical]:
                raise MlozError(f"column {name}: the host's top, {levels[-1]}, lies well below the top predictor")
            if not ((own[0] <= predictors) & (predictors <= own[-1])).any():
                raise MlozError(f"column {name}: the host's levels enclose no predictor; check their units")
        self._host = host

    def predict(self, temperature: Floats, terms: TimeTerms) -> Floats:
        season = terms.season
        columns = [self.predict_column(c, temperature[:, :, c], season).ozone for c in range(len(self._set))]
        return np.stack(columns, axis=-1).astype(np.float32)

    def predict_column(self, c: int, temperature: Floats, season: Season) -> Prediction:
        data, temperature = self._set, temperature.astype(float)
        if self._host is not None:
            temperature = spline_column(self._host[c], self._predictors[c], temperature, data.vertical)
        temperature_mean, ozone_mean = data.temperature_mean[c], data.ozone_mean[c]
        if data.temperature_harmonics is not None and data.ozone_harmonics is not None:
            temperature_mean = temperature_mean + season.harmonics() @ data.temperature_harmonics[c]
            ozone_mean = ozone_mean + season.harmonics() @ data.ozone_harmonics[c]
        anomaly = (temperature - temperature_mean) / data.temperature_scale[c]
        used = data.predictor_used[c] != 0
        if len(reached := np.flatnonzero(used & ~np.isnan(anomaly[0]))):
            anomaly = anomaly[:, np.clip(np.arange(len(used)), reached[0], reached[-1])]
        anomaly[:, ~used] = 0

        regression = ozone_mean + data.ozone_scale[c] * (anomaly @ data.coefficient[c].T)
        fitted = data.status[c, data.targets] == Status.REGRESSION
        ozone = self._climatology(c, season)
        ozone[:, data.targets][:, fitted] = np.maximum(regression[:, fitted], OZONE_FLOOR)
        floored, outliers = (regression[:, fitted] < OZONE_FLOOR).sum(), (np.abs(anomaly) > _OUTLIER_ANOMALY).sum()
        return Prediction(self._to_host(c, ozone, season), int(floored), int(outliers))

    def climatology_column(self, c: int, season: Season) -> Floats:
        return self._to_host(c, self._climatology(c, season), season)

    def _climatology(self, c: int, season: Season) -> Floats:
        """A level that was never observed takes the nearest that was."""
        monthly = self._set.climatology[c].astype(float)
        if len(observed := np.flatnonzero(self._set.status[c] != Status.NEVER_OBSERVED)):
            monthly = monthly[:, observed[np.abs(np.arange(monthly.shape[1])[:, None] - observed).argmin(axis=1)]]
        return np.asarray(np.maximum(season.month_weights() @ monthly, OZONE_FLOOR))

    def _to_host(self, c: int, ozone: Floats, season: Season) -> Floats:
        if self._host is None:
            return ozone
        return linear_column(self._levels[c], self._host[c], ozone, self._climatology(c, season), self._set.vertical)
