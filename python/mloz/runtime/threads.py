"""Overlapping reading with computing."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")


def available_cores() -> int:
    """Those that the batch system has granted, where the platform says."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def read_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """Produce the next item in another thread while the caller works on this one."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while ready := [item for item in [coming.result()] if item is not None]:
            coming = thread.submit(next, items, None)
            yield ready.pop()
