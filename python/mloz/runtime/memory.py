"""The `--memory` budget."""

import math
import re

from mloz.errors import MlozError

DEFAULT_MEMORY = "4GB"
PROCESS_BYTES = 250_000_000
"""Python, its libraries, the reader's scratch space and the gaps in the heap, in each process."""


def parse_memory(size: str | int) -> int:
    """Return the bytes in `4GB`, `500 MiB` or a plain number of bytes."""
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i?))?b?", str(size).strip().lower())
    if not match:
        raise MlozError(f"cannot read the memory size {size!r}; write it as 4GB or 500MB")
    number, prefix, is_binary = match.groups()
    power = "kmgt".index(prefix) + 1 if prefix else 0
    return int(float(number) * (1024 if is_binary else 1000) ** power)


def columns_that_fit(memory: int, column_bytes: int, fixed_bytes: int = 0) -> int:
    """Return how many columns one process can hold within `memory`."""
    columns = (memory - PROCESS_BYTES - fixed_bytes) // column_bytes
    if columns < 1:
        needed = PROCESS_BYTES + fixed_bytes + column_bytes
        needed_megabytes = 10 * math.ceil(needed / 1e7)
        raise MlozError(f"--memory {memory / 1e6:.4g}MB is too little: these files need at least {needed_megabytes}MB")
    return columns
