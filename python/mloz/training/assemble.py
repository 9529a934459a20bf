"""From a tile's sums to its columns of the coefficient file."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.statistics.monthly import MonthlyMeans
from mloz.storage import ColumnSet, Status
from mloz.training.anomalies import Products, deviation, split_products
from mloz.training.job import Job
from mloz.training.ridge import Fit, can_fit, fit
from mloz.training.sums import Sums

_UNUSED_MEAN = 250.0  # K; any finite value serves where the coefficients are 0


class _Problem(NamedTuple):
    """Some ozone levels of one column that have the same samples."""

    column: int
    levels: Ints
    xx: Floats  # (segment, x, x)


class _Stack(NamedTuple):
    """Problems of one shape. `column` and `levels` index a set's points together."""

    column: Ints  # (problem, 1)
    levels: Ints  # (problem, target)
    segments: list[Products]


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
        temperature_response=filled(0, job.forcing_terms, predictors) if job.forcing_terms else None,
        reference_offset=filled(0, 1 + harmonics, predictors) if job.forcing_terms else None,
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
    cycles = _store_temperature_scaling(job, sums, result, columns)
    if job.forcing_terms:
        _fit_forcings_alone(job, sums, result, stack_size, columns)
    problems = _problems(job, sums, columns, job.targets)
    for each in problems:
        result.samples[each.column, each.levels - job.targets.start] = each.xx[:, 0, 0].sum()
    problems = [each for each in problems if result.predictor_used[each.column].any()]
    for stack in _stacks(job, sums, problems, stack_size, job.input_count):
        column = stack.column[:, 0]
        found = fit(stack.segments, result.predictor_used[column] != 0, job.settings)
        _store_regression(job, sums, result, stack, found, cycles[np.searchsorted(columns, column)])


def _store_temperature_scaling(job: Job, sums: Sums, result: ColumnSet, columns: Ints) -> Floats:
    """Returns the cycle (column, term, predictor) of the temperatures as they were summed."""
    total, terms, first = sums.xx[:, columns].sum(axis=0), job.basis_terms, job.basis_terms + job.forcing_terms
    basis_gram, products = total[:, :terms, :terms], total[:, :terms, first:]
    cycle = job.settings.seasonal_model.fit(basis_gram, products)
    scale = deviation(basis_gram, products, total.diagonal(axis1=1, axis2=2)[:, first:], cycle, job.settings.rounding)
    used = sums.predictor_used[columns] & (scale > 0)
    result.predictor_used[columns] = used
    result.temperature_mean[columns] = np.where(used, cycle[:, 0] + sums.temperature_origin[columns], _UNUSED_MEAN)
    result.temperature_scale[columns] = np.where(used, scale, 1)
    if result.temperature_harmonics is not None:
        result.temperature_harmonics[columns] = cycle[:, job.settings.seasonal_model.harmonic_rows] * used[:, None]
    return cycle


def _fit_forcings_alone(job: Job, sums: Sums, result: ColumnSet, stack_size: int, columns: Ints) -> None:
    """Store how the forcings move temperature, which `transfer` needs, and ozone where it has no regression."""
    assert result.forcing_effect is not None
    assert result.temperature_response is not None
    assert result.reference_offset is not None
    # The effect goes on top of a climatology, so it is fitted to anomalies even in a set without seasonal terms.
    settings = replace(job.settings, seasonal=job.settings.has_two_years)
    width = job.basis_terms + job.forcing_terms

    for stack in _stacks(job, sums, _problems(job, sums, columns, job.summed_levels), stack_size, width):
        found = fit(stack.segments, np.zeros((len(stack.column), 0), bool), settings)
        result.forcing_effect[stack.column, :, stack.levels] = _forcing_effect(job, found)

    columns = columns[can_fit(sums.xx[:, columns, 0, 0].T, job.settings)]
    if len(columns) == 0:
        return
    xx = sums.xx[:, columns].swapaxes(0, 1)  # (column, segment, x, x), in which the temperatures are now the targets
    squares = xx.diagonal(axis1=2, axis2=3)[:, :, width:].copy()
    segments = split_products(xx[:, :, :width, :width], xx[:, :, :width, width:], squares, job.basis_terms)
    found = fit(segments, np.zeros((len(columns), 0), bool), settings)
    used = result.predictor_used[columns, None]
    result.temperature_response[columns] = _forcing_effect(job, found).mT * used
    # The set's mean and cycle are those at the record's mean forcings, which need not be the reference.
    offset = -found.input_cycle @ found.slope * found.target_scale[:, None]
    result.reference_offset[columns] = offset[:, : result.reference_offset.shape[1]] * used


def _forcing_effect(job: Job, found: Fit) -> Floats:
    """Return (problem, target, forcing term), in the target's unit for each unit of the forcing."""
    return np.asarray(found.slope[:, : job.forcing_terms].mT / job.forcing_scale * found.target_scale[:, :, None])


def _problems(job: Job, sums: Sums, columns: Ints, wanted: slice) -> list[_Problem]:
    """Group the wanted ozone levels of each column by their samples."""
    problems = []
    for column in columns.tolist():
        for summed, xx in sums.level_groups(column):
            levels = job.summed_levels.start + summed
            levels = levels[(wanted.start <= levels) & (levels < wanted.stop)]
            if len(levels):
                problems.append(_Problem(column, levels, xx))
    return problems


def _stacks(job: Job, sums: Sums, problems: list[_Problem], stack_size: int, width: int) -> Iterator[_Stack]:
    """Stack the problems that have enough samples, with the first `width` columns of X."""
    counts = np.array([each.xx[:, 0, 0] for each in problems]).reshape(-1, job.settings.segment_count)
    alike: dict[int, list[_Problem]] = defaultdict(list)
    for number in np.flatnonzero(can_fit(counts, job.settings)):
        alike[len(problems[number].levels)].append(problems[number])
    for group in alike.values():
        for start in range(0, len(group), stack_size):
            chosen = group[start : start + stack_size]
            column, levels = np.array([[each.column] for each in chosen]), np.stack([each.levels for each in chosen])
            summed = levels - job.summed_levels.start
            xx = np.stack([each.xx[:, :width, :width] for each in chosen])
            xy = np.stack(
                [sums.xy[:, c, :width].take(own, axis=2) for c, own in zip(column[:, 0], summed, strict=True)]
            )
            yy = np.ascontiguousarray(sums.yy[:, column, summed].swapaxes(0, 1))
            yield _Stack(column, levels, split_products(xx, xy, yy, job.basis_terms))


def _store_regression(
    job: Job, sums: Sums, result: ColumnSet, stack: _Stack, found: Fit, temperature_cycle: Floats
) -> None:
    """`temperature_cycle` (problem, term, predictor) is that of each problem's column."""
    column, levels = stack.column, stack.levels
    points = column, levels - job.targets.start
    # A level with gaps found the cycles of its own samples. The file has one for the column, and none for forcings.
    stored_cycle = np.pad(temperature_cycle, [(0, 0), (0, 0), (job.forcing_terms, 0)])
    ozone_cycle = found.target_cycle + (stored_cycle - found.input_cycle) @ found.slope * found.target_scale[:, None]
    result.coefficient[points] = found.slope[:, job.forcing_terms :].mT * result.temperature_scale[column]
    result.ozone_mean[points] = ozone_cycle[:, 0] + sums.ozone_origin[column, levels - job.summed_levels.start]
    result.ozone_scale[points] = found.target_scale
    result.alpha[points] = found.alpha
    result.cv_r2[points] = found.cv_r2
    if result.ozone_harmonics is not None:
        result.ozone_harmonics.mT[points] = ozone_cycle[:, job.settings.seasonal_model.harmonic_rows].mT
    # Only another of the pooled runs has seen these.
    unseen = result.status[column, levels][:, :, None] == Status.NEVER_OBSERVED
    by_level = result.climatology.mT
    by_level[column, levels] = np.where(unseen, result.ozone_mean[points][:, :, None], by_level[column, levels])
    # Without its slopes, a seasonal set's point is its annual cycle. Any other's would be a constant.
    takes_climatology = np.isinf(found.alpha) & (not job.settings.seasonal)
    result.status[column, levels] = np.where(takes_climatology, Status.TOO_FEW_SAMPLES, Status.REGRESSION)
    if result.forcing_effect is not None:
        alone = result.forcing_effect[column, :, levels]
        effect = np.where(takes_climatology[:, :, None], alone, _forcing_effect(job, found))
        result.forcing_effect[column, :, levels] = effect
