"""The `--memory` budget."""

import ctypes
import re
import sys

from mloz.errors import MlozError

DEFAULT_MEMORY = "4GB"
PROCESS_BYTES = 220_000_000
"""Python, its libraries and the reader's scratch space, in each process."""
# One pool for all threads, with the reader's slabs in it and anything larger mapped apart.
_MALLOPT = {"M_ARENA_MAX": (-8, 1), "M_MMAP_THRESHOLD": (-3, 5 << 20), "M_TRIM_THRESHOLD": (-1, 16 << 20)}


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


def _call_glibc(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)


def return_freed_memory() -> None:
    """Between tiles: glibc would keep it in pools where the next tile may not find it."""
    _call_glibc("malloc_trim", 0)


def keep_heap_compact() -> None:
    """For a process of mloz's own. Left alone, glibc's heap can hold 60 MB more than is in use."""
    for parameter, value in _MALLOPT.values():
        _call_glibc("mallopt", parameter, value)
