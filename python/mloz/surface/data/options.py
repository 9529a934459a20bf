"""What a user may say about the inputs of the surface commands."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, NamedTuple, Self, TypeAlias

import pandas as pd

from mloz.errors import MlozError
from mloz.io.options import NOT_AT_SURFACE, ReadOptions, option_names
from mloz.io.output import PathLike
from mloz.io.tables import TableOptions
from mloz.io.tables.dates import Clock
from mloz.io.tables.headings import ROLES
from mloz.runtime.keywords import Keywords

COVERAGE = 0.75
"""The share of a month that its mean needs, as in the networks' own statistics."""
_FOR_TABLES = ("where", "columns", "stations", "encoding", "date_order", "decimal", "clock")
_FOR_ANY_INPUT = ("period", "model_units")
_CONDITION = re.compile(r"\s*(?P<column>\S.*?)\s*(?P<relation>!=|<=|>=|==?|<|>)\s*(?P<value>.*?)\s*")
_OWN_KEYWORDS = ["model_units", "coverage", *_FOR_TABLES]

SurfaceKeywords: TypeAlias = Annotated[Any, Keywords(option_names(without=NOT_AT_SURFACE) + _OWN_KEYWORDS)]
"""The keywords that every surface function passes on to `InputOptions.of`."""
TrainingKeywords: TypeAlias = Annotated[Any, Keywords(option_names(["reference"], NOT_AT_SURFACE) + _OWN_KEYWORDS)]
"""In training, a gridded reference may be read in another way than the model."""


class Condition(NamedTuple):
    """One `--where`."""

    column: str
    relation: str
    value: str


@dataclass(frozen=True, eq=False)
class InputOptions:
    """The keywords, parsed and checked."""

    reading: ReadOptions = field(default_factory=ReadOptions)
    reference_reading: ReadOptions = field(default_factory=ReadOptions)
    tables: TableOptions = field(default_factory=TableOptions)
    clock: Clock = field(default_factory=Clock)
    where: Sequence[Condition] = ()
    stations: PathLike | pd.DataFrame | None = None
    model_units: str | None = None
    coverage: float = COVERAGE

    def __post_init__(self) -> None:
        if not 0 <= self.coverage <= 1:
            raise MlozError(f"--coverage is a share from 0 to 1, not {self.coverage}")

    @property
    def paths(self) -> list[PathLike]:
        """The files among the options, which no output may replace."""
        items: list[Any] = []
        for given in (self.stations, self.reading.grid, self.reference_reading.grid):
            items += given if isinstance(given, list | tuple) else [given]
        return [item for item in items if isinstance(item, str | os.PathLike)]

    @classmethod
    def of(cls, keywords: Mapping[str, Any], has_tables: bool, has_grids: bool) -> Self:
        """Return the options for inputs of these kinds. A keyword that would have no effect on them is refused."""
        given = {name: value for name, value in keywords.items() if value is not None}
        for name in given:
            _refuse_if_idle(name, has_tables, has_grids)

        tables = TableOptions(
            columns=_parse_columns(given.pop("columns", ())),
            encoding=given.pop("encoding", None),
            date_order=given.pop("date_order", None),
            decimal=given.pop("decimal", None),
        )
        clock = Clock.parse(given.pop("clock", ""))
        where = _parse_conditions(given.pop("where", ()), "--where takes COLUMN=VALUE, or !=, <, <=, > or >=")
        stations = given.pop("stations", None)
        model_units = given.pop("model_units", None)
        coverage = given.pop("coverage", COVERAGE)
        model = replace(ReadOptions.for_side(given, "model"), lone_step="month")
        reference = replace(ReadOptions.for_side(given, "reference"), lone_step="month")
        return cls(model, reference, tables, clock, where, stations, model_units, coverage)


def _refuse_if_idle(keyword: str, has_tables: bool, has_grids: bool) -> None:
    option = "--column" if keyword == "columns" else f"--{keyword.replace('_', '-')}"
    if keyword in _FOR_TABLES:
        if not has_tables:
            raise MlozError(f"{option} is for tables, and the input has none")
    elif keyword not in _FOR_ANY_INPUT and not has_grids:
        raise MlozError(f"{option} is for gridded files, and the input has none")


def _parse_columns(given: str | Sequence[str] | Mapping[str, str]) -> dict[str, str]:
    """Return the heading for each role that `--column` names."""
    usage = f"--column takes ROLE=HEADING, where the role is one of {', '.join(ROLES)}"
    headings = {}
    for role, relation, heading in _parse_conditions(given, usage):
        if role not in ROLES or relation != "=":
            raise MlozError(usage)
        headings[role] = heading
    return headings


def _parse_conditions(given: str | Sequence[str] | Mapping[str, Any], usage: str) -> list[Condition]:
    """Return the conditions in texts such as `site=A,B`, or in a dictionary such as `{"site": ["A", "B"]}`."""
    conditions = []
    if isinstance(given, Mapping):
        for column, value in given.items():
            values = value if isinstance(value, list | tuple | set) else [value]
            conditions.append(Condition(column, "=", ",".join(map(str, values))))
        return conditions

    texts = [given] if isinstance(given, str) else given
    for text in texts:
        match = _CONDITION.fullmatch(text)
        if match is None:
            raise MlozError(f"{usage}; not {text!r}")
        conditions.append(Condition(match["column"], match["relation"].replace("==", "="), match["value"]))
    return conditions
