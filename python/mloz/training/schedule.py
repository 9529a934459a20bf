"""Sharing the columns among threads, processes or a cluster, within the memory budget."""

from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, as_completed
from contextlib import ExitStack
from dataclasses import dataclass

from mloz.arrays import Ints
from mloz.errors import MlozError
from mloz.io.reading.tiles import chunk_groups, cut_tiles
from mloz.runtime.memory import PROCESS_BYTES, columns_that_fit
from mloz.runtime.processes import process_pool
from mloz.runtime.progress import Progress
from mloz.training.assemble import stack_values
from mloz.training.batches import BATCH_COLUMNS
from mloz.training.job import Job
from mloz.training.runs import BLOCK_STEPS
from mloz.training.tile import Resources, block_bytes, column_bytes, train_tile
from mloz.training.workspace import TrainedTile, Workspace

THREADS_PER_READER = 4
"""One process reads for at most this many threads before reading holds them up."""
# A narrow tile draws most of each file through HDF5's and the disk's read-ahead, so few tiles are best.
_PREFERRED_COLUMNS = 32768
_SOLVING_BYTES = 180  # in each thread, for each value in a stack of matrices
_THREAD_BYTES = 12_000_000  # for each further thread: the allocator gives it a pool of its own, with its own gaps
_POOL_COLUMNS = 2048  # processes report progress only by the tile, and share what the disk reads ahead


@dataclass(frozen=True)
class Schedule:
    tiles: list[Ints]
    processes: int
    resources: Resources


def plan(job: Job, columns: Ints, workers: int, memory: int, remote: bool) -> Schedule:
    """On a `remote` executor each of the `workers` has one thread and the whole of `memory`."""
    if remote:
        processes, threads = workers, 1
    else:
        # Processes that shared a compressed chunk would each decompress it; threads share the work instead.
        chunks = len(chunk_groups(job.fields, columns) or columns)
        processes = max(1, min(-(-workers // THREADS_PER_READER), chunks, memory // (3 * PROCESS_BYTES)))
        threads = max(1, min(workers // processes, (memory // processes - PROCESS_BYTES) // (4 * _THREAD_BYTES)))
    positions = sum(field.levels.positions.nbytes for field in job.fields)
    value_bytes = 8 if job.settings.single_precision else 16  # with a temporary copy
    batch = value_bytes * BATCH_COLUMNS * (BLOCK_STEPS + job.input_count) * (job.input_count + job.summed_count)
    batch = max(batch, _SOLVING_BYTES * stack_values(threads))
    fixed = 2 * positions + threads * batch + (threads - 1) * _THREAD_BYTES + BATCH_COLUMNS * block_bytes(job, threads)
    share = memory if remote or processes == 1 else (memory - PROCESS_BYTES - positions) // processes
    per_column = column_bytes(job, threads)
    most = columns_that_fit(share, per_column, fixed)
    even = -(-len(columns) // processes)
    preferred = min(even, _POOL_COLUMNS if processes > 1 else _PREFERRED_COLUMNS)
    tiles = cut_tiles(job.fields, columns, preferred, min(most, even) if remote else most)
    return Schedule(tiles, min(processes, len(tiles)), Resources(threads, most * per_column))


def run_tiles(
    job: Job, schedule: Schedule, executor: Executor | None, workspace: Workspace | None, progress: Progress
) -> Iterator[TrainedTile]:
    """As they finish."""
    total, done = sum(map(len, schedule.tiles)), 0
    if executor is None and schedule.processes == 1:
        for tile in schedule.tiles:

            def report(share: float, done: int = done, count: int = len(tile)) -> None:
                progress((done + share * count) / total)

            yield train_tile(job.at_columns(tile), tile, schedule.resources, workspace, report)
            done += len(tile)
        return
    with ExitStack() as stack:
        if executor is None:
            executor = stack.enter_context(process_pool(schedule.processes))
        pending = {
            executor.submit(train_tile, job.at_columns(tile), tile, schedule.resources, workspace): tile
            for tile in schedule.tiles
        }
        try:
            for future in as_completed(pending):
                tile = pending.pop(future)
                yield future.result()
                done += len(tile)
                progress(done / total)
        except BrokenExecutor as error:
            raise MlozError(
                "a worker died, perhaps for lack of memory; give the same command again to resume"
            ) from error
        finally:
            for future in pending:
                future.cancel()
