"""From a tile's sums to its columns of the coefficient file."""

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.statistics.monthly import MonthlyMeans
from mloz.storage import ColumnSet, Status
from mloz.training.job import Job
from mloz.training.ridge import Fit, Products, cycle_and_scale, fit
from mloz.training.sums import Sums

_UNUSED_MEAN = 250.0  # K; any finite value serves where the coefficients are 0


def climatology_only(job: Job, monthly: MonthlyMeans) -> ColumnSet:
    """A set in which no point has a regression yet."""
    climatology, observed = monthly.means()
    climatology, observed = climatology[: len(job)], observed[: len(job)]
    status = np.full(observed.shape, Status.OUTSIDE_TRAINED_LEVELS, np.int8)
    status[:, job.targets] = Status.TOO_FEW_SAMPLES
    status[~observed] = Status.NEVER_OBSERVED
    temperature, ozone = job.main.temperature, job.main.ozone
    predictors, targets, harmonics = job.predictor_count, job.target_count, job.settings.seasonal_model.terms

    def filled(value: float, *shape: int, dtype: type = np.float32) -> np.ndarray:
        return np.full((len(job), *shape), value, dtype)

    return ColumnSet(
        vertical=ozone.levels.vertical,
        first_target=job.targets.start,
        lon=ozone.grid.lon,
        lat=ozone.grid.lat,
        temperature_levels=temperature.levels.positions,
        ozone_levels=ozone.levels.positions,
        coefficient=filled(0, targets, predictors),
        predictor_used=filled(0, predictors, dtype=np.int8),
        temperature_mean=filled(_UNUSED_MEAN, predictors, dtype=float),
        temperature_scale=filled(1, predictors, dtype=float),
        ozone_mean=climatology[:, :, job.targets].mean(axis=1, dtype=np.float64),
        ozone_scale=filled(0, targets, dtype=float),
        climatology=climatology,
        status=status,
        alpha=filled(np.nan, targets, dtype=float),
        cv_r2=filled(np.nan, targets),
        samples=filled(0, targets, dtype=np.int32),
        temperature_harmonics=filled(0, harmonics, predictors) if harmonics else None,
        ozone_harmonics=filled(0, harmonics, targets) if harmonics else None,
        forcing_effect=filled(0, job.forcing_terms, len(ozone.levels)) if job.forcing_terms else None,
    )


def fit_column(job: Job, sums: Sums, result: ColumnSet, column: int) -> None:
    """Fill in one column of `result`."""
    total, terms, first = sums.xx[:, column].sum(axis=0), job.basis_terms, job.basis_terms + job.forcing_terms
    if total[0, 0] == 0:
        return
    cycle, scale = cycle_and_scale(total[:terms, :terms], total[:terms, first:], total.diagonal()[first:], job.settings)
    used = sums.predictor_used[column] & (scale > 0)
    result.predictor_used[column] = used
    result.temperature_mean[column, used] = (cycle[0] + sums.temperature_origin[column])[used]
    result.temperature_scale[column, used] = scale[used]
    if result.temperature_harmonics is not None:
        result.temperature_harmonics[column] = cycle[job.settings.seasonal_model.harmonic_rows] * used

    for summed, xx in sums.level_groups(column):
        xy, yy = sums.xy[:, column], sums.yy[:, column]
        levels = job.summed_levels.start + summed
        trained = (job.targets.start <= levels) & (levels < job.targets.stop)
        if len(chosen := summed[trained]):
            result.samples[column, levels[trained] - job.targets.start] = round(xx[:, 0, 0].sum())
            products = Products(xx, xy.take(chosen, axis=2), yy[:, chosen])
            if found := fit(products, job.forcing_terms, used, job.settings):
                _store_regression(job, found, result, column, levels[trained], cycle, sums.ozone_origin[column, chosen])
                _store_forcing_effect(job, found, result, column, levels[trained])
        if len(chosen := summed[~trained]):
            # Outside the trained levels, ozone follows the forcings alone.
            products = Products(xx[:, :first, :first], xy[:, :first, chosen], yy[:, chosen])
            if found := fit(products, job.forcing_terms, used[:0], job.settings):
                _store_forcing_effect(job, found, result, column, levels[~trained])


def _store_regression(
    job: Job, found: Fit, result: ColumnSet, column: int, levels: Ints, temperature_cycle: Floats, origin: Floats
) -> None:
    """`temperature_cycle` is the column's, and `origin` is what the sums have taken off the ozone."""
    targets = levels - job.targets.start
    # A level with gaps found the cycles of its own samples. The file has one for the column, and none for forcings.
    stored_cycle = np.pad(temperature_cycle, [(0, 0), (job.forcing_terms, 0)])
    ozone_cycle = found.ozone_cycle + (stored_cycle - found.input_cycle) @ found.slope * found.ozone_scale
    result.coefficient[column, targets] = found.slope[job.forcing_terms :].T * result.temperature_scale[column]
    result.ozone_mean[column, targets] = ozone_cycle[0] + origin
    result.ozone_scale[column, targets] = found.ozone_scale
    result.alpha[column, targets] = found.alpha
    result.cv_r2[column, targets] = found.cv_r2
    if result.ozone_harmonics is not None:
        result.ozone_harmonics[column][:, targets] = ozone_cycle[job.settings.seasonal_model.harmonic_rows]
    # Only another of the pooled runs has seen these.
    unseen = result.status[column, levels] == Status.NEVER_OBSERVED
    result.climatology[column][:, levels[unseen]] = result.ozone_mean[column, targets[unseen]]
    result.status[column, levels] = Status.REGRESSION


def _store_forcing_effect(job: Job, found: Fit, result: ColumnSet, column: int, levels: Ints) -> None:
    if result.forcing_effect is not None:
        slope = found.slope[: job.forcing_terms] / job.forcing_scale[:, None]
        result.forcing_effect[column][:, levels] = slope * found.ozone_scale
