"""From a tile's sums to its columns of the coefficient file."""

import numpy as np

from mloz.statistics.monthly import MonthlyMeans
from mloz.statistics.seasonal import SEASONAL_TERMS
from mloz.storage import ColumnSet, Status
from mloz.training.job import Job
from mloz.training.ridge import fit, temperature_scaling
from mloz.training.sums import Sums

_HARMONIC_TERMS = slice(1, 1 + SEASONAL_TERMS)
_UNUSED_MEAN = 250.0  # K; any finite value serves where the coefficients are 0


def climatology_only(job: Job, monthly: MonthlyMeans) -> ColumnSet:
    """A set in which no point has a regression yet."""
    climatology, observed = monthly.means()
    climatology, observed = climatology[: len(job)], observed[: len(job)]
    columns, predictors, targets = len(job), job.predictor_count, job.target_count
    status = np.full(observed.shape, Status.OUTSIDE_TRAINED_LEVELS, np.int8)
    status[:, job.targets] = Status.TOO_FEW_SAMPLES
    status[~observed] = Status.NEVER_OBSERVED
    temperature, ozone, seasonal = job.main.temperature, job.main.ozone, job.settings.seasonal
    return ColumnSet(
        vertical=ozone.levels.vertical,
        first_target=job.targets.start,
        lon=ozone.grid.lon,
        lat=ozone.grid.lat,
        temperature_levels=temperature.levels.positions,
        ozone_levels=ozone.levels.positions,
        coefficient=np.zeros((columns, targets, predictors), np.float32),
        predictor_used=np.zeros((columns, predictors), np.int8),
        temperature_mean=np.full((columns, predictors), _UNUSED_MEAN),
        temperature_scale=np.ones((columns, predictors)),
        ozone_mean=climatology[:, :, job.targets].mean(axis=1, dtype=np.float64),
        ozone_scale=np.zeros((columns, targets)),
        climatology=climatology,
        status=status,
        alpha=np.full((columns, targets), np.nan),
        cv_r2=np.full((columns, targets), np.nan, np.float32),
        samples=np.zeros((columns, targets), np.int32),
        temperature_harmonics=np.zeros((columns, SEASONAL_TERMS, predictors), np.float32) if seasonal else None,
        ozone_harmonics=np.zeros((columns, SEASONAL_TERMS, targets), np.float32) if seasonal else None,
    )


def fit_column(job: Job, sums: Sums, result: ColumnSet, column: int) -> None:
    """Fill in one column of `result`."""
    total = sums.gram(column).sum(axis=0)
    if total[0, 0] == 0:
        return
    cycle, scale = temperature_scaling(total, sums.terms)
    used = sums.predictor_used[column] & (scale > 0)
    result.predictor_used[column] = used
    result.temperature_mean[column, used] = cycle[0, used]
    result.temperature_scale[column, used] = scale[used]
    if result.temperature_harmonics is not None:
        result.temperature_harmonics[column] = cycle[_HARMONIC_TERMS] * used

    for targets, xx in sums.level_groups(column):
        result.samples[column, targets] = round(xx[:, 0, 0].sum())
        found = fit(xx, sums.xy[:, column][:, :, targets], sums.yy[:, column][:, targets], used, job.settings)
        if found is None:
            continue
        # A level with gaps was standardised on its own samples; restate it in the column's scaling.
        ozone_cycle = found.ozone_cycle + (cycle - found.temperature_cycle) @ found.slope * found.ozone_scale
        result.coefficient[column, targets] = found.slope.T * scale
        result.ozone_mean[column, targets] = ozone_cycle[0]
        result.ozone_scale[column, targets] = found.ozone_scale
        result.alpha[column, targets] = found.alpha
        result.cv_r2[column, targets] = found.cv_r2
        if result.ozone_harmonics is not None:
            result.ozone_harmonics[column][:, targets] = ozone_cycle[_HARMONIC_TERMS]
        status = result.status[column, job.targets]
        # Only another of the pooled runs has seen these.
        unseen = np.zeros(len(status), bool)
        unseen[targets] = status[targets] == Status.NEVER_OBSERVED
        result.climatology[column, :, job.targets][:, unseen] = result.ozone_mean[column, unseen]
        status[targets] = Status.REGRESSION
