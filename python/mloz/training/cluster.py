"""Training under `mpiexec`."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import cast

from mloz.runtime.extras import needing


@contextmanager
def mpi_workers() -> Iterator[tuple[Executor, int] | None]:
    """On rank 0, an executor over the other ranks and their number. The others serve it, then get None."""
    with needing("mpi"):
        from mpi4py import MPI
        from mpi4py.futures import MPICommExecutor
    with MPICommExecutor(MPI.COMM_WORLD) as executor:
        yield None if executor is None else (cast(Executor, executor), max(1, MPI.COMM_WORLD.size - 1))
