"""A block of a table's rows, as text, and how its cells become numbers and categories."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from mloz.arrays import Floats, Ints, Mask
from mloz.errors import MlozError
from mloz.surface.data.spellings import GAP_NUMBERS, GAPS, key, name_and_units, name_key, rank, squeezed

NUMBER = re.compile(r"\s*[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\s*")
# Swapping the marks leaves any point unreadable: beside decimal commas it would group thousands.
_SWAP_MARKS = str.maketrans(",.", ".,")


@dataclass
class Habits:
    """How one file is written. The first block that shows a habit settles it for the rest."""

    delimiter: str = ","
    decimal: str | None = None
    day_first: bool | None = None
    hour_ending: bool = False


@dataclass(frozen=True, eq=False)
class Sheet:
    """Columns are known by their place, since headings may repeat."""

    label: str
    headings: list[str]
    cells: np.ndarray  # (row, column) of str
    lines: Ints  # (row,) in the file, from 1
    habits: Habits
    named_roles: Mapping[str, str]
    """From `--column`."""

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, rows: Mask) -> Self:
        return self if rows.all() else replace(self, cells=self.cells[rows], lines=self.lines[rows])

    def name(self, column: int) -> str:
        return name_and_units(self.headings[column])[0]

    def find(self, name: str) -> int | None:
        """The whole heading, or else the name without its unit."""
        places = [place for place, heading in enumerate(self.headings) if name_key(heading) == name_key(name)]
        if len(places) > 1:
            places = [place for place in places if key(self.headings[place]) == key(name) != name_key(name)]
            if len(places) != 1:
                raise MlozError(f"{self.label} has two columns named {name!r}")
        return places[0] if places else None

    def column(self, name: str) -> int:
        if (found := self.find(name)) is None:
            raise MlozError(f"{self.label} has no column {name!r}; it has {self.listing()}")
        return found

    def listing(self) -> str:
        return ", ".join(filter(None, map(str.strip, self.headings)))[:500]

    def with_role(self, role: str) -> list[int]:
        """The columns that serve as one of `spellings.ROLES`, best first."""
        if role in self.named_roles:
            return [self.column(self.named_roles[role])]
        ranks = [(rank(heading, role), place) for place, heading in enumerate(self.headings)]
        return [place for _, place in sorted(pair for pair in ranks if pair[0] is not None)]

    def beside(self, column: int, role: str, shared: bool = True) -> list[int]:
        """The columns that give one column's unit, validity or flag.

        They are named after it, as `o3_unit` is, or follow it where each pollutant has its own. Failing those,
        `shared` admits the ones that speak for the whole row.
        """
        if shared and role in self.named_roles:
            return self.with_role(role)
        stem = squeezed(self.name(column))
        forms = [squeezed(heading) for heading in self.headings]
        own = [n for n, form in enumerate(forms) if form.startswith(stem) and rank(form[len(stem) :], role) is not None]
        general = self.with_role(role)
        stems = [forms[place].rstrip("0123456789") for place in general]
        if own or len(set(stems)) == len(stems):
            return own or (general if shared else [])
        end = column + 1
        while end < len(forms) and any(rank(self.headings[end], r) is not None for r in ("unit", "validity", "flag")):
            end += 1
        return [place for place in general if column < place < end]

    def distinct(self, column: int) -> tuple[Ints, list[str]]:
        """Each row's place in a list of the column's texts, which are in `key` form."""
        codes, texts = pd.factorize(self.cells[:, column])
        return codes, [key(text) for text in texts]

    def texts(self, column: int) -> np.ndarray:
        """In `key` form, with the empty string for a gap."""
        codes, texts = self.distinct(column)
        return np.array(["" if text in GAPS else text for text in texts], object)[codes]

    def numbers(self, column: int) -> Floats:
        """NaN marks a gap."""
        codes, texts = pd.factorize(self.cells[:, column])
        if self.decimal == ",":
            texts = np.array([text.translate(_SWAP_MARKS) for text in texts], object)
        values = pd.to_numeric(texts, errors="coerce").astype(float)
        for odd in np.flatnonzero(~(np.abs(values) < 1e30)):
            tidy = key(texts[odd]).replace("−", "-")
            values[odd] = pd.to_numeric(tidy, errors="coerce")
            if not abs(values[odd]) < 1e30 and key(self.cells[row := np.argmax(codes == odd), column]) not in GAPS:
                raise self.error(row, column, f"is not a number with {self.decimal!r} as its decimal mark")
        values[np.isin(values, GAP_NUMBERS)] = np.nan
        return np.asarray(values[codes])

    @property
    def decimal(self) -> str:
        if self.habits.decimal is None:
            marked = [text for text in self.cells.ravel() if "," in text and NUMBER.fullmatch(text)]
            grouped = marked and all(re.fullmatch(r"\s*[-+]?[1-9]\d{0,2},\d{3}\s*", text) for text in marked)
            if grouped and self.habits.delimiter != ";":
                raise MlozError(
                    f"{self.label}: the comma in {marked[0]!r} could mark decimals or thousands; save without it"
                )
            self.habits.decimal = "," if marked else "."
        return self.habits.decimal

    def error(self, row: int | np.integer, column: int, problem: str) -> MlozError:
        return MlozError(
            f"{self.label}, line {self.lines[row]}: {self.name(column)} {self.cells[row, column]!r} {problem}"
        )
