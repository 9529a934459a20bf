"""The NASA Ames 1001 files of EBAS, which hold the records of EMEP and GAW stations.

The header's lines are known by their place. It says how long it is, describes each variable, and ends with
`Key: value` comments and a line of short names. Each row starts with the days since a reference date.
"""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice
from typing import NamedTuple

from mloz.errors import MlozError
from mloz.io.tables.chunk import Dialect, TableChunk, TableOptions
from mloz.io.tables.text import NumberedRow, in_chunks

_FIRST_LINE = re.compile(r"\s*\d{1,4}[\s,]+1001\s*")
# Indices of the header's lines.
_REFERENCE_DATE = 6
_TIME_UNITS = 8
_SCALES = 10
_MISSING_VALUES = 11
_FIRST_VARIABLE = 12

# The flags that EBAS classes as invalid, missing or hidden, in groups by their first digit.
_INVALID_FLAGS = {
    *(251, 256, 259, 260, 277, 278),
    *(389, 391, 393, 395),
    *(451, 452, 456, 459, 460, 471, 477, 478),
    *(530, 533, 534, 540, 541, 549, 565, 566, 567, 568, 578, 591, 593, 599),
    *(620, 635, 641, 646, 658, 659, 663, 664, 666, 669, 670, 677, 681, 682, 683, 684, 685, 686, 687, 699),
    *(701, 750, 783, 784, 799),
    *(890, 899),
    *(900, 980, 990, 999),
}
_CHECKED_AND_VALID = 100  # overrides any other flag


class _Variable(NamedTuple):
    heading: str
    field: int
    """Its index in a row."""
    scale: float
    missing_value: float
    flag_field: int | None


def is_nasa_ames(first_line: str) -> bool:
    """Return whether a file's first line announces the format."""
    return _FIRST_LINE.fullmatch(first_line) is not None


def read_ebas(lines: Iterator[str], label: str, options: TableOptions) -> Iterator[TableChunk]:
    """Yield the file as a table with each reading's start in UTC, and a column for each variable.

    A value that is missing or flagged as invalid is empty. The header's comments become the table's titles.
    """
    first_line = next(lines)
    n_lines = int(re.findall(r"\d+", first_line)[0])
    header = [first_line, *islice(lines, n_lines - 1)]
    try:
        if not header[_TIME_UNITS].strip().lower().startswith("days") or "EBAS" not in "".join(header):
            raise ValueError("it lacks EBAS's data definition, or does not count days")
        year, month, day = map(int, header[_REFERENCE_DATE].split()[:3])
        origin = datetime(year, month, day)
        variables = _variables(header)
    except (ValueError, IndexError, OverflowError) as error:
        raise MlozError(f"cannot read the header of {label} as that of an EBAS NASA Ames file: {error}") from error

    headings = ["datetime (UTC)", *(variable.heading for variable in variables)]
    titles = [[line.strip()] for line in header if line.startswith("Station")]
    rows = _rows(lines, len(header), len(header[-1].split()), origin, variables, label)
    yield from in_chunks(rows, headings, titles, label, options, Dialect(decimal_mark="."))


def _variables(header: list[str]) -> list[_Variable]:
    """Return the measured variables. Each takes its flags from the next `numflag` to its right."""
    # The first field, the start time, has a short name but no entry in the other lists.
    names = header[-1].split()[1:]
    scales = header[_SCALES].split()
    missing_values = header[_MISSING_VALUES].split()
    descriptions = header[_FIRST_VARIABLE : _FIRST_VARIABLE + len(scales)]
    entries = list(enumerate(zip(names, descriptions, scales, missing_values, strict=True), start=1))

    variables: list[_Variable] = []
    flag_field = None
    for field, (name, description, scale, missing_value) in reversed(entries):
        if description.startswith("numflag"):
            flag_field = field
        elif not description.startswith("end_time"):
            heading = _heading(name, description)
            variables.insert(0, _Variable(heading, field, float(scale), float(missing_value), flag_field))
    return variables


def _heading(name: str, description: str) -> str:
    """Return `O3 (nmol/mol)`, or `O3 stddev (nmol/mol)` for `ozone, nmol/mol, Statistics=stddev`."""
    units = description.split(",")[1].strip()
    statistic = re.search(r"Statistics=\s*([^,]*[^,\s])", description)
    if statistic and statistic[1] != "arithmetic mean":
        name += f" {statistic[1]}"
    return f"{name} ({units})"


def _rows(
    lines: Iterator[str], lines_before: int, n_fields: int, origin: datetime, variables: list[_Variable], label: str
) -> Iterator[NumberedRow]:
    for line, text in enumerate(lines, start=lines_before + 1):
        fields = text.split()
        if not fields:
            continue
        if len(fields) != n_fields:
            raise MlozError(f"{label}, line {line}: {len(fields)} fields, but the header has {n_fields}")
        try:
            # Six decimals of a day miss the full hour by a little.
            start = origin + timedelta(minutes=round(float(fields[0]) * 24 * 60))
            values = [_value(fields, variable) for variable in variables]
        except (ValueError, OverflowError) as error:
            raise MlozError(f"{label}, line {line}: {error}") from error
        yield line, [start.isoformat(), *values]


def _value(fields: list[str], variable: _Variable) -> str:
    value = float(fields[variable.field])
    if value == variable.missing_value:
        return ""
    if variable.flag_field is not None and _is_invalid(fields[variable.flag_field]):
        return ""
    return str(value * variable.scale)


def _is_invalid(numflag: str) -> bool:
    """Return whether the flags reject a value. `0.456100` holds the two flags 456 and 100."""
    digits = numflag.partition(".")[2]
    flags = {int(digits[start : start + 3].ljust(3, "0")) for start in range(0, len(digits), 3)}
    return bool(flags & _INVALID_FLAGS) and _CHECKED_AND_VALID not in flags
