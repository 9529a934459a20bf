"""From a tile's sums to its columns of the coefficient file."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.statistics.monthly import MonthlyMeans
from mloz.storage import ColumnSet, Status
from mloz.training.job import Job
from mloz.training.ridge import Fit, Products, can_fit, cycle_and_scale, fit
from mloz.training.sums import Sums

_UNUSED_MEAN = 250.0  # K; any finite value serves where the coefficients are 0


class _Problem(NamedTuple):
    """Some ozone levels of one column that have the same samples."""

    column: int
    levels: Ints
    xx: Floats  # (segment, x, x)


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


def stack_values(threads: int) -> int:
    """In each matrix of the problems that are solved at once.

    A small stack stays in the processor's cache. Threads take larger ones, or they would often wait for the GIL.
    """
    return 33_000 if threads == 1 else 100_000


def fit_columns(job: Job, sums: Sums, result: ColumnSet, stack_size: int, columns: Ints) -> None:
    """Fill in some columns of `result`."""
    columns = columns[sums.xx[:, columns, 0, 0].any(axis=0)]
    if len(columns) == 0:
        return
    cycles = dict(zip(columns.tolist(), _store_temperature_scaling(job, sums, result, columns), strict=True))
    for is_trained, problems in _stacks(job, sums, stack_size, columns):
        # Outside the trained levels, ozone follows the forcings alone.
        width = job.input_count if is_trained else job.basis_terms + job.forcing_terms
        column, levels = np.array([[each.column] for each in problems]), np.stack([each.levels for each in problems])
        count = np.stack([each.xx[:, 0, 0] for each in problems])
        solvable = can_fit(count, job.settings)
        if is_trained:
            result.samples[column, levels - job.targets.start] = count.sum(axis=1, keepdims=True)
            solvable &= result.predictor_used[column[:, 0]].any(axis=1)
        if not solvable.any():
            continue
        problems, column, levels = list(compress(problems, solvable)), column[solvable], levels[solvable]
        summed = levels - job.summed_levels.start
        products = Products(
            np.stack([each.xx[:, :width, :width] for each in problems]),
            np.stack([sums.xy[:, c, :width].take(own, axis=2) for c, own in zip(column[:, 0], summed, strict=True)]),
            np.ascontiguousarray(sums.yy[:, column, summed].transpose(1, 0, 2)),
        )
        used = result.predictor_used[column[:, 0], : job.predictor_count if is_trained else 0] != 0
        found = fit(products, job.forcing_terms, used, job.settings)
        if is_trained:
            cycle = np.stack([cycles[each.column] for each in problems])
            _store_regression(job, found, result, column, levels, cycle, sums.ozone_origin[column, summed])
        if result.forcing_effect is not None:
            slope = found.slope[:, : job.forcing_terms].mT / job.forcing_scale
            result.forcing_effect[column, :, levels] = slope * found.ozone_scale[:, :, None]


def _store_temperature_scaling(job: Job, sums: Sums, result: ColumnSet, columns: Ints) -> Floats:
    """Returns the cycle (column, term, predictor) of the temperatures as they were summed."""
    total, terms, first = sums.xx[:, columns].sum(axis=0), job.basis_terms, job.basis_terms + job.forcing_terms
    squares = total.diagonal(axis1=1, axis2=2)[:, first:]
    cycle, scale = cycle_and_scale(total[:, :terms, :terms], total[:, :terms, first:], squares, job.settings)
    used = sums.predictor_used[columns] & (scale > 0)
    result.predictor_used[columns] = used
    result.temperature_mean[columns] = np.where(used, cycle[:, 0] + sums.temperature_origin[columns], _UNUSED_MEAN)
    result.temperature_scale[columns] = np.where(used, scale, 1)
    if result.temperature_harmonics is not None:
        result.temperature_harmonics[columns] = cycle[:, job.settings.seasonal_model.harmonic_rows] * used[:, None]
    return cycle


def _stacks(job: Job, sums: Sums, stack_size: int, columns: Ints) -> Iterator[tuple[bool, list[_Problem]]]:
    """Problems of one shape, and whether their levels are trained ones."""
    alike: dict[tuple[bool, int], list[_Problem]] = defaultdict(list)
    for column in columns.tolist():
        for summed, xx in sums.level_groups(column):
            levels = job.summed_levels.start + summed
            inside = (job.targets.start <= levels) & (levels < job.targets.stop)
            for is_trained, chosen in ((True, levels[inside]), (False, levels[~inside])):
                if len(chosen):
                    alike[is_trained, len(chosen)].append(_Problem(column, chosen, xx))
    for (is_trained, _), problems in alike.items():
        for start in range(0, len(problems), stack_size):
            yield is_trained, problems[start : start + stack_size]


def _store_regression(
    job: Job, found: Fit, result: ColumnSet, column: Ints, levels: Ints, temperature_cycle: Floats, origin: Floats
) -> None:
    """`column` is (problem, 1). `levels` is (problem, target), as is `origin`, which the sums took off the ozone."""
    points = column, levels - job.targets.start
    # A level with gaps found the cycles of its own samples. The file has one for the column, and none for forcings.
    stored_cycle = np.pad(temperature_cycle, [(0, 0), (0, 0), (job.forcing_terms, 0)])
    ozone_cycle = found.ozone_cycle + (stored_cycle - found.input_cycle) @ found.slope * found.ozone_scale[:, None]
    result.coefficient[points] = found.slope[:, job.forcing_terms :].mT * result.temperature_scale[column]
    result.ozone_mean[points] = ozone_cycle[:, 0] + origin
    result.ozone_scale[points] = found.ozone_scale
    result.alpha[points] = found.alpha
    result.cv_r2[points] = found.cv_r2
    if result.ozone_harmonics is not None:
        result.ozone_harmonics.mT[points] = ozone_cycle[:, job.settings.seasonal_model.harmonic_rows].mT
    # Only another of the pooled runs has seen these.
    unseen = result.status[column, levels][:, :, None] == Status.NEVER_OBSERVED
    by_level = result.climatology.mT
    by_level[column, levels] = np.where(unseen, result.ozone_mean[points][:, :, None], by_level[column, levels])
    result.status[column, levels] = Status.REGRESSION
