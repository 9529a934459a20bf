"""How close predictions come to the truth, beside two baselines: the set's climatology, and persistence."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from mloz.arrays import Floats, Ints, Mask
from mloz.evaluation.dobson import PPMV
from mloz.evaluation.metrics import SECTION, Variables, layers_of, variable
from mloz.evaluation.zones import Zones
from mloz.geometry.timeline import Timeline
from mloz.io.reading import Field
from mloz.statistics.moments import by_point, cached_parts, sum_of_squares
from mloz.statistics.weighting import ratio

_MIN_ANOMALIES = 12  # steps beyond those that the monthly means use up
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
        """Return the skill of several groups of columns, side by side."""
        joined = {}
        for field in fields(cls):
            joined[field.name] = np.hstack([getattr(group, field.name) for group in groups])
        return cls(**joined)


class SkillSums:
    """Accumulates the errors of one group of columns block by block; `skill` returns them.

    With e = prediction - truth and d = truth - climatology, the three errors are the mean squares of e, of d, and of
    d's change since the step before. Anomalies are e and d, less their own mean for each calendar month.
    """

    BYTES_PER_POINT = 4 * (4 * 12 + 24)  # four monthly arrays, and the sums with their copies

    def __init__(self, times: Timeline, climatology: Floats) -> None:
        """`climatology` is (12, level, column). A point is one level of one column."""
        self._shape = climatology.shape[1:]
        self._climatology = by_point(climatology)
        self._month_weights = times.season().month_weights().astype(np.float32)  # (time, 12)
        self._calendar_month: Ints = times.months % 12
        points = self._climatology.shape[1]
        self._counts = np.zeros((12, points), np.float32)
        self._error_sums = np.zeros((12, points), np.float32)
        self._departure_sums = np.zeros((12, points), np.float32)
        self._error_squares = np.zeros(points)
        self._departure_squares = np.zeros(points)
        self._change_squares = np.zeros(points)
        self._change_counts = np.zeros(points)
        self._last_departure = np.full(points, np.nan, np.float32)

    def add(self, rows: slice, prediction: Floats, truth: Floats) -> Mask | None:
        """Add a block, (time, level, column). Return where either field is missing, or None if neither is."""
        predicted = by_point(prediction)
        true = by_point(truth)
        near_months = np.flatnonzero(self._month_weights[rows].any(axis=0))  # that the climatology is made of
        month_weights = self._month_weights[rows][:, near_months]
        months = np.unique(self._calendar_month[rows])
        in_month = (self._calendar_month[rows] == months[:, None]).astype(np.float32)  # (month, time)

        gaps = np.zeros(truth.shape, bool)
        has_gaps = False
        for part in cached_parts(true):
            error = predicted[:, part] - true[:, part]
            departure = true[:, part] - month_weights @ self._climatology[near_months, part]
            self._counts[months, part] += in_month.sum(axis=1, keepdims=True)
            if np.isnan(error.max()):
                has_gaps = True
                missing = np.isnan(error)
                by_point(gaps)[:, part] = missing
                self._counts[months, part] -= in_month @ missing.astype(np.float32)
                departure[missing] = np.nan
                self._add_changes(part, departure, complete=False)
                error[missing] = 0
                departure[missing] = 0
            else:
                self._add_changes(part, departure, complete=True)
            self._error_squares[part] += sum_of_squares(error)
            self._departure_squares[part] += sum_of_squares(departure)
            self._error_sums[months, part] += in_month @ error
            self._departure_sums[months, part] += in_month @ departure
        return gaps if has_gaps else None

    def _add_changes(self, part: slice, departure: Floats, complete: bool) -> None:
        """Add the changes of d (time, point) from step to step. Those next to a gap are unknown."""
        change = np.empty_like(departure)
        np.subtract(departure[0], self._last_departure[part], out=change[0])
        np.subtract(departure[1:], departure[:-1], out=change[1:])
        self._last_departure[part] = departure[-1]
        may_be_unknown = change[:1] if complete else change
        unknown = np.isnan(may_be_unknown)
        may_be_unknown[unknown] = 0
        self._change_squares[part] += sum_of_squares(change)
        self._change_counts[part] += len(change) - unknown.sum(axis=0)

    def skill(self, variance: Floats, fitted: Mask) -> Skill:
        """Return the skill of the points that are `fitted` by a regression, and whose truth has a `variance`."""
        scored = fitted & (variance > 0)
        count = self._counts.sum(axis=0)
        anomaly_squares = self._within_months(self._departure_squares, self._departure_sums)
        anomaly_error_squares = self._within_months(self._error_squares, self._error_sums)
        months_seen = np.count_nonzero(self._counts, axis=0)
        has_anomalies = (count - months_seen >= _MIN_ANOMALIES) & (anomaly_squares > 0)

        def mean(squares: Floats, steps: Floats) -> Floats:
            mean_square = ratio(squares, steps * scored.ravel())
            return (PPMV**2 * mean_square).astype(np.float32).reshape(self._shape)

        return Skill(
            error=mean(self._error_squares, count),
            climatology_error=mean(self._departure_squares, count),
            persistence_error=mean(self._change_squares, self._change_counts),
            variance=np.where(scored, variance, np.nan).astype(np.float32),
            anomaly_error=mean(anomaly_error_squares, count * has_anomalies),
            anomaly_variance=mean(anomaly_squares, count * has_anomalies),
        )

    def _within_months(self, squares: Floats, monthly_sums: Floats) -> Floats:
        """Return (point,) the squares about each calendar month's own mean, or 0 where only rounding is left."""
        of_the_means = (monthly_sums**2 / np.maximum(self._counts, 1)).sum(axis=0)
        rest = squares - of_the_means
        return np.where(rest > _ROUNDING * squares, rest, 0)


def skill_variables(skill: Skill, truth: Field, zones: Zones) -> Variables:
    """Return the scores by layer, by band and at each point. Medians are over points; means are weighted by area."""
    weights = zones.weights(truth.grid)
    area = weights.sum(axis=1)
    layers = layers_of(truth.levels).values()

    def zonal_means(values: Floats) -> Floats:
        return ratio(np.nan_to_num(values) @ weights, ~np.isnan(values) @ weights)

    def layer_means(values: Floats) -> Floats:
        total = np.nan_to_num(values) @ area
        present = ~np.isnan(values) @ area
        return np.array([ratio(total[levels].sum(), present[levels].sum()) for levels in layers])

    def scores(prefix: str, whose: str, error: Floats, variance: Floats) -> Variables:
        """Return the R² and the RMSE of one kind of prediction."""
        r2 = 1 - ratio(error, variance)
        median_r2 = [_median(r2[levels]) for levels in layers]
        zonal_error = zonal_means(error)
        zonal_r2 = 1 - ratio(zonal_error, zonal_means(variance))
        return {
            f"{prefix}median_r2": variable("layer", median_r2, f"median R2 of {whose}"),
            f"{prefix}rmse": variable("layer", np.sqrt(layer_means(error)), f"RMSE of {whose}", "ppmv"),
            f"zonal_{prefix}r2": variable(SECTION, zonal_r2, f"R2 of {whose}"),
            f"zonal_{prefix}rmse": variable(SECTION, np.sqrt(zonal_error), f"RMSE of {whose}", "ppmv"),
            f"local_{prefix}r2": variable("level cell", r2, f"R2 of {whose}"),
        }

    def share_beating(baseline: str, error: Floats) -> Variables:
        wins = np.where(np.isnan(error), np.nan, skill.error < error)
        long_name = f"share of the points that beat {baseline}"
        return {f"share_beating_{baseline}": variable("layer", layer_means(wins), long_name)}

    variables = scores("", "mloz", skill.error, skill.variance)
    variables |= scores("anomaly_", "mloz on anomalies", skill.anomaly_error, skill.anomaly_variance)
    variables |= scores("climatology_", "the monthly climatology", skill.climatology_error, skill.variance)
    variables |= scores("persistence_", "persistence", skill.persistence_error, skill.variance)
    variables |= share_beating("climatology", skill.climatology_error)
    variables |= share_beating("persistence", skill.persistence_error)
    return variables


def _median(values: Floats) -> float:
    """Return the median of the values that are not NaN, or NaN if there are none."""
    present = values[~np.isnan(values)]
    return float(np.median(present)) if present.size else np.nan
