"""Cutting a grid into tiles that follow the files' chunks, so that each chunk is decompressed for one tile only."""

import math

import numpy as np

from mloz.arrays import Ints
from mloz.io.reading.field import Field


def chunk_groups(fields: list[Field], columns: Ints) -> list[Ints] | None:
    """Return the columns grouped as the field with the widest chunks decompresses them, or None if none has chunks."""
    numberings = []
    for field in fields:
        chunk_of_column = _chunk_numbers(field)
        if chunk_of_column is not None:
            numberings.append(chunk_of_column[columns])
    if not numberings:
        return None
    chunks = min(numberings, key=lambda numbers: len(np.unique(numbers)))
    order = np.argsort(chunks, kind="stable")
    group_starts = np.flatnonzero(np.diff(chunks[order])) + 1
    return np.split(columns[order], group_starts)


def cut_tiles(fields: list[Field], columns: Ints, preferred: int, most: int) -> list[Ints]:
    """Return tiles of about `preferred` columns. One grows, up to `most`, rather than split a chunk."""
    preferred = min(preferred, most)
    groups = chunk_groups(fields, columns)
    if groups is None:
        return np.array_split(columns, math.ceil(len(columns) / preferred))
    tiles: list[list[Ints]] = []
    free_columns = 0
    for group in groups:
        for part in np.array_split(group, math.ceil(len(group) / most)):
            if len(part) > free_columns:
                tiles.append([])
                free_columns = preferred
            tiles[-1].append(part)
            free_columns -= len(part)
    return [np.sort(np.concatenate(tile)) for tile in tiles]


def _chunk_numbers(field: Field) -> Ints | None:
    """Return (column,) numbers that are equal for columns that are decompressed together, or None if none are."""
    variable = next((each for each in field.file_variables if each.chunks), None)
    if variable is None or not variable.horizontal:
        return None
    shape = tuple(variable.horizontal.values())
    indices = np.unravel_index(variable.column_order, shape)
    chunk_indices = []
    for dim, index in zip(variable.horizontal, indices, strict=True):
        chunk_indices.append(index // variable.chunks.get(dim, 1))
    return np.asarray(np.ravel_multi_index(chunk_indices, shape))
