"""Table files as networks and spreadsheets save them, read a block of rows at a time."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise, zip_longest
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from mloz.errors import MlozError
from mloz.runtime.extras import needing
from mloz.surface.data.options import InputOptions
from mloz.surface.data.sheet import NUMBER, Habits, Sheet
from mloz.surface.data.spellings import FOOTERS, GAPS, key, name_and_units, name_key, rank
from mloz.surface.data.units import ppb_per

TableInput: TypeAlias = Path | pd.DataFrame
TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
_SUFFIXES = (*TEXT_SUFFIXES, ".xlsx", ".xls", ".parquet", ".zip")
_BLOCK_CELLS = 200_000
_HEADER_SEARCH_LINES = 200
_SPARE_COLUMNS = 3  # for delimiters that trail a row


class _Header(NamedTuple):
    line: int
    headings: list[str]
    delimiter: str
    padded_width: int
    """A spreadsheet may end every line with empty cells."""
    sites: list[tuple[list[int], dict[str, str]]]


def is_table(name: str) -> bool:
    return name.lower().removesuffix(".gz").endswith(_SUFFIXES)


def read_sheets(table: TableInput, wanted: Sequence[str], options: InputOptions) -> Iterator[Sheet]:
    """`wanted` are names, or the roles `lat` and `lon`, by which the header is told from any titles above it."""
    if isinstance(table, pd.DataFrame):
        yield from _of_frame(table, "the table", options)
        return
    try:
        if table.suffix.lower() != ".zip":
            yield from _of_file(table, wanted, options)
            return
        with zipfile.ZipFile(table) as archive:
            names = [name for name in archive.namelist() if is_table(name) and not Path(name).name.startswith(".")]
            if not names:
                raise MlozError(f"{table} holds no table")
            for name in sorted(names):
                yield from _of_file(zipfile.Path(archive, name), wanted, options)
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise MlozError(f"cannot unpack {table}; it may be damaged ({error})") from error


def _of_file(file: Path | zipfile.Path, wanted: Sequence[str], options: InputOptions) -> Iterator[Sheet]:
    label, name = str(file), file.name.lower()
    if name.endswith(".xls"):
        raise MlozError(f"{label} is in Excel's old format; save it as .xlsx or CSV")
    with file.open("rb") as stored:
        raw: Any = gzip.open(stored) if name.endswith(".gz") else stored  # noqa: SIM115
        if name.endswith(".xlsx"):
            yield from _of_workbook(raw, label, wanted, options)
        elif name.endswith(".parquet"):
            with needing("surface"):
                import fastparquet  # noqa: F401
            yield from _of_frame(_parsed(pd.read_parquet, raw, label), label, options)
        else:
            try:
                text = io.TextIOWrapper(raw, options.encoding or "utf-8-sig", newline="")
                yield from _of_text(text, _find_header(text, wanted, label), label, options)
            except UnicodeError as error:
                raise MlozError(
                    f"{label} is not {options.encoding or 'UTF-8'} text; name its encoding with --encoding: "
                    "cp1252 for Excel's CSV on Windows, or utf-16 for Unicode text"
                ) from error
            except (csv.Error, pd.errors.ParserError) as error:
                raise MlozError(f"cannot read {label} as a table: {error}") from error


def _parsed(read: Any, raw: IO[bytes], label: str, **keywords: Any) -> Any:
    try:
        return read(raw, **keywords)
    except Exception as error:  # for a damaged file, these libraries raise whatever their parsers met
        raise MlozError(f"cannot read {label}; it may be damaged ({error})") from error


def _of_workbook(raw: IO[bytes], label: str, wanted: Sequence[str], options: InputOptions) -> Iterator[Sheet]:
    """Every worksheet that has the wanted columns."""
    as_stored = {"sheet_name": None, "header": None, "dtype": object, "na_filter": False, "engine": "openpyxl"}
    worksheets, refusals = _parsed(pd.read_excel, raw, label, **as_stored), []
    for title, frame in worksheets.items():
        text, where = io.StringIO(frame.to_csv(header=False, index=False)), f"{label}, sheet {title}"
        try:
            header = _find_header(text, wanted, where)
        except MlozError as refusal:
            refusals.append(refusal)
        else:
            yield from _of_text(text, header, where, options)
    if len(refusals) == len(worksheets):
        raise refusals[0] if refusals else MlozError(f"{label} has no worksheet")


def _of_frame(frame: pd.DataFrame, label: str, options: InputOptions) -> Iterator[Sheet]:
    frame = frame.reset_index([name for name in frame.index.names if name and name not in frame.columns])
    rows, habits = _BLOCK_CELLS // max(1, frame.shape[1]), Habits()
    for start in range(0, len(frame), rows):
        block = frame.iloc[start : start + rows]
        cells = block.astype(str).where(block.notna(), "").to_numpy(object)
        lines = start + 2 + np.arange(len(block))
        yield Sheet(label, [str(name) for name in frame.columns], cells, lines, habits, options.columns)


def _find_header(text: IO[str], wanted: Sequence[str], label: str) -> _Header:
    """The widest line that has all the wanted names. Leaves the text at the last line of the header."""
    lines = list(islice(text, _HEADER_SEARCH_LINES))

    def split(number: int, delimiter: str, span: int = 1) -> list[str]:
        cells = next(csv.reader(lines[number : number + span], delimiter=delimiter, skipinitialspace=True), [])
        while cells and not cells[-1].strip():
            cells.pop()
        return cells

    def lacking(cells: list[str]) -> list[str]:
        def fits(cell: str, name: str) -> bool:
            by_role = name in ("lat", "lon") and rank(cell, name) is not None
            return by_role or name_key(cell) == name_key(name)

        return [name for name in wanted if not any(fits(cell, name) for cell in cells)]

    best, most = (0, ","), (-len(wanted) - 1, 0)
    for number, line in enumerate(lines):
        for delimiter in ",;\t|":
            # Once a header is found, only a wider line can beat it.
            if delimiter in line and not (most[0] == 0 and line.count(delimiter) < most[1]):
                cells = split(number, delimiter, span=1 + line.count('"') % 2 * 20)
                if (merit := (-len(lacking(cells)), len(cells))) > most:
                    best, most = (number, delimiter), merit
    headings = split(*best, span=20)
    if most[0] < 0:
        raise MlozError(
            f"{label} has no column {', '.join(lacking(headings) or wanted)} in a header split by commas, semicolons "
            f"or tabs; the nearest line has: {', '.join(headings)[:500] or 'nothing'}"
            + ("; it may be UTF-16, which --encoding utf-16-le reads" if "\0" in "".join(lines) else "")
        )
    number, delimiter = best
    above = [split(line, delimiter) for line in range(number)]
    if units := _units_below(headings, split(number + 1, delimiter)):
        headings, number = units, number + 1
    text.seek(0)
    for _ in range(number):
        text.readline()
    sites = _sites(above, headings)
    sites = [(columns, facts) for columns, facts in sites if not lacking([headings[n] for n in columns])] or sites
    return _Header(number + 1, headings, delimiter, max(len(headings), lines[number].count(delimiter) + 1), sites)


def _units_below(headings: list[str], cells: list[str]) -> list[str] | None:
    """If the line below the header gives the units, the headings with those in brackets."""
    units = [cell.strip(" ()[]") for cell in cells]
    marked = units != [cell.strip() for cell in cells] or any(map(ppb_per, units)) or set(units) == {"", "-"}
    # A row of data has a number in it, if only in its date.
    if not marked or len(units) > len(headings) or any(NUMBER.match(unit) and unit != "1" for unit in units):
        return None
    pairs = zip_longest(headings, units, fillvalue="")
    return [heading if key(unit) in GAPS else f"{name_and_units(heading)[0]} ({unit})" for heading, unit in pairs]


def _of_text(text: IO[str], header: _Header, label: str, options: InputOptions) -> Iterator[Sheet]:
    width, habits, count = len(header.headings), Habits(header.delimiter), 0
    # Only the Python engine tells a row that is cut short from one that ends in empty cells.
    blocks = pd.read_csv(
        text,
        sep=header.delimiter,
        engine="python",
        header=None,
        names=range(header.padded_width + _SPARE_COLUMNS),
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        chunksize=max(2, _BLOCK_CELLS // width),
    )
    for block in blocks:
        block = block.loc[1:]  # the header is read too, so that it sets the width
        lines = block.index.to_numpy() + header.line
        sheet = _whole_rows(Sheet(label, header.headings, block.to_numpy(), lines, habits, options.columns))
        count += len(sheet)
        if len(sheet):
            yield from (_of_site(sheet, columns, facts) for columns, facts in header.sites)
    if not count:
        raise MlozError(f"{label} has no rows below its header")


def _whole_rows(sheet: Sheet) -> Sheet:
    """Without blank rows, remarks such as `End`, and repeated headers. pandas fills a short row with None."""
    width, cells = len(sheet.headings), sheet.cells
    keep = (cells[:, :width] != np.array(sheet.headings, object)).any(axis=1)
    odd = ~cells[:, width - 1].astype(bool) | cells[:, width:].astype(bool).any(axis=1)
    for row in np.flatnonzero(keep & (odd | ~cells[:, 1].astype(bool))):
        fields = [text.strip() for text in cells[row] if text is not None]
        if not any(fields) or fields[0].startswith("#") or not (any(fields[1:]) or NUMBER.match(fields[0])):
            keep[row] = False
        elif len(fields) < width or any(fields[width:]):
            raise MlozError(f"{sheet.label}, line {sheet.lines[row]}: {len(fields)} fields, but the header has {width}")
    sheet = replace(sheet, cells=cells[:, :width])[keep]
    if len(sheet) and key(sheet.cells[-1, 0]).rstrip(":") in FOOTERS:
        raise MlozError(f"{sheet.label}, line {sheet.lines[-1]}: the row {sheet.cells[-1, 0]!r} is no sample")
    return sheet


def _sites(above: list[list[str]], headings: list[str]) -> list[tuple[list[int], dict[str, str]]]:
    """Each site's columns, and what the lines above the header say of it.

    UK-AIR writes a site's name and position above its first column, and may put several sites side by side.
    """
    facts: dict[int, dict[str, str]] = {}
    for number, row in enumerate(above):
        title, *values = re.split(r"\s*[:=]\s*", row[0], maxsplit=1) if len(row) == 1 else row or [""]
        role = next((role for role in ("lat", "lon", "station") if rank(title, role) is not None), None)
        if row[:2] == ["", ""] and number == len(above) - 1:
            role = "station"
        if role and all(rank(heading, role) is None for heading in headings):
            for column, value in enumerate(values, 1):
                if value.strip():
                    facts.setdefault(column, {}).setdefault(role, value)
    starts = [*sorted(facts), len(headings)]
    groups = [headings[start:stop] for start, stop in pairwise(starts)]
    if len(groups) < 2 or not set(groups[0]) & set(groups[1]):
        return [(list(range(starts[-1])), {role: value for told in facts.values() for role, value in told.items()})]
    return [([*range(starts[0]), *range(start, stop)], facts[start]) for start, stop in pairwise(starts)]


def _of_site(sheet: Sheet, columns: list[int], facts: dict[str, str]) -> Sheet:
    if not facts:
        return sheet
    added = np.broadcast_to(np.array(list(facts.values()), object), (len(sheet), len(facts)))
    headings = [*(sheet.headings[column] for column in columns), *facts]
    return replace(sheet, headings=headings, cells=np.hstack([sheet.cells[:, columns], added]))
