"""The formula of docs/file-formats.md."""

from typing import NamedTuple

import numpy as np

from mloz.arrays import Floats, Ints, Mask
from mloz.errors import MlozError
from mloz.geometry.levels import TOP_MARGIN, upward
from mloz.inference.reference.corners import Corners
from mloz.inference.reference.vertical import levels_read, linear_column, spline_column
from mloz.storage import OZONE_FLOOR, ColumnSet, Status, TimeTerms
from mloz.storage.climate import watched_levels

_OUTLIER_ANOMALY = 5


class Prediction(NamedTuple):
    ozone: Floats  # (time, level)
    bounded: int
    outliers: int
    anomaly: Floats  # (time,) K, in the watched layer


class ReferenceMap:
    def __init__(
        self, columns: ColumnSet, host_levels: Floats | None, names: Ints | None = None, corners: Corners | None = None
    ) -> None:
        """`host_levels` is (column, level), bottom first. `names` number the columns in messages.

        With `corners`, the columns are blends of those in `columns`.
        """
        self._set = columns
        self._corners = corners or Corners(np.arange(len(columns))[:, None], np.ones((len(columns), 1)))
        self.source = self._corners.nearest
        """For each column, the one in the set whose coefficients serve it."""
        self._names = np.arange(len(self.source)) + 1 if names is None else names
        self.ozone_levels = self._blend_levels(columns.ozone_levels)
        self._predictors = upward(self._blend_levels(columns.temperature_levels), columns.vertical)
        self._levels = upward(self.ozone_levels, columns.vertical)
        self._watched = watched_levels(columns.temperature_levels, columns.vertical)
        self._host: Floats | None = None
        if host_levels is not None:
            self.place(host_levels)

    def _blend_levels(self, positions: Floats) -> Floats:
        own = positions[self.source]
        return np.asarray(
            own + (self._corners.share[:, :, None] * (positions[self._corners.column] - own[:, None])).sum(1)
        )

    def place(self, host_levels: Floats) -> Mask:
        """Returns (column, level): whether the host's temperature there matters."""
        vertical, is_read = self._set.vertical, np.zeros(host_levels.shape, bool)
        with np.errstate(all="ignore"):
            host = upward(host_levels, vertical)
        for c, (name, own, predictors) in enumerate(zip(self._names, host, self._predictors, strict=True)):
            if not ((np.abs(host_levels[c]) <= 1e6).all() and np.isfinite(own).all() and (np.diff(own) > 0).all()):
                raise MlozError(f"column {name}: levels must be in order, in m above sea level or in Pa")
            if own[-1] < predictors[-1] - TOP_MARGIN[vertical]:
                raise MlozError(
                    f"column {name}: the host's top, {host_levels[c, -1]}, lies well below the top predictor"
                )
            is_read[c] = levels_read(own, predictors[self._used(c) | ~self._used(c).any()], vertical)
            if not is_read[c].any():
                raise MlozError(f"column {name}: the host's levels enclose no predictor; check their units")
        self._host, self._is_read = host, is_read
        return is_read

    def _used(self, c: int) -> Mask:
        return np.asarray(self._set.predictor_used[self.source[c]] != 0)

    def predict(self, temperature: Floats, terms: TimeTerms) -> tuple[Floats, Floats]:
        columns = [self.predict_column(c, temperature[:, :, c], terms) for c in range(len(self.source))]
        ozone = np.stack([column.ozone for column in columns], axis=-1)
        return ozone.astype(np.float32), np.stack([column.anomaly for column in columns], axis=-1)

    def predict_column(self, c: int, temperature: Floats, terms: TimeTerms) -> Prediction:
        data, source, temperature = self._set, self.source[c], temperature.astype(float)
        if self._host is not None:
            read = self._is_read[c]
            temperature = spline_column(self._host[c, read], self._predictors[c], temperature[:, read], data.vertical)
        kelvin = temperature - self._usual_temperature(c, terms)
        anomaly = kelvin / data.temperature_scale[source]
        used = self._used(c)
        if len(reached := np.flatnonzero(used & ~np.isnan(anomaly[0]))):
            anomaly = anomaly[:, np.clip(np.arange(len(used)), reached[0], reached[-1])]
        anomaly[:, ~used] = 0

        ozone, lowest, highest = np.sum([share * self._usual_ozone(s, terms) for s, share in self._shares(c)], axis=0)
        fitted = data.status[source, data.targets] == Status.REGRESSION
        ozone[:, data.targets] += fitted * data.ozone_scale[source] * (anomaly @ data.coefficient[source].T)
        bounded, outliers = ((ozone < lowest) | (ozone > highest)).sum(), (np.abs(anomaly) > _OUTLIER_ANOMALY).sum()
        on_host = self._to_host(c, ozone.clip(lowest, highest), terms)
        return Prediction(on_host, int(bounded), int(outliers), self._layer_mean(source, kelvin, reached))

    def _layer_mean(self, source: int, kelvin: Floats, reached: Ints) -> Floats:
        """Average (time, predictor) over the watched levels that are `reached`, or take the highest below them."""
        watched = np.flatnonzero(self._watched[source])
        lowest = min(watched[0], reached.max(initial=0))
        levels = reached[(lowest <= reached) & (reached <= watched[-1])]
        return np.asarray(kelvin[:, levels].sum(axis=1) / max(len(levels), 1))

    def climatology_column(self, c: int, terms: TimeTerms) -> Floats:
        return self._to_host(c, self._blended_climatology(c, terms), terms)

    def _shares(self, c: int) -> list[tuple[int, float]]:
        return list(zip(self._corners.column[c].tolist(), self._corners.share[c].tolist(), strict=True))

    def _usual_temperature(self, c: int, terms: TimeTerms) -> Floats:
        """(time, predictor). A corner where a level is no predictor gives its share to the others."""
        data, (corners, shares) = self._set, (each[c] for each in self._corners)
        usual = data.temperature_mean[corners, None]
        if data.temperature_harmonics is not None:
            usual = usual + terms.temperature @ data.temperature_harmonics[corners]
        weights = (shares[:, None] * data.predictor_used[corners])[:, None]
        return np.asarray((weights * usual).sum(axis=0) / weights.sum(axis=0).clip(1e-300))

    def _usual_ozone(self, source: int, terms: TimeTerms) -> Floats:
        """(3, time, level): ozone at the usual temperature, and its lower and upper bounds."""
        data = self._set
        result = np.stack([self._climatology(source, terms)] * 3)
        usual = data.ozone_mean[source] + self._forced(source, terms)[:, data.targets]
        if data.ozone_harmonics is not None:
            usual += terms.ozone @ data.ozone_harmonics[source]
        lowest = 0 if data.ozone_lowest is None else data.ozone_lowest[source]
        highest = 1e30 if data.ozone_highest is None else data.ozone_highest[source]
        regression = np.broadcast_arrays(usual, np.maximum(lowest, OZONE_FLOOR), np.maximum(highest, OZONE_FLOOR))
        np.copyto(result[:, :, data.targets], regression, where=data.status[source, data.targets] == Status.REGRESSION)
        return result

    def _forced(self, source: int, terms: TimeTerms) -> Floats:
        if self._set.forcing_effect is None:
            return np.zeros((len(terms), self._set.ozone_levels.shape[1]))
        return np.asarray(terms.forcing @ self._set.forcing_effect[source])

    def _climatology(self, source: int, terms: TimeTerms) -> Floats:
        """A level that was never observed takes the nearest that was."""
        ozone = terms.season.month_weights() @ self._set.climatology[source] + self._forced(source, terms)
        if len(observed := np.flatnonzero(self._set.status[source] != Status.NEVER_OBSERVED)):
            ozone = ozone[:, observed[np.abs(np.arange(ozone.shape[1])[:, None] - observed).argmin(axis=1)]]
        return np.asarray(np.maximum(ozone, OZONE_FLOOR))

    def _blended_climatology(self, c: int, terms: TimeTerms) -> Floats:
        return np.asarray(sum(share * self._climatology(source, terms) for source, share in self._shares(c)))

    def _to_host(self, c: int, ozone: Floats, terms: TimeTerms) -> Floats:
        if self._host is None:
            return ozone
        outside = self._blended_climatology(c, terms)
        return linear_column(self._levels[c], self._host[c], ozone, outside, self._set.vertical)
