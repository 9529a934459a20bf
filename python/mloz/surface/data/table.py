"""CSV tables as people and spreadsheets save them."""

import csv
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd

from mloz.arrays import Floats
from mloz.errors import MlozError

SUFFIXES = (".csv", ".tsv", ".txt")
_MOST_BYTES = 500_000_000
_HEADER_SEARCH_LINES = 50
_GAPS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", "?", ".")
_FOOTERS = ("total", "totals", "sum", "mean", "average")
_GAP_NUMBERS = (-999, -9999, -999.9, -99999)
_HEADING = re.compile(r"(.+?)\s*[(\[]([^()\[\]]+)[)\]]")
_NUMBER = re.compile(r"\s*[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\s*")


def key(text: str) -> str:
    """Names and categories match whatever their case, spacing and Unicode form."""
    return " ".join(normalize("NFKC", text).split()).casefold()


def _name_and_units(heading: str) -> tuple[str, str]:
    match = _HEADING.fullmatch(normalize("NFKC", heading).strip())
    return (match[1], match[2].strip()) if match else (heading.strip(), "")


@dataclass(frozen=True, eq=False)
class Table:
    label: str
    cells: pd.DataFrame
    """Text as it stood, with the headings as column labels and line numbers as the index."""
    delimiter: str = ","

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> "Table":
        cells = frame.astype(object).where(frame.notna(), "").astype(str).rename(columns=str)
        return cls("the table", cells.set_axis(np.arange(len(frame)) + 2))

    @classmethod
    def read(cls, path: Path, wanted: Sequence[str]) -> "Table":
        """The header is the first line that has the `wanted` names, so titles above it do no harm."""
        if path.stat().st_size > _MOST_BYTES:
            raise MlozError(f"{path} is larger than the limit of {_MOST_BYTES // 10**6} MB for a table")
        try:
            with path.open(encoding="utf-8-sig", newline="") as file:
                skipped, delimiter = _find_header(list(islice(file, _HEADER_SEARCH_LINES)), wanted, path)
                file.seek(0)
                reader = csv.reader(
                    islice(file, skipped, None), delimiter=delimiter, skipinitialspace=True, strict=True
                )
                header = next(reader)
                rows = [(reader.line_num + skipped, row) for row in reader if "".join(row).strip()]
        except UnicodeDecodeError as error:
            raise MlozError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'") from error
        except csv.Error as error:
            raise MlozError(f"cannot read {path} as CSV: {error}") from error
        named = max(place for place, heading in enumerate(header) if heading.strip()) + 1
        for line, row in rows:
            if len(row) != named:
                if len(row) < named or "".join(row[named:]).strip():
                    raise MlozError(f"{path}, line {line}: {len(row)} fields, but the header has {named}")
                del row[named:]
        if not rows:
            raise MlozError(f"{path} has no rows below its header")
        if key(rows[-1][1][0]) in _FOOTERS:
            raise MlozError(f"{path}, line {rows[-1][0]}: the row {rows[-1][1][0]!r} is no sample; remove it")
        lines, cells = zip(*rows, strict=True)
        return cls(str(path), pd.DataFrame(list(cells), list(lines), header[:named], dtype=object), delimiter)

    def __len__(self) -> int:
        return len(self.cells)

    @cached_property
    def _places(self) -> dict[str, int]:
        places: dict[str, int] = {}
        for place, heading in enumerate(self.cells.columns):
            name = key(_name_and_units(heading)[0])
            if name in places:
                raise MlozError(f"{self.label} has two columns named {heading.strip()!r}")
            if name and not name.startswith("unnamed:"):
                places[name] = place
        return places

    @property
    def names(self) -> list[str]:
        return [_name_and_units(self.cells.columns[place])[0] for place in self._places.values()]

    def find(self, *names: str) -> str | None:
        """The first of the names that the table has, as it spells it."""
        spelled = dict(zip(self._places, self.names, strict=True))
        return next((spelled[bare] for name in names if (bare := key(_name_and_units(name)[0])) in spelled), None)

    def _column(self, name: str) -> pd.Series:
        if (found := self.find(name)) is None:
            raise MlozError(f"{self.label} has no column {name!r}; it has {', '.join(self.names)}")
        return self.cells.iloc[:, self._places[key(found)]]

    def units(self, name: str) -> str:
        """From a heading such as `o3 (ppb)`."""
        return _name_and_units(str(self._column(name).name))[1]

    def texts(self, name: str) -> pd.Series:
        """In `key` form, with the empty string for a gap."""
        column = self._column(name)
        forms = {text: "" if key(text) in _GAPS else key(text) for text in column.unique()}
        return column.map(forms)

    def is_numeric(self, name: str) -> bool:
        """Mostly numbers counts, so that a typing error is reported and does not make a category."""
        distinct = [text for text in self._column(name).unique()[:1000] if key(text) not in _GAPS]
        return 2 * sum(
            bool(re.match(r"\s*[-+−<>]?[.,]?\d", text)) and not re.search(r"[a-df-z]{2}|\d[-/:]\d", text.lower())
            for text in distinct
        ) > len(distinct)

    @cached_property
    def decimal(self) -> str:
        marked = [
            text
            for column in self.cells.head(5000).to_numpy().T
            for text in column
            if "," in text and _NUMBER.fullmatch(text)
        ]
        if not marked:
            return "."
        if self.delimiter != ";" and all(re.fullmatch(r"\s*[-+]?[1-9]\d{0,2},\d{3}\s*", text) for text in marked):
            raise MlozError(
                f"{self.label}: the comma in {marked[0]!r} could mark decimals or thousands; save without it"
            )
        return ","

    def numbers(self, name: str) -> Floats:
        column = self._column(name)
        # Swapping the marks leaves any point unreadable: beside decimal commas it would group thousands.
        texts = column if self.decimal == "." else column.str.translate(str.maketrans(",.", ".,"))
        values = pd.to_numeric(texts, errors="coerce").to_numpy(float, na_value=np.nan, copy=True)
        for row in np.flatnonzero(~np.isfinite(values) | (np.abs(values) > 1e30)):
            if key(column.iloc[row]) not in _GAPS:
                raise self.error(row, name, f"is not a number with {self.decimal!r} as its decimal mark")
        values[np.isin(values, _GAP_NUMBERS)] = np.nan
        return np.asarray(values)

    def error(self, row: int | np.integer, name: str, problem: str) -> MlozError:
        return MlozError(
            f"{self.label}, line {self.cells.index[row]}: {name} {self._column(name).iloc[row]!r} {problem}"
        )

    def write(self, path: Path, added: Mapping[str, Floats]) -> None:
        """The table as it came, with more columns. They replace any of the same name."""
        kept = self.cells.loc[:, [key(heading) not in added for heading in self.cells.columns]]
        columns = [[_as_text(text) for text in (heading, *column)] for heading, column in kept.items()]
        for name, values in added.items():
            columns.append([name, *("" if v != v else f"{v:.7g}".replace(".", self.decimal) for v in values.tolist())])
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=self.delimiter).writerows(zip(*columns, strict=True))


def _as_text(text: str) -> str:
    """An apostrophe stops a spreadsheet from running the text as a formula."""
    return f"'{text}" if text.lstrip()[:1] in ("=", "+", "-", "@") and not _NUMBER.fullmatch(text) else text


def _find_header(lines: list[str], wanted: Sequence[str], path: Path) -> tuple[int, str]:
    needed = {key(_name_and_units(name)[0]) for name in wanted}
    best: tuple[int, int, list[str]] = (-1, 0, [])
    for number, line in enumerate(lines):
        for delimiter in ",;\t|":
            headings = [
                _name_and_units(cell)[0]
                for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            ]
            found = needed & set(map(key, headings))
            if found == needed and len(headings) > 1:
                return number, delimiter
            best = max(best, (len(found), len(headings), headings), key=lambda candidate: candidate[:2])
    absent = [name for name in wanted if key(_name_and_units(name)[0]) not in map(key, best[2])] or list(wanted)
    raise MlozError(
        f"{path} has no column {', '.join(absent)} in a header split by commas, semicolons or tabs; "
        f"the nearest line has: {', '.join(best[2])[:200] or 'nothing'}"
    )
