"""Sorting the user's inputs into tables and gridded files."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeAlias

import pandas as pd

from mloz.errors import MlozError
from mloz.io.reading.sources import Input, find_sources
from mloz.surface.data.table_files import TableInput, is_table

SurfaceInputs: TypeAlias = Input | pd.DataFrame | Sequence[Input | pd.DataFrame]


@dataclass(frozen=True)
class SortedInputs:
    tables: list[TableInput]
    gridded: list[Input]

    @classmethod
    def of(cls, inputs: SurfaceInputs) -> Self:
        items: list[Any] = list(inputs) if isinstance(inputs, list | tuple) else [inputs]
        if not items:
            raise MlozError("give gridded files, tables, or both")
        tables: list[TableInput] = [item for item in items if isinstance(item, pd.DataFrame)]
        gridded: list[Input] = []
        others = [found for item in items if not isinstance(item, pd.DataFrame) for found in _in_folder(item)]
        for file in find_sources(others):
            if isinstance(file.origin, Path) and is_table(file.origin.name):
                tables.append(file.origin)
            else:
                gridded.append(file.origin)
        return cls(tables, gridded)

    @property
    def paths(self) -> list[Path]:
        return [item for item in (*self.tables, *self.gridded) if isinstance(item, Path)]


def _in_folder(item: Input) -> list[Input]:
    """A folder with no NetCDF file or Zarr store stands for its tables."""
    if not (isinstance(item, str | os.PathLike) and Path(item).is_dir()):
        return [item]
    try:
        find_sources(item)
    except MlozError:
        return [file for file in Path(item).rglob("[!.]*") if is_table(file.name)] or [item]
    return [item]
