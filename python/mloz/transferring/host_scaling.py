"""The host's own temperature mean, cycle and spread, on the training levels."""

import warnings
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from mloz.arrays import Floats, Mask
from mloz.errors import MlozError
from mloz.geometry.levels import TOP_MARGIN, Levels, position_label, upward
from mloz.geometry.timeline import Timeline
from mloz.inference.factory import make_spline
from mloz.inference.predictor import complete_columns
from mloz.io.reading import Field, Reader
from mloz.runtime.progress import Progress
from mloz.runtime.threads import read_ahead
from mloz.statistics.moments import by_point, departure_sums
from mloz.statistics.seasonal import basis, fit_cycle, residual_squares

_ADVISED_YEARS = 10
_LEAST_STEPS, _BLOCK_VALUES = 16, 2 << 20
_LEAST_SCALE = 1e-3  # K; below it a level is constant but for rounding


@dataclass(frozen=True)
class Scaling:
    cycle: Floats  # (column, term, predictor): the mean, then any harmonics
    scale: Floats  # (column, predictor)
    known: Mask  # (column, predictor)


def whole_years(field: Field) -> Field:
    """Only the runs of twelve months, counted from the first whole month, that have every step."""
    times = field.times
    months, steps = np.unique(times.months, return_counts=True)
    lengths = np.ptp(Timeline(times.calendar, "month", months).bounds, axis=1) if times.step == "day" else 1
    whole = months[steps == lengths]
    first = whole[0] if len(whole) else 0
    years, month_counts = np.unique((whole - first) // 12, return_counts=True)
    years = years[month_counts == 12]
    if len(years) == 0:
        raise MlozError(f"transfer needs at least one whole year, but {field} has {times.describe()}")
    if len(years) < _ADVISED_YEARS:
        warnings.warn(
            f"the host has only {len(years)} whole year(s); below {_ADVISED_YEARS}, the QBO and single winters "
            "bias its scalings",
            stacklevel=3,
        )
    return field.at_rows(np.flatnonzero(np.isin((times.months - first) // 12, years)))


def host_scaling(field: Field, training: Levels, lag: int, seasonal: bool, progress: Progress) -> Scaling:
    reached = _reached_levels(field, training)
    spline = make_spline(field.levels, training, engine=None)
    # Harmonics follow the time of the ozone, as in training.
    terms = basis(field.times.shifted(lag), seasonal)
    products, squares = np.zeros((terms.shape[1], reached.size)), np.zeros(reached.size)
    origin = None
    # Idle BLAS threads spin, and would take the spline's cores.
    with Reader(field) as reader, threadpool_limits(1, "blas"):
        for rows, block in read_ahead(reader.blocks(max(_LEAST_STEPS, _BLOCK_VALUES // field.levels.positions.size))):
            block, lost = complete_columns(block, np.ones(1, bool), extend_down=True)
            if lost is not None and lost.any():
                when = field.times.label(rows.start + int(lost.any(axis=1).argmax()))
                raise MlozError(f"{field} has missing values above the ground at {when}; leave it out with --period")
            values = by_point(spline.interpolate(block))
            origin = values[0].copy() if origin is None else origin
            block_products, block_squares = departure_sums(values, origin, terms[rows].T)
            products += block_products
            squares += block_squares
            progress(rows.stop / len(terms))
    cycle = fit_cycle(terms.T @ terms, products)
    scale = np.sqrt(np.maximum(residual_squares(terms.T @ terms, products, squares, cycle), 0) / len(terms))
    cycle[0] += origin
    by_level = reached.T.shape
    scale = scale.reshape(by_level).T
    return Scaling(cycle.reshape(-1, *by_level).transpose(2, 0, 1), scale, reached & (scale > _LEAST_SCALE))


def _reached_levels(field: Field, training: Levels) -> Mask:
    vertical = training.vertical
    if field.levels.vertical != vertical:
        raise MlozError(
            f"the set was trained on {vertical} levels, but {field} is on {field.levels.vertical} levels; "
            "mloz does not convert one to the other"
        )
    host_top, wanted_top = (upward(levels.positions[:, -1], vertical) for levels in (field.levels, training))
    reached = field.levels.reaches(training)
    if (host_top < wanted_top - TOP_MARGIN[vertical]).any() or not reached.any(axis=1).all():
        raise MlozError(
            f"{field} has {field.levels.describe()}, which falls well short of the top predictor at "
            f"{position_label(training.typical[-1], vertical)}; train with a lower --top"
        )
    return reached
