"""How close predictions come to the truth, beside two baselines: the set's climatology, and persistence."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from mloz.arrays import Floats, Ints, Mask
from mloz.evaluation.dobson import PPMV
from mloz.evaluation.variables import SECTION, Variables, layers_of, variable
from mloz.evaluation.zones import Zones
from mloz.geometry.timeline import Timeline
from mloz.io.reading import Field
from mloz.statistics.moments import by_point, cached_parts, sum_of_squares
from mloz.statistics.weighting import ratio

_LEAST_ANOMALIES = 12  # steps beyond those that the monthly means use up
_ROUNDING = 1e-5  # of a sum of squares in single precision


@dataclass(frozen=True)
class Skill:
    """Mean squares (level, column) in ppmv², and NaN where nothing was scored."""

    error: Floats
    climatology_error: Floats
    persistence_error: Floats
    variance: Floats
    anomaly_error: Floats
    anomaly_variance: Floats

    @classmethod
    def join(cls, groups: list[Self]) -> Self:
        return cls(*(np.hstack([getattr(group, each.name) for group in groups]) for each in fields(cls)))


class SkillSums:
    """Becomes the `Skill` of one group of columns, whose `climatology` is (12, level, column).

    With e = prediction - truth and d = truth - climatology, the three errors are the mean squares of e, of d, and of
    d's change since the step before. Anomalies are e and d, less their own mean for each calendar month.
    """

    BYTES_PER_POINT = 4 * (4 * 12 + 24)

    def __init__(self, times: Timeline, climatology: Floats) -> None:
        self._shape, self._climatology = climatology.shape[1:], by_point(climatology)
        self._month_weights = times.season().month_weights().astype(np.float32)
        self._calendar_month: Ints = times.months % 12
        points = self._climatology.shape[1]
        self._error_squares, self._departure_squares, self._change_squares, self._changes = np.zeros((4, points))
        self._error_sums, self._departure_sums, self._counts = np.zeros((3, 12, points), np.float32)
        self._last_departure = np.full(points, np.nan, np.float32)

    def add(self, rows: slice, prediction: Floats, truth: Floats) -> Mask | None:
        """Both are (time, level, column). Returns where either is missing, if anywhere."""
        predicted, true, gaps = by_point(prediction), by_point(truth), None
        near = np.flatnonzero(self._month_weights[rows].any(axis=0))
        month_weights = self._month_weights[rows][:, near]
        months = np.unique(self._calendar_month[rows])
        in_month = (self._calendar_month[rows] == months[:, None]).astype(np.float32)
        for part in cached_parts(true):
            error = predicted[:, part] - true[:, part]
            departure = true[:, part] - month_weights @ self._climatology[near, part]
            missing = np.isnan(error) if np.isnan(error.max()) else None
            if missing is not None:
                departure[missing] = np.nan
            self._add_changes(part, departure, complete=missing is None)
            self._counts[months, part] += in_month.sum(axis=1, keepdims=True)
            if missing is not None:
                gaps = np.zeros(truth.shape, bool) if gaps is None else gaps
                by_point(gaps)[:, part] = missing
                error[missing] = departure[missing] = 0
                self._counts[months, part] -= in_month @ missing.astype(np.float32)
            self._error_squares[part] += sum_of_squares(error)
            self._departure_squares[part] += sum_of_squares(departure)
            self._error_sums[months, part] += in_month @ error
            self._departure_sums[months, part] += in_month @ departure
        return gaps

    def _add_changes(self, part: slice, departure: Floats, complete: bool) -> None:
        change = np.empty_like(departure)
        np.subtract(departure[0], self._last_departure[part], out=change[0])
        np.subtract(departure[1:], departure[:-1], out=change[1:])
        self._last_departure[part] = departure[-1]
        doubtful = change[:1] if complete else change
        unknown = np.isnan(doubtful)
        doubtful[unknown] = 0
        self._change_squares[part] += sum_of_squares(change)
        self._changes[part] += len(change) - unknown.sum(axis=0)

    def skill(self, variance: Floats, fitted: Mask) -> Skill:
        """Only points that have a regression and whose truth varies are scored."""
        count = self._counts.sum(axis=0)

        def within_months(squares: Floats, sums: Floats) -> Floats:
            rest = squares - (sums**2 / np.maximum(self._counts, 1)).sum(axis=0)
            return np.where(rest > _ROUNDING * squares, rest, 0)

        anomaly_squares = within_months(self._departure_squares, self._departure_sums)
        has_anomalies = (count - (self._counts > 0).sum(axis=0) >= _LEAST_ANOMALIES) & (anomaly_squares > 0)
        scored = fitted & (variance > 0)

        def mean(squares: Floats, steps: Floats) -> Floats:
            return (PPMV**2 * ratio(squares, steps * scored.ravel())).astype(np.float32).reshape(self._shape)

        return Skill(
            error=mean(self._error_squares, count),
            climatology_error=mean(self._departure_squares, count),
            persistence_error=mean(self._change_squares, self._changes),
            variance=np.where(scored, variance, np.nan).astype(np.float32),
            anomaly_error=mean(within_months(self._error_squares, self._error_sums), count * has_anomalies),
            anomaly_variance=mean(anomaly_squares, count * has_anomalies),
        )


def skill_variables(skill: Skill, truth: Field, zones: Zones) -> Variables:
    """By layer, by band and at each point. Medians are over points, and means are weighted by area."""
    weights, layers = zones.weights(truth.grid), layers_of(truth.levels).values()
    area = weights.sum(axis=1)

    def zonal(values: Floats) -> Floats:
        return ratio(np.nan_to_num(values) @ weights, ~np.isnan(values) @ weights)

    def layer_means(values: Floats) -> Floats:
        total, present = np.nan_to_num(values) @ area, ~np.isnan(values) @ area
        return np.array([ratio(total[levels].sum(), present[levels].sum()) for levels in layers])

    def median(values: Floats) -> float:
        finite = values[~np.isnan(values)]
        return float(np.median(finite)) if finite.size else np.nan

    variables: Variables = {}
    for prefix, whose, error, variance in (
        ("", "mloz", skill.error, skill.variance),
        ("anomaly_", "mloz on anomalies", skill.anomaly_error, skill.anomaly_variance),
        ("climatology_", "the monthly climatology", skill.climatology_error, skill.variance),
        ("persistence_", "persistence", skill.persistence_error, skill.variance),
    ):
        r2, zonal_error = 1 - ratio(error, variance), zonal(error)
        r2_name, rmse_name = f"R2 of {whose}", f"RMSE of {whose}"
        variables |= {
            f"{prefix}median_r2": variable("layer", [median(r2[levels]) for levels in layers], f"median {r2_name}"),
            f"{prefix}rmse": variable("layer", np.sqrt(layer_means(error)), rmse_name, "ppmv"),
            f"zonal_{prefix}r2": variable(SECTION, 1 - ratio(zonal_error, zonal(variance)), r2_name),
            f"zonal_{prefix}rmse": variable(SECTION, np.sqrt(zonal_error), rmse_name, "ppmv"),
            f"local_{prefix}r2": variable("level cell", r2, r2_name),
        }
    for name, error in (("climatology", skill.climatology_error), ("persistence", skill.persistence_error)):
        wins = layer_means(np.where(np.isnan(error), np.nan, skill.error < error))
        variables[f"share_beating_{name}"] = variable("layer", wins, f"share of the points that beat {name}")
    return variables
