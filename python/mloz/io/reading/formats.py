"""Files that are not whole NetCDF files."""

import math
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import netCDF4

from mloz.errors import MlozError

FOREIGN_SUFFIXES = {".grib", ".grib1", ".grib2", ".grb", ".grb2", ".pp"}
_TYPE_BYTES = dict(enumerate((1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8), start=1))  # by the number of a classic type
# A PP file starts with the length of its first Fortran record, and a fieldsfile with its format's version.
_UM_STARTS = tuple(
    [length.to_bytes(4, "big") for length in (256, 512)]
    + [length.to_bytes(4, "little") for length in (256, 512)]
    + [version.to_bytes(8, "big", signed=True) for version in (15, 20, -32768)]
)


def refuse_foreign(path: Path) -> None:
    """Say how to convert a GRIB or UM file."""
    with path.open("rb") as file:
        start = file.read(1024)
    paths = shlex.join([str(path), f"{path}.nc"])
    if b"GRIB" in start:
        raise MlozError(f"{path} is a GRIB file; convert it with: cdo -f nc4 --eccodes -setgridtype,regular {paths}")
    if start.startswith(_UM_STARTS):
        command = "python -c 'import iris, sys; iris.save(iris.load(sys.argv[1]), sys.argv[2])'"
        raise MlozError(f"{path} is a UM PP file or fieldsfile; convert it with: {command} {paths}")


def refuse_truncated(path: Path, dataset: netCDF4.Dataset) -> None:
    """netCDF-C silently reads zeros past the end of a classic file."""
    with path.open("rb") as file:
        starts = _classic_starts(file)
    # For each variable: whether it runs along the records, and its bytes in one record, or else in all.
    in_records = [bool(v.ndim) and v.get_dims()[0].isunlimited() for v in dataset.variables.values()]
    variables = list(zip(dataset.variables.values(), in_records, starts, strict=True))
    sizes = [math.prod(v.shape[is_record:]) * v.dtype.itemsize for v, is_record, _ in variables]
    parts = [size for size, is_record in zip(sizes, in_records, strict=True) if is_record]
    record_bytes = sum(parts) if len(parts) == 1 else sum(map(_padded, parts))
    ends = [
        start + size + ((len(v) - 1) * record_bytes if is_record else 0)
        for (v, is_record, start), size in zip(variables, sizes, strict=True)
        if v.size
    ]
    if path.stat().st_size < max(ends, default=0):
        raise MlozError(f"{path} is truncated: it has {path.stat().st_size:,} of {max(ends):,} bytes")


def _padded(size: int) -> int:
    return -(-size // 4) * 4


def _classic_starts(file: BinaryIO) -> list[int]:
    """Where each variable's data begins. The header says so, but netCDF-C does not pass it on."""
    version = file.read(4)[3]
    count_bytes, offset_bytes = (8 if version == 5 else 4), (4 if version == 1 else 8)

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
