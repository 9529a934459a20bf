"""Some rows of a table as text: how its columns are found, and how its cells become numbers and labels."""

import io
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from mloz.arrays import Floats, Ints, Mask
from mloz.errors import MlozError
from mloz.io.tables.headings import name_and_units, name_key, normalise, role_rank
from mloz.io.tables.missing import MISSING_LABELS, MISSING_NUMBERS, MISSING_WORDS

CHUNK_CELLS = 200_000
"""How many cells are held as text at once."""

NUMBER = re.compile(r"\s*[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\s*")
_MAYBE_GROUPED = re.compile(r"\s*[-+−]?[1-9]\d{0,2}[.,]\d{3}\s*")
_DECIMAL_MARKS = {"point": ".", "comma": ","}
# Swapping the marks leaves any point unreadable. That is wanted: beside decimal commas it would group thousands.
_SWAP_MARKS = str.maketrans(",.", ".,")
_MAX_NUMBER = 1e30  # beyond it lie only infinity and binary fill values
_MAX_LISTING = 500  # characters


@dataclass(frozen=True)
class TableOptions:
    """What the user says where a table leaves something open."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """The heading for each role that `--column` names."""
    encoding: str | None = None
    date_order: str | None = None
    decimal: str | None = None
    offered: bool = True
    """Whether the command has these options, so that a message may advise them."""

    def __post_init__(self) -> None:
        if self.date_order not in (None, "dmy", "mdy"):
            raise MlozError(f"--date-order is dmy or mdy, not {self.date_order!r}")
        if self.decimal not in (None, *_DECIMAL_MARKS):
            raise MlozError(f"--decimal is point or comma, not {self.decimal!r}")
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except LookupError as error:
            raise MlozError(f"--encoding takes a name such as cp1252 or utf-16, not {self.encoding!r}") from error

    def or_give(self, option: str) -> str:
        """Return the end of a message that advises the option, if the command has it."""
        return f", or give {option}" if self.offered else ""


@dataclass
class Dialect:
    """How one file is written. Each field but the separator is settled by the first chunk that shows it."""

    separator: str = ","
    decimal_mark: str | None = None
    day_first: bool | None = None
    has_hour_24: bool = False


@dataclass(frozen=True, eq=False)
class TableChunk:
    """Consecutive rows of one table. Columns are known by their index, since headings may repeat."""

    label: str
    """The file, for messages."""
    headings: list[str]
    cells: np.ndarray  # (row, column) of str
    lines: Ints  # (row,) each row's line in the file, from 1
    options: TableOptions
    dialect: Dialect
    """Shared by all the chunks of a file."""
    titles: Sequence[list[str]] = ()
    """The rows above the headings."""

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, rows: Mask) -> Self:
        if rows.all():
            return self
        return replace(self, cells=self.cells[rows], lines=self.lines[rows])

    def error(self, row: int | np.integer, column: int, problem: str) -> MlozError:
        """Return an error that names a cell by its line, column and text."""
        cell = self.cells[row, column]
        return MlozError(f"{self.label}, line {self.lines[row]}: {self.name(column)} {cell!r} {problem}")

    # Finding columns

    def name(self, column: int) -> str:
        """Return a column's heading without its units."""
        return name_and_units(self.headings[column])[0]

    def listing(self) -> str:
        """Return the headings, for a message."""
        return list_cells(self.headings)

    def find(self, name: str) -> int | None:
        """Return the column of this name, if any. Where two share a name, the units in `name` choose between them."""
        named = [column for column, heading in enumerate(self.headings) if name_key(heading) == name_key(name)]
        if len(named) <= 1:
            return named[0] if named else None
        exact = [column for column in named if normalise(self.headings[column]) == normalise(name)]
        if len(exact) != 1 or normalise(name) == name_key(name):
            raise MlozError(f"{self.label} has two columns named {name!r}; it has {self.listing()}")
        return exact[0]

    def column(self, name: str) -> int:
        """Return the column of this name, which must exist."""
        column = self.find(name)
        if column is None:
            raise MlozError(f"{self.label} has no column {name!r}; it has {self.listing()}")
        return column

    def with_role(self, role: str) -> list[int]:
        """Return the column that `--column` names for a role, or else those with a usual heading, best first."""
        if role in self.options.columns:
            return [self.column(self.options.columns[role])]
        return columns_with_role(self.headings, role)

    # Reading cells

    def distinct(self, column: int) -> tuple[Ints, list[str]]:
        """Return each row's index into a list of the column's normalised texts, and that list.

        Tables repeat their texts, so work that is done on the list is far quicker than on the rows.
        """
        indices, texts = pd.factorize(self.cells[:, column])
        return indices, [normalise(text) for text in texts]

    def labels(self, column: int, missing: Collection[str] = MISSING_LABELS) -> np.ndarray:
        """Return the normalised texts, with the empty string where one is missing."""
        indices, texts = self.distinct(column)
        labels = ["" if text in missing else text for text in texts]
        return np.array(labels, object)[indices]

    def numbers(self, column: int, missing_numbers: Sequence[float] = MISSING_NUMBERS) -> Floats:
        """Return the numbers, with NaN where one is missing. Any other text is refused."""
        indices, stored = pd.factorize(self.cells[:, column])
        texts = stored
        if self.decimal_mark == ",":
            texts = np.array([text.translate(_SWAP_MARKS) for text in stored], object)
        values = pd.to_numeric(texts, errors="coerce").astype(float)

        for index in np.flatnonzero(~(np.abs(values) < _MAX_NUMBER)):
            if normalise(stored[index]) in MISSING_WORDS:
                continue
            values[index] = pd.to_numeric(normalise(texts[index]).replace("\N{MINUS SIGN}", "-"), errors="coerce")
            if not abs(values[index]) < _MAX_NUMBER:
                raise self._not_a_number_error(np.argmax(indices == index), column)

        values[np.isin(values, missing_numbers)] = np.nan
        return np.asarray(values[indices])

    def _not_a_number_error(self, row: np.integer, column: int) -> MlozError:
        problem = "is not a number"
        if re.fullmatch(r"[-+\d\s.,]+", self.cells[row, column]):
            problem += f" with {self.decimal_mark!r} as its decimal mark; {self._decimal_remedy}"
        return self.error(row, column, problem)

    @property
    def _decimal_remedy(self) -> str:
        return "save it without grouping thousands" + self.options.or_give("--decimal point or comma")

    @property
    def decimal_mark(self) -> str:
        """The mark that `--decimal` names, or else the one that the file's first chunk shows."""
        if self.options.decimal:
            return _DECIMAL_MARKS[self.options.decimal]
        if self.dialect.decimal_mark is None:
            self.dialect.decimal_mark = self._find_decimal_mark()
        return self.dialect.decimal_mark

    def _find_decimal_mark(self) -> str:
        """Return the mark that goes with the separator, unless only the other one occurs.

        Spreadsheets write semicolons where the decimal mark is a comma. The other mark must show itself in a number
        in which it cannot be grouping thousands.
        """
        usual, other = ",." if self.dialect.separator == ";" else ".,"
        with_other = self._numbers_with(other)
        if not with_other or self._numbers_with(usual):
            return usual
        if all(map(_MAYBE_GROUPED.fullmatch, with_other)):
            row, column = np.argwhere(self.cells == with_other[0])[0]
            raise self.error(row, column, f"could have {other!r} for decimals or for thousands; {self._decimal_remedy}")
        return other

    def _numbers_with(self, mark: str) -> list[str]:
        return [text for text in self.cells.ravel() if mark in text and NUMBER.fullmatch(text)]


def columns_with_role(headings: Sequence[str], role: str) -> list[int]:
    """Return the columns whose headings are usual for a role, best first."""
    ranked = []
    for column, heading in enumerate(headings):
        rank = role_rank(heading, role)
        if rank is not None:
            ranked.append((rank, column))
    if role == "lon" and not ranked:
        return _long_beside_latitude(headings)
    return [column for _, column in sorted(ranked)]


def _long_beside_latitude(headings: Sequence[str]) -> list[int]:
    """Return a column `long` that stands next to the latitude. Anywhere else it may be longwave radiation."""
    latitudes = set(columns_with_role(headings, "lat"))
    named_long = [column for column, heading in enumerate(headings) if normalise(heading) == "long"]
    return [column for column in named_long if latitudes & {column - 1, column + 1}]


def list_cells(cells: Sequence[str]) -> str:
    """Return the filled cells of a row, for a message."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    return ", ".join(filled)[:_MAX_LISTING]
