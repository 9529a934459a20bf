"""Refusing files that are not whole NetCDF files: those in other formats, and those that were cut short."""

import math
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import netCDF4

from mloz.errors import MlozError

FOREIGN_SUFFIXES = {".grib", ".grib1", ".grib2", ".grb", ".grb2", ".pp"}
_TYPE_BYTES = dict(enumerate((1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8), start=1))  # by the number of a classic type
# A PP file starts with the length of its first Fortran record, and a fieldsfile with its format's version.
_PP_STARTS = (b"\0\0\1\0", b"\0\0\2\0", b"\0\1\0\0", b"\0\2\0\0")  # 256 or 512, in either byte order
_FIELDSFILE_STARTS = tuple(version.to_bytes(8, "big", signed=True) for version in (15, 20, -32768))


def refuse_foreign(path: Path) -> None:
    """Refuse a GRIB or UM file, with the command that converts it."""
    with path.open("rb") as file:
        start = file.read(1024)
    paths = shlex.join([str(path), f"{path}.nc"])
    if b"GRIB" in start:
        raise MlozError(f"{path} is a GRIB file; convert it with: cdo -f nc4 --eccodes -setgridtype,regular {paths}")
    if start.startswith(_PP_STARTS + _FIELDSFILE_STARTS):
        command = "python -c 'import iris, sys; iris.save(iris.load(sys.argv[1]), sys.argv[2])'"
        raise MlozError(f"{path} is a UM PP file or fieldsfile; convert it with: {command} {paths}")


def refuse_truncated(path: Path, dataset: netCDF4.Dataset) -> None:
    """Refuse a NetCDF3 file that ends before its data does. netCDF-C would silently read zeros there."""
    with path.open("rb") as file:
        starts = _classic_starts(file)
    variables = list(dataset.variables.values())
    # The variables along the unlimited dimension are interleaved, one record of each at a time.
    record_parts = [_bytes_in(each, each.shape[1:]) for each in variables if _has_records(each)]
    record_bytes = sum(record_parts) if len(record_parts) == 1 else sum(map(_padded, record_parts))

    needed = 0
    for variable, start in zip(variables, starts, strict=True):
        if variable.size == 0:
            continue
        if _has_records(variable):
            end = start + (len(variable) - 1) * record_bytes + _bytes_in(variable, variable.shape[1:])
        else:
            end = start + _bytes_in(variable, variable.shape)
        needed = max(needed, end)
    if path.stat().st_size < needed:
        raise MlozError(f"{path} is truncated: it has {path.stat().st_size:,} of {needed:,} bytes")


def _has_records(variable: "netCDF4.Variable[Any]") -> bool:
    return bool(variable.ndim) and variable.get_dims()[0].isunlimited()


def _bytes_in(variable: "netCDF4.Variable[Any]", shape: tuple[int, ...]) -> int:
    return int(math.prod(shape) * variable.dtype.itemsize)


def _padded(size: int) -> int:
    """Return a size rounded up to the four bytes to which the format aligns everything."""
    return math.ceil(size / 4) * 4


def _classic_starts(file: BinaryIO) -> list[int]:
    """Return where each variable's data begins. The header says so, but netCDF-C does not pass it on."""
    version = file.read(4)[3]
    count_bytes = 8 if version == 5 else 4
    offset_bytes = 4 if version == 1 else 8

    def number(size: int = count_bytes) -> int:
        return int.from_bytes(file.read(size), "big")

    def skip_array(item_bytes: int = 1) -> None:
        file.seek(_padded(number() * item_bytes), 1)

    def named_entries() -> Iterator[None]:
        number(4)  # the kind of list
        for _ in range(number()):
            skip_array()
            yield

    def skip_attributes() -> None:
        for _ in named_entries():
            skip_array(_TYPE_BYTES.get(number(4), 1))

    number()  # of records
    for _ in named_entries():
        number()  # a dimension's length
    skip_attributes()
    starts = []
    for _ in named_entries():
        skip_array(count_bytes)  # its dimensions
        skip_attributes()
        number(4 + count_bytes)  # its type and size
        starts.append(number(offset_bytes))
    return starts
