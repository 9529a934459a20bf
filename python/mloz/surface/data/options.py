"""What a user may say about the inputs of the surface commands."""

import io
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self, TypedDict

import pandas as pd

from mloz.errors import MlozError
from mloz.io.output import PathLike
from mloz.io.reading import ReadOptions
from mloz.io.reading.period import PeriodLike
from mloz.surface.data.spellings import ROLES

COVERAGE = 0.75
"""The share of a month that its mean needs, as in the networks' own statistics."""
_FOR_TABLES = ("where", "columns", "stations", "encoding", "date_order")


class SurfaceKeywords(TypedDict, total=False):
    """The keywords that every surface function passes on to `InputOptions.of`."""

    period: PeriodLike | None
    grid: PathLike | Sequence[PathLike] | None
    level_field: str | None
    stamp: str | None
    calendar: str | None
    model_units: str | None
    coverage: float | None
    where: str | Sequence[str] | Mapping[str, Any] | None
    columns: str | Sequence[str] | Mapping[str, str] | None
    stations: PathLike | pd.DataFrame | None
    encoding: str | None
    date_order: str | None


class TrainingKeywords(SurfaceKeywords, total=False):
    """In training, a gridded reference may be read in another way than the model."""

    reference_period: PeriodLike | None
    reference_grid: PathLike | Sequence[PathLike] | None
    reference_level_field: str | None
    reference_stamp: str | None
    reference_calendar: str | None


class Condition(NamedTuple):
    """One `--where`."""

    column: str
    relation: str
    value: str


@dataclass(frozen=True, eq=False)
class InputOptions:
    reading: ReadOptions = field(default_factory=ReadOptions)
    reference_reading: ReadOptions = field(default_factory=ReadOptions)
    model_units: str | None = None
    coverage: float = COVERAGE
    where: Sequence[Condition] = ()
    columns: Mapping[str, str] = field(default_factory=dict)
    """The heading for each role that the user named."""
    stations: PathLike | pd.DataFrame | None = None
    encoding: str | None = None
    date_order: str | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.coverage <= 1:
            raise MlozError(f"--coverage is a share from 0 to 1, not {self.coverage}")
        if self.date_order not in (None, "dmy", "mdy"):
            raise MlozError(f"--date-order is dmy or mdy, not {self.date_order!r}")
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except LookupError as error:
            raise MlozError(f"--encoding takes a name such as cp1252 or utf-16, not {self.encoding!r}") from error

    @property
    def paths(self) -> list[PathLike]:
        """The files among the options, which no output may replace."""
        given = [self.stations, self.reading.grid, self.reference_reading.grid]
        items = [item for each in given for item in (each if isinstance(each, list | tuple) else [each])]
        return [item for item in items if isinstance(item, str | os.PathLike)]

    @classmethod
    def of(cls, keywords: Mapping[str, Any], has_tables: bool, has_grids: bool) -> Self:
        """Refuses any keyword that these inputs would leave without effect."""
        given = {name: value for name, value in keywords.items() if value is not None}
        for name in given.keys() - {"period", "model_units"}:
            if not (has_tables if name in _FOR_TABLES else has_grids):
                option = "column" if name == "columns" else name.replace("_", "-")
                kind = "tables" if name in _FOR_TABLES else "gridded files"
                raise MlozError(f"--{option} is for {kind}, and the input has none")
        own = {name: given.pop(name) for name in (*_FOR_TABLES, "model_units", "coverage") if name in given}
        own["where"] = _conditions(own.get("where", ()), "--where takes COLUMN=VALUE, or !=, <, <=, > or >=")
        usage = f"--column takes ROLE=HEADING, where the role is one of {', '.join(ROLES)}"
        named = _conditions(own.get("columns", ()), usage)
        if any(role not in ROLES or relation != "=" for role, relation, _ in named):
            raise MlozError(usage)
        own["columns"] = {role: heading for role, _, heading in named}
        model, reference = (replace(side, lone_step="month") for side in ReadOptions.for_two_sides(given, "reference"))
        return cls(model, reference, **own)


def _conditions(given: str | Sequence[str] | Mapping[str, Any], usage: str) -> list[Condition]:
    if isinstance(given, Mapping):
        listed = {name: value if isinstance(value, list | tuple | set) else [value] for name, value in given.items()}
        return [Condition(name, "=", ",".join(map(str, values))) for name, values in listed.items()]
    conditions = []
    for text in [given] if isinstance(given, str) else given:
        if not (match := re.fullmatch(r"\s*(\S.*?)\s*(!=|<=|>=|==?|<|>)\s*(.*?)\s*", text)):
            raise MlozError(f"{usage}; not {text!r}")
        conditions.append(Condition(match[1], match[2].replace("==", "="), match[3]))
    return conditions
