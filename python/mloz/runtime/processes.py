"""Sharing work that holds the GIL, or is not thread-safe, among processes."""

from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from typing import Any

from mloz.errors import MlozError


def process_pool(processes: int) -> ProcessPoolExecutor:
    """Return a pool of fresh processes. A forked child would inherit HDF5's open files and the BLAS threads' locks."""
    return ProcessPoolExecutor(processes, get_context("spawn"))


@contextmanager
def process_map(processes: int) -> Iterator[Callable[..., Iterator[Any]]]:
    """Give a `map` that shares its work among processes. For one process or none, it works in this one."""
    if processes <= 1:
        yield map
        return
    pool = process_pool(processes)
    try:
        yield pool.map
    except BrokenExecutor as error:
        raise MlozError("a worker died, perhaps for lack of memory; give fewer --workers") from error
    finally:
        pool.shutdown(cancel_futures=True)
