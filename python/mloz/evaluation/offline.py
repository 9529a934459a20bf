"""One pass over held-out data: predictions, the truth and the climatology, side by side."""

from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from mloz.arrays import Floats, Mask
from mloz.coefficients import Coefficients
from mloz.errors import MlozError
from mloz.evaluation.climate import Climate
from mloz.evaluation.inputs import InputStatistics
from mloz.evaluation.statistics import PPMV, OzoneStatistics, Point
from mloz.geometry.levels import upward
from mloz.geometry.vertical import interpolate
from mloz.inference.runner import RecordRunner
from mloz.io.reading import Archive, Reader
from mloz.io.reading.pairing import pair_rows
from mloz.runtime.progress import Progress
from mloz.runtime.threads import read_ahead
from mloz.statistics.moments import by_point, cached_parts, sum_of_squares
from mloz.statistics.weighting import ratio
from mloz.storage import ColumnSet, Status

_FIGURE_BYTES = 80_000_000


@dataclass(frozen=True)
class Skill:
    """Arrays are (level, column), in ppmv², and NaN where nothing was compared."""

    error: Floats
    climatology_error: Floats
    variance: Floats
    fitted: Mask
    outside: Floats
    """(limit, predictor): the area-weighted share of inputs beyond each of RANGE_LIMITS."""


@dataclass(frozen=True)
class OfflineRun:
    predicted: Climate
    truth: Climate
    skill: Skill
    description: list[str]


def score(
    coefficients: Coefficients,
    archive: Archive,
    points: list[Point],
    engine: str | None,
    memory: int,
    progress: Progress,
) -> OfflineRun:
    temperature = archive.temperature()
    ozone = archive.ozone().on(temperature.grid, str(temperature))
    rows = pair_rows(temperature, ozone, coefficients.header.lag)
    if len(rows[0]) < 2:
        raise MlozError(
            f"temperature ({temperature.times.describe()}) and ozone ({ozone.times.describe()}) do not pair up"
        )
    predictor = RecordRunner(coefficients, temperature.at_rows(rows[0]), engine)
    shared = ozone.levels.locate(predictor.levels), predictor.levels.locate(ozone.levels)
    if not any(shared):
        raise MlozError(
            f"{ozone} has {ozone.levels.describe()}, but the predictions have {predictor.levels.describe()}"
        )
    truth = ozone.at_rows(rows[1]).at_levels(shared[0] or slice(None))
    levels = slice(None) if shared[0] else shared[1] or slice(None)

    ours, theirs = (OzoneStatistics(truth.grid, truth.levels, truth.times, points) for _ in range(2))
    errors = np.zeros((2, len(truth.levels), len(truth.grid)))
    fitted = np.zeros(errors.shape[1:], bool)
    inputs = InputStatistics(predictor)
    month_weights = predictor.times.season().month_weights().astype(np.float32)
    column_bytes = 4 * len(truth.levels) * (100 + 2 * predictor.steps + truth.held_steps)
    for columns, blocks in predictor.bands(
        memory, progress, column_bytes, fixed_bytes=10 * errors.nbytes + _FIGURE_BYTES
    ):
        data = coefficients.columns(predictor.order[columns], matrices=False)
        monthly, regressed = _on_output_levels(predictor, data, columns)
        monthly, fitted[:, columns] = np.ascontiguousarray(monthly[:, levels]), regressed[levels]
        watched = read_ahead(inputs.watch(blocks, columns, data))
        # Idle BLAS threads spin, and would take the engine's cores.
        with Reader(truth.at_columns(columns)) as reader, threadpool_limits(1, "blas"):
            for block, (_, actual) in zip(watched, read_ahead(reader.blocks(predictor.steps)), strict=True):
                guess = np.ascontiguousarray(block.ozone[:, levels])
                squares, gaps = _squared_errors(guess, actual, month_weights[block.rows], monthly)
                errors[:, :, columns] += squares
                ours.add(columns, block.rows, guess, gaps)
                theirs.add(columns, block.rows, actual, gaps)
    if not theirs.count.any():
        raise MlozError(f"{truth} has no value where there is a prediction")
    error, climatology_error = PPMV**2 * ratio(errors, theirs.count)
    skill = Skill(error, climatology_error, theirs.variance, fitted, inputs.outside())
    predicted, actual_climate = (
        Climate.of(each, inputs.mean(), predictor.temperature.levels) for each in (ours, theirs)
    )
    return OfflineRun(predicted, actual_climate, skill, truth.describe())


def _squared_errors(
    guess: Floats, actual: Floats, month_weights: Floats, monthly: Floats
) -> tuple[Floats, Mask | None]:
    """Sums (mloz or climatology, level, column), and where either field is missing, if anywhere."""
    guessed, real, climatology = by_point(guess), by_point(actual), by_point(monthly)
    squares, gaps = np.empty((2, real.shape[1]), np.float32), None
    months = np.flatnonzero(month_weights.any(axis=0))
    weights, climatology = month_weights[:, months], climatology[months]
    for part in cached_parts(real):
        miss, baseline = guessed[:, part] - real[:, part], weights @ climatology[:, part]
        baseline -= real[:, part]
        squares[0, part] = sum_of_squares(miss)
        if np.isnan(squares[0, part].max()):
            gaps = np.zeros(guess.shape, bool) if gaps is None else gaps
            by_point(gaps)[:, part] = missing = np.isnan(miss)
            miss[missing] = baseline[missing] = 0
            squares[0, part] = sum_of_squares(miss)
        squares[1, part] = sum_of_squares(baseline)
    return squares.reshape(2, *guess.shape[1:]), gaps


def _on_output_levels(predictor: RecordRunner, data: ColumnSet, columns: slice) -> tuple[Floats, Mask]:
    """The climatology (month, level, column), and where there is a regression (level, column)."""
    fitted = data.status == Status.REGRESSION
    monthly = np.concatenate([data.climatology, fitted[:, None]], axis=1, dtype=np.float32)
    if predictor.host:
        own, host = upward(data.ozone_levels, data.vertical), upward(predictor.host.positions[columns], data.vertical)
        monthly = interpolate(monthly, own[:, None], host[:, None], hold_ends=True)
    return np.ascontiguousarray(monthly[:, :12].transpose(1, 2, 0)), monthly[:, 12].T > 0.999
