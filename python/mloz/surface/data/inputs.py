"""Sorting the user's inputs into tables and gridded files."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeAlias

import pandas as pd

from mloz.errors import MlozError
from mloz.io.reading.sources import Input, find_sources
from mloz.io.tables import TableInput
from mloz.io.tables.files import is_table, tables_among

SurfaceInputs: TypeAlias = Input | pd.DataFrame | Sequence[Input | pd.DataFrame]


@dataclass(frozen=True)
class SortedInputs:
    """The inputs by kind, with globs and folders expanded."""

    tables: list[TableInput]
    gridded: list[Input]

    @classmethod
    def of(cls, inputs: SurfaceInputs) -> Self:
        items: list[Any] = list(inputs) if isinstance(inputs, list | tuple) else [inputs]
        if not items:
            raise MlozError("give gridded files, tables, or both")
        tables: list[TableInput] = []
        others: list[Input] = []
        for item in items:
            if isinstance(item, pd.DataFrame):
                tables.append(item)
            else:
                others += _tables_in_folder(item) or [item]

        gridded: list[Input] = []
        for file in find_sources(others):
            if isinstance(file.origin, Path) and is_table(file.origin):
                tables.append(file.origin)
            else:
                gridded.append(file.origin)
        return cls(tables, gridded)

    @property
    def paths(self) -> list[Path]:
        """Those of the inputs that are files."""
        return [item for item in (*self.tables, *self.gridded) if isinstance(item, Path)]


def _tables_in_folder(item: Input) -> list[Path]:
    """Return the tables in a folder that has no NetCDF file or Zarr store, and nothing for any other input."""
    if not (isinstance(item, str | os.PathLike) and Path(item).is_dir()):
        return []
    try:
        find_sources(item)
    except MlozError:
        return tables_among(filter(is_table, Path(item).rglob("*")))
    return []
