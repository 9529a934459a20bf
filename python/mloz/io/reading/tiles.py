"""Cutting a grid into tiles that follow the files' chunks."""

import numpy as np

from mloz.arrays import Ints
from mloz.io.reading.field import Field


def chunk_groups(fields: list[Field], columns: Ints) -> list[Ints] | None:
    """The columns, grouped as the field with the widest chunks decompresses them; None if none does."""
    numberings = [chunk[columns] for field in fields if (chunk := field.chunk_of_column()) is not None]
    if not numberings:
        return None
    chunk = min(numberings, key=lambda numbers: len(np.unique(numbers)))
    order = np.argsort(chunk, kind="stable")
    return np.split(columns[order], np.flatnonzero(np.diff(chunk[order])) + 1)


def cut_tiles(fields: list[Field], columns: Ints, preferred: int, most: int) -> list[Ints]:
    """Tiles of about `preferred` columns. One grows, up to `most`, rather than split a chunk."""
    preferred = min(preferred, most)
    groups = chunk_groups(fields, columns)
    if groups is None:
        return np.array_split(columns, -(-len(columns) // preferred))
    tiles: list[list[Ints]] = []
    room = 0
    for group in groups:
        for part in np.array_split(group, -(-len(group) // most)):
            if len(part) > room:
                tiles.append([])
                room = preferred
            tiles[-1].append(part)
            room -= len(part)
    return [np.sort(np.concatenate(tile)) for tile in tiles]
