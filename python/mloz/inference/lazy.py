"""Predictions as a Dask array, whose graph continues that of the temperature.

Each task runs the ordinary pipeline on whole years of one band of columns, from slabs that Dask has brought it.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from mloz.arrays import Floats
from mloz.geometry.timeline import Timeline
from mloz.inference.pipeline import Choices, Pipeline
from mloz.inference.resampling import runs_of
from mloz.inference.runner import even_bands
from mloz.io.reading import Field
from mloz.io.reading.level_reader import term_rows
from mloz.io.reading.piece import Piece
from mloz.runtime.progress import silent
from mloz.storage import StoredSet

_TASK_VALUES = 16 << 20  # 64 MB of temperature
_TASK_YEARS = {"day": 1, "month": 30}  # about 360 steps, over which loading the coefficients costs little


def is_lazy(temperature: Field) -> bool:
    """Whether all of it comes from xarray objects, and any of it from Dask."""
    if temperature.paths:
        return False
    return any(_stored(piece).chunks is not None for piece in temperature.pieces)


def lazy_fields(pipeline: Pipeline, memory: int) -> Any:
    """(field of `Pipeline.names`, time, level, the grid's own dimensions), bottom first. `memory` is for each task."""
    import dask.array  # present, since the input uses it

    temperature, axes, coefficients = pipeline.temperature, pipeline.axes, pipeline.runner.coefficients
    assert axes.levels is not None
    grid, levels, fields = temperature.grid, len(axes.levels), len(pipeline.names)
    # Means need whole months of ozone, which is dated a day after its temperature.
    times = pipeline.runner.times if pipeline.averages else temperature.times
    windows = _year_windows(times, _TASK_YEARS[times.step])
    row_values = max(rows.stop - rows.start for rows in windows) * len(temperature.levels) * grid.row_length
    bands = even_bands(len(grid), grid.row_length, max(1, _TASK_VALUES // row_values))
    # One copy of the set serves all tasks. A set that is in a file travels as its path.
    shared = dask.delayed(StoredSet(coefficients.dataset, coefficients.path), traverse=False)

    def task(rows: slice, columns: slice) -> Any:
        part, slabs = _detach(temperature.at_rows(rows).at_columns(columns))
        part, term_slabs = _detach_terms(part) if pipeline.runner.moving_levels else (replace(part, motion=None), {})
        steps = len(np.unique(pipeline.runner.times.months[rows])) if pipeline.averages else len(part.times)
        job = dask.delayed((part, pipeline.choices, memory), traverse=False)
        ozone = dask.delayed(_predict_part)(shared, job, slabs, term_slabs)
        return dask.array.from_delayed(ozone, (fields, steps, levels, len(part.grid)), np.float32)

    def window(rows: slice) -> Any:
        return dask.array.concatenate([task(rows, columns) for columns in bands], axis=-1)

    result = dask.array.concatenate([window(rows) for rows in windows], axis=1)
    return result.reshape(*result.shape[:3], *grid.sizes.values())


def _stored(piece: Piece) -> xr.Variable:
    with piece.source.array(piece.name) as variable:
        return xr.as_variable(variable)


def _year_windows(times: Timeline, years: int = 1) -> list[slice]:
    """The rows of each run of so many years, counted from the first month."""
    return runs_of((times.months - times.months[0]) // (12 * years))


def _detach(field: Field) -> tuple[Field, list[Any]]:
    """The field, as it would be if its pieces held only what it needs; and those slabs, still lazy."""
    pieces, slabs = [], []
    used, which = np.unique(field.records.piece, return_inverse=True)
    which, records = which.reshape(field.records.piece.shape), field.records.record.copy()
    for number, piece in enumerate(field.pieces[each] for each in used):
        assert piece.time is not None
        own = which == number
        places = np.unravel_index(piece.column_order, tuple(piece.horizontal.values())) if piece.horizontal else ()
        needed = dict(zip(piece.horizontal, places, strict=True))
        if piece.time.dim is not None:  # one selected date has no dimension
            needed[piece.time.dim] = records[own]
        slab = _stored(piece).isel({dim: slice(index.min(), index.max() + 1) for dim, index in needed.items()})
        records[own] -= records[own].min()
        horizontal = {dim: slab.sizes[dim] for dim in piece.horizontal}
        order = np.ravel_multi_index([index - index.min() for index in places], tuple(horizontal.values()))
        empty = replace(piece.source, origin=xr.Dataset())
        pieces.append(
            replace(piece, source=empty, sizes=slab.sizes, horizontal=horizontal, column_order=np.atleast_1d(order))
        )
        slabs.append(slab.data)
    return replace(field, pieces=tuple(pieces), records=replace(field.records, piece=which, record=records)), slabs


def _detach_terms(field: Field) -> tuple[Field, dict[str, list[Any]]]:
    """`_detach` for each term of the field's moving levels. One that is in files is read by the task itself."""
    assert field.motion is not None
    terms, slabs = dict(field.motion.moving), {}
    for name, term in field.motion.moving.items():
        terms[name] = term.at_rows(np.unique(np.concatenate(term_rows(term, field))))
        if not term.paths:
            terms[name], slabs[name] = _detach(terms[name])
    return replace(field, motion=replace(field.motion, moving=terms)), slabs


def _attach(field: Field, slabs: list[np.ndarray]) -> Field:
    """A detached field, with the slabs that Dask has computed as its data."""
    pieces = tuple(
        replace(piece, source=replace(piece.source, origin=xr.Dataset({piece.name: (tuple(piece.sizes), slab)})))
        for piece, slab in zip(field.pieces, slabs, strict=True)
    )
    return replace(field, pieces=pieces)


def _predict_part(
    coefficients: StoredSet,
    job: tuple[Field, Choices, int],
    slabs: list[np.ndarray],
    term_slabs: dict[str, list[np.ndarray]],
) -> Floats:
    """(field, time, level, column)"""
    part, choices, memory = job
    part = _attach(part, slabs)
    if part.motion:
        terms = {name: _attach(part.motion.moving[name], each) for name, each in term_slabs.items()}
        part = replace(part, motion=replace(part.motion, moving={**part.motion.moving, **terms}))
    pipeline = Pipeline(coefficients, part, choices)
    axes = pipeline.axes
    assert axes.levels is not None
    result = np.empty((len(pipeline.names), len(axes.times), len(axes.levels), len(axes.grid)), np.float32)
    for columns, blocks in pipeline.bands(memory, silent):
        for block in blocks:
            for field, values in zip(result, block.fields, strict=True):
                field[block.rows, :, columns] = values
    return result
