"""Dated global series, such as CO2 or chlorine, from a table. docs/forcings.md describes its forms."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from mloz.arrays import Floats, Ints
from mloz.errors import MlozError
from mloz.io.output import PathLike

ForcingInput: TypeAlias = PathLike | pd.DataFrame

_DATE_HEADINGS = ("date", "time", "year", "month")
# Year first, so never ambiguous. No calendar checks the day, since a model's may have 30 February.
_DATE = r"^(?P<year>\d{1,4})(?:\.0*|(?P<fraction>\.\d+)|[-/.](?P<month>\d\d?)(?:[-/.](?P<day>\d\d?)(?:[T ].*)?)?)?$"
_NO_DATA_CODES = (-99.9, -99.99, -999, -999.9, -999.99, -9999, -9999.9, -99999)


@dataclass(frozen=True, eq=False)
class ForcingTable:
    label: str
    """For messages."""
    names: tuple[str, ...]
    start: int
    """`12 * year + month - 1` of the first month."""
    values: Floats  # (month, series), for consecutive months

    def series(self, names: tuple[str, ...], owner: str) -> Floats:
        """(month, series) in the order of `names`, which must be all of the table's, in any case."""
        own, wanted = ([name.casefold() for name in each] for each in (self.names, names))
        if sorted(own) != sorted(wanted):
            raise MlozError(f"{self.label} has the series {list(self.names)}, but {owner} has {list(names)}")
        return self.values[:, [own.index(name) for name in wanted]]


def table_paths(*tables: ForcingInput | None) -> list[Path]:
    """Those of the tables that are files."""
    return [Path(table) for table in tables if table is not None and not isinstance(table, pd.DataFrame)]


def read_forcing_table(table: ForcingInput) -> ForcingTable:
    """One column of dates and one for each series. Days are averaged to months, and years interpolated."""
    label = "the forcing table" if isinstance(table, pd.DataFrame) else str(table)
    cells = _cells(table, label)
    dates = _take_dates(cells, label)
    remarks = [name for name in cells if not (_is_blank(cells[name]).all() or cells[name].str.contains(r"\d").any())]
    cells = cells.drop(columns=remarks)
    if cells.empty:
        raise MlozError(f"{label} needs a row of headings, a column of dates, and a column for each series")
    if (repeated := dates.duplicated()).any():
        raise MlozError(f"{label} has the date {dates[repeated].iloc[0]} twice")
    months = _months(dates, label)
    numbers = pd.DataFrame({name: _numbers(cells[name], dates, label) for name in cells}).set_index(months)
    # Series may begin and end at different dates; the table covers what they share.
    monthly = numbers.groupby(level=0).mean().dropna()
    if monthly.empty:
        raise MlozError(f"{label} has no date at which every series has a value")
    months = monthly.index.to_numpy()
    yearly = not (np.diff(months) % 12).any() and (len(months) > 1 or dates.str.isdecimal().all())
    return ForcingTable(label, tuple(monthly), *_every_month(months, monthly.to_numpy(), yearly, label))


def _cells(table: ForcingInput, label: str) -> pd.DataFrame:
    """As text, without empty rows and columns, under their headings."""
    if isinstance(table, pd.DataFrame):
        dated = any(str(name).casefold() in _DATE_HEADINGS for name in table.columns)
        plain_index = isinstance(table.index, pd.RangeIndex) and table.index.start == 0
        frame = (
            table if dated or (plain_index and table.index.name is None) else table.rename_axis("date").reset_index()
        )
        rows = pd.DataFrame([frame.columns, *frame.astype(object).fillna("").to_numpy()]).map(str)
    else:
        try:
            lines = Path(table).read_text("utf-8-sig").splitlines()
            lines = [line.strip(" ") for line in lines if line.strip() and not line.startswith("#")]
            separator = next((mark for mark in ";\t|," if 2 * sum(mark in line for line in lines) > len(lines)), " ")
            # pandas' own parser would take the table's width from a title above it.
            split = csv.reader(lines, delimiter=separator, skipinitialspace=True)
            rows = pd.DataFrame([dict(enumerate(row)) for row in split]).fillna("")
            if separator == ";":  # as spreadsheets write it where the decimal mark is a comma
                rows = rows.replace(r"^([-+]?\d+),(\d+([eE][-+]?\d+)?)$", r"\1.\2", regex=True)
        except UnicodeError as error:
            raise MlozError(f"{label} is not UTF-8 text; save it as CSV in UTF-8") from error
        except (OSError, csv.Error) as error:
            raise MlozError(f"cannot read {label} as a table: {getattr(error, 'strerror', error)}") from error
    rows = rows.map(str.strip)
    # A title or a footnote fills one cell. So does a date without values, which is then simply not covered.
    # But pandas leaves the heading of its index empty.
    filled = rows != ""
    rows = rows[(filled.sum(axis=1) > 1) | filled.iloc[:, 1:].any(axis=1)]
    rows = rows.loc[:, (rows != "").any()]
    if len(rows) < 2:
        raise MlozError(f"{label} needs a row of headings, a column of dates, and a column for each series")
    cells = rows[1:].set_axis(rows.iloc[0], axis=1)
    if list(cells.columns).count("") > 1:
        raise MlozError(f"{label} has columns without a heading; it takes one row of headings, each filled in")
    if (repeated := cells.columns.str.casefold().duplicated()).any():
        raise MlozError(f"{label} has two columns headed {cells.columns[repeated][0]!r}")
    return cells


def _take_dates(cells: pd.DataFrame, label: str) -> "pd.Series[str]":
    """Remove the columns that date the rows, and return the dates as text."""
    headed = {name.casefold(): name for name in cells if name.casefold() in (*_DATE_HEADINGS, "day")}
    taken = {kind: cells.pop(name) for kind, name in headed.items()}
    if not taken:
        first = cells.columns[0]
        if re.match(_DATE, first):
            raise MlozError(f"{label} has no row of headings; add one, such as date,co2")
        taken["date"] = cells.pop(first)
    if "" in cells and cells.columns[0] == "":  # the row numbers that pandas and R write
        cells.pop("")
    if "" in cells:
        raise MlozError(f"{label} has values in a column without a heading; is a comma a decimal mark?")
    if whole := taken.keys() & {"date", "time"}:
        return taken[min(whole)]
    year, *others = (taken[kind].str.removesuffix(".0") for kind in ("year", "month", "day") if kind in taken)
    return year.str.cat(others, sep="-") if others else year


def _months(dates: "pd.Series[str]", label: str) -> Ints:
    """`12 * year + month - 1`. A decimal year belongs to the month that it falls in."""
    parts = dates.str.extract(_DATE).astype(float)
    # 1984.083 is meant as the start of February.
    month = parts["month"].fillna(np.floor(12 * parts["fraction"].fillna(0) + 0.07) + 1)
    bad = parts["year"].isna() | (parts["month"] < 1) | (parts["month"] > 12) | (parts["day"] > 31)
    bad |= parts["day"].notna() & ~dates.str.match(r"\d{4}")  # 01/02/03
    if bad.any():
        raise MlozError(
            f"{label}: cannot read the date {dates[bad].iloc[0]!r}; write it as 1984-03-15, 1984-03 or 1984"
        )
    return np.asarray(12 * parts["year"] + month - 1, np.int64)


def _is_blank(texts: "pd.Series[str]") -> "pd.Series[bool]":
    return texts.str.casefold().isin(["", "nan", "na", "n/a"])


def _numbers(texts: "pd.Series[str]", dates: "pd.Series[str]", label: str) -> "pd.Series[float]":
    numbers = pd.to_numeric(texts.str.replace("\N{MINUS SIGN}", "-"), errors="coerce").astype(float)
    missing = _is_blank(texts) | numbers.isin(_NO_DATA_CODES)
    if (bad := ~missing & ~np.isfinite(numbers)).any():
        raise MlozError(
            f"{label}: {texts.name!r} is {texts[bad].iloc[0]!r} at {dates[bad].iloc[0]}; "
            "write plain numbers with a decimal point, such as 1363.4"
        )
    if missing.all():
        raise MlozError(f"{label} has no values for {texts.name!r}")
    return numbers.mask(missing)


def _every_month(months: Ints, values: Floats, yearly: bool, label: str) -> tuple[int, Floats]:
    """The first month, and the values from then on. A year's value holds at its middle."""
    steps = np.diff(months)
    if (holes := steps > (min(steps, default=12) if yearly else 1)).any():
        before, after = (f"{month // 12:04d}-{month % 12 + 1:02d}" for month in months[holes.argmax() :][:2])
        raise MlozError(f"{label} lacks values between {before} and {after}; give every month, or evenly spaced years")
    if not yearly:
        return int(months[0]), values
    januaries = months // 12 * 12
    wanted = np.arange(januaries[0], januaries[-1] + 12)
    return int(wanted[0]), np.column_stack([np.interp(wanted, januaries + 5.5, series) for series in values.T])
