"""Writing a table as it came, with more columns."""

import csv
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.io.tables.chunk import NUMBER, TableChunk
from mloz.io.tables.headings import normalise
from mloz.io.tables.text import SEPARATORS, SPACES

_FORMULA_SIGNS = ("=", "+", "-", "@")
_MAX_HEADER_BYTES = 1 << 16


class TableWriter:
    """Writes chunk after chunk, with the first one's separator. Spaces become tabs, which can hold an empty cell."""

    def __init__(self, file: IO[str]) -> None:
        self._file = file
        self._layout: tuple[list[str], str] | None = None

    def write(self, chunk: TableChunk, added: Mapping[str, Floats]) -> None:
        """Write the chunk's rows, followed by the added columns. These replace any of the same names."""
        kept = [column for column, heading in enumerate(chunk.headings) if normalise(heading) not in added]
        headings = [chunk.headings[column] for column in kept]
        layout = (list(map(normalise, headings)), chunk.decimal_mark)
        if self._layout is None:
            self._layout = layout
            separator = chunk.dialect.separator.replace(SPACES, "\t")
            self._writer = csv.writer(self._file, delimiter=separator)
            self._writer.writerow([*_escape_formulas(headings), *added])
        elif layout != self._layout:
            raise MlozError(f"{chunk.label} has other columns or decimal marks than the rest; correct it on its own")

        columns = [_escape_formulas(chunk.cells[:, column].tolist()) for column in kept]
        columns += [_format_numbers(values, chunk.decimal_mark) for values in added.values()]
        self._writer.writerows(zip(*columns, strict=True))


def header_ends_with(path: Path, headings: Iterable[str]) -> bool:
    """Return whether a file's first line ends with these ASCII headings, in UTF-16 too, which pads them with zeros."""
    with path.open("rb") as file:
        header = file.readline(_MAX_HEADER_BYTES).replace(b"\0", b"").rstrip()
    names = list(headings)
    return any(header.endswith(separator.join(names).encode()) for separator in SEPARATORS)


def _format_numbers(values: Floats, decimal_mark: str) -> list[str]:
    """Return the values with the seven digits of float32, and NaN as an empty cell."""
    return [f"{value:.7g}".replace(".", decimal_mark).replace("nan", "") for value in values.tolist()]


def _escape_formulas(cells: list[str]) -> list[str]:
    """Return the cells with an apostrophe before any text that a spreadsheet would run as a formula."""
    joined = "".join(cells)
    if not any(sign in joined for sign in _FORMULA_SIGNS):  # as in most columns
        return cells
    escaped = []
    for text in cells:
        is_formula = text.lstrip().startswith(_FORMULA_SIGNS) and not NUMBER.fullmatch(text)
        escaped.append(f"'{text}" if is_formula else text)
    return escaped
