"""Sorting the user's inputs into tables and gridded files."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from mloz.errors import MlozError
from mloz.io.reading.sources import Input, Source, find_sources
from mloz.surface.data.stations import Stations
from mloz.surface.data.table import SUFFIXES, Table

SurfaceInputs: TypeAlias = Input | pd.DataFrame | Sequence[Input | pd.DataFrame]


@dataclass(frozen=True)
class Sorted:
    table: Path | pd.DataFrame | None
    gridded: list[Source]

    @classmethod
    def of(cls, inputs: SurfaceInputs) -> "Sorted":
        items: list[Any] = list(inputs) if isinstance(inputs, list | tuple) else [inputs]
        frames = [item for item in items if isinstance(item, pd.DataFrame)]
        sources = find_sources([item for item in items if not isinstance(item, pd.DataFrame)])
        is_table = [isinstance(s.origin, Path) and s.origin.suffix.lower() in SUFFIXES for s in sources]
        tables = frames + [source.origin for source, table in zip(sources, is_table, strict=True) if table]
        if len(tables) > 1 or not items:
            raise MlozError(f"give gridded files, one table, or both; there are {len(tables)} tables")
        return cls(tables[0] if tables else None, [s for s, table in zip(sources, is_table, strict=True) if not table])

    @property
    def paths(self) -> list[Path]:
        return [item for item in (self.table, *(s.origin for s in self.gridded)) if isinstance(item, Path)]

    def stations(self, wanted: Sequence[str]) -> Stations:
        return Stations(
            Table.read(self.table, wanted) if isinstance(self.table, Path) else Table.from_frame(self.table)
        )
