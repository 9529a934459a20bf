"""A table as it came, with the corrections as more columns."""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.surface.data.samples import RESULTS
from mloz.surface.data.sheet import NUMBER, Sheet
from mloz.surface.data.spellings import key

_FORMULA_SIGNS = ("=", "+", "-", "@")


class TableWriter:
    """Writes block after block, with the first file's delimiter."""

    def __init__(self, file: IO[str]) -> None:
        self._file = file
        self._first: tuple[list[str], str] | None = None

    def write(self, sheet: Sheet, results: Mapping[str, Floats]) -> None:
        """The results replace any columns of the same names."""
        kept = [column for column, heading in enumerate(sheet.headings) if key(heading) not in results]
        form = [key(sheet.headings[column]) for column in kept], sheet.decimal
        if self._first is None:
            self._first, self._writer = form, csv.writer(self._file, delimiter=sheet.habits.delimiter)
            self._writer.writerow([*_as_text([sheet.headings[column] for column in kept]), *results])
        elif form != self._first:
            raise MlozError(f"{sheet.label} has other columns or decimal marks than the rest; correct it on its own")
        columns = [_as_text(sheet.cells[:, column].tolist()) for column in kept]
        for values in results.values():
            columns.append(["" if v != v else f"{v:.7g}".replace(".", form[1]) for v in values.tolist()])
        self._writer.writerows(zip(*columns, strict=True))


def is_corrected_table(path: Path) -> bool:
    """By the end of its header. The names are ASCII, which UTF-16 only pads with zeros."""
    with path.open("rb") as file:
        header = file.readline(1 << 16).replace(b"\0", b"").rstrip()
    return any(header.endswith(delimiter.join(RESULTS).encode()) for delimiter in ",;\t|")


def _as_text(cells: list[str]) -> list[str]:
    """An apostrophe stops a spreadsheet from running a text as a formula."""
    joined = "".join(cells)
    if not any(sign in joined for sign in _FORMULA_SIGNS):
        return cells
    return [
        f"'{text}" if text.lstrip().startswith(_FORMULA_SIGNS) and not NUMBER.fullmatch(text) else text
        for text in cells
    ]
