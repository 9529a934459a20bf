"""How many workers to use, and overlapping reading with computing."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import nullcontext
from typing import TypeVar, cast

from mloz.errors import MlozError

Item = TypeVar("Item")


def available_cores() -> int:
    """Return the number of cores: those that the batch system has granted, where the platform says."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def worker_count(asked: int | None, most_by_default: int | None = None) -> int:
    """Return what `--workers` comes to. The default is the cores."""
    if asked is None:
        cores = available_cores()
        return min(cores, most_by_default or cores)
    if asked < 1:
        raise MlozError(f"--workers must be at least 1, not {asked}")
    return asked


def read_ahead(items: Iterator[Item], pool: ThreadPoolExecutor | None = None) -> Iterator[Item]:
    """Produce the next item in another thread while the caller works on this one.

    A caller that has a `pool` on all its cores lends that, since one thread more would hold the others up.
    """
    with nullcontext(pool) if pool else ThreadPoolExecutor(1) as threads:
        coming = threads.submit(next, items, None)
        try:
            while coming.result() is not None:
                # Held in a list and popped, so that this generator keeps no reference to a large item.
                ready = [coming.result()]
                coming = threads.submit(next, items, None)
                yield cast(Item, ready.pop())
        finally:
            wait([coming])  # so that a caller that stops early leaves nothing running
