"""The `--memory` budget."""

import ctypes
import re
import sys

from mloz.errors import MlozError

DEFAULT_MEMORY = "4GB"
PROCESS_BYTES = 250_000_000
"""Python, its libraries, the reader's scratch space and the gaps in the heap, in each process."""


def parse_memory(size: str | int) -> int:
    """Bytes in `4GB`, `500 MiB` or a plain number of bytes."""
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i?))?b?", str(size).strip().lower())
    if not match:
        raise MlozError(f"cannot read the memory size {size!r}; write it as 4GB or 500MB")
    return int(float(match[1]) * (1024 if match[3] else 1000) ** " kmgt".index(match[2] or " "))


def columns_that_fit(memory: int, column_bytes: int, fixed_bytes: int = 0) -> int:
    """How many columns one process can hold within `memory`."""
    columns = (memory - PROCESS_BYTES - fixed_bytes) // column_bytes
    if columns < 1:
        least = -(-(PROCESS_BYTES + fixed_bytes + column_bytes) // 10_000_000) * 10
        raise MlozError(f"--memory {memory / 1e6:.4g}MB is too little: these files need at least {least}MB")
    return columns


def reuse_freed_blocks() -> None:
    """Before opening many files: netCDF-C takes and frees 8 MB for each, and fresh pages make that five times slower.

    glibc reuses such blocks once it has seen a larger one freed. This one is never touched, so it costs nothing.
    """
    bytes(16 << 20)


def return_freed_memory() -> None:
    """Between tiles: glibc would keep it in pools where the next tile may not find it, and so exceed the budget."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
