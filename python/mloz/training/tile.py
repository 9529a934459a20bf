"""Training one tile of columns: the task that a worker runs."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import cycle

import numpy as np
from threadpoolctl import threadpool_limits

from mloz.arrays import Floats, Ints
from mloz.io.reading import Reader
from mloz.runtime.memory import return_freed_memory
from mloz.runtime.progress import Progress, silent
from mloz.runtime.threads import read_ahead
from mloz.statistics.monthly import MonthlyMeans
from mloz.storage import ColumnSet
from mloz.training.assemble import climatology_only, fit_column
from mloz.training.batches import BATCH_COLUMNS, batch_count, empty_block, fill_block
from mloz.training.job import Job
from mloz.training.runs import BLOCK_STEPS, Block
from mloz.training.sums import Sums
from mloz.training.workspace import Workspace

_SUMMING_SHARE = 0.8  # of a tile's time, for the progress bar


@dataclass(frozen=True)
class Resources:
    threads: int
    data_bytes: int
    """What the tile may hold at once."""


def block_bytes(job: Job, threads: int) -> int:
    """For one column. With threads, one block is read while the other is summed."""
    return 4 * BLOCK_STEPS * (job.predictor_count + len(job.main.ozone.levels)) * min(threads, 2)


def column_bytes(job: Job, threads: int) -> int:
    """Memory for one column without level-dependent gaps: its sums, its data and its result."""
    held = max(sum(len(field.levels) * field.held_steps for field in (run.temperature, run.ozone)) for run in job.runs)
    result = 4 * (job.predictor_count + 24) * (job.target_count + 8) + 12 * 40 * len(job.main.ozone.levels)
    return Sums.column_bytes(job) + block_bytes(job, threads) + 4 * held + result


def train_tile(
    job: Job, columns: Ints, resources: Resources, workspace: Workspace | None, progress: Progress = silent
) -> ColumnSet:
    """`job` holds only the tile's columns; `columns` are their places in the whole grid."""
    # One BLAS thread, since its results depend on how it splits the work.
    with threadpool_limits(1), ThreadPoolExecutor(resources.threads) as pool:
        each = pool.map if resources.threads > 1 else map
        parts, start, size = [], 0, len(job)
        while start < len(job):
            chosen = np.arange(start, min(start + size, len(job)))

            def report(share: float, start: int = start, count: int = len(chosen)) -> None:
                progress((start + share * count) / len(job))

            outcome = _train(job.at_columns(chosen), columns[chosen], resources, workspace, each, report)
            return_freed_memory()
            if isinstance(outcome, int):
                size = outcome
            else:
                parts.append(outcome)
                start += len(chosen)
    return ColumnSet.join(parts)


def _train(
    job: Job,
    columns: Ints,
    resources: Resources,
    workspace: Workspace | None,
    each: Callable[[Callable[[int], None], Iterable[int]], Iterator[None]],
    progress: Progress,
) -> ColumnSet | int:
    """The trained columns; or, if gaps that differ by level outgrow the memory, a number that should fit."""
    plain_bytes = len(job) * column_bytes(job, resources.threads)
    sums = Sums(job, spare_bytes=resources.data_bytes - plain_bytes)
    monthly = MonthlyMeans(len(job.main.ozone.levels), BATCH_COLUMNS * batch_count(len(job)))
    blocks, done = job.blocks(), 0
    if workspace and (saved := workspace.load_sums(columns)):
        sums.restore(saved)
        monthly.total, monthly.count, done = saved["month_total"], saved["month_count"], int(saved["done"])
    last_saved = time.monotonic()

    def add(run: int, block: Block, temperature: Floats, ozone: Floats, batch: int) -> None:
        first = batch * BATCH_COLUMNS
        if run == job.climatology_run:
            monthly.add(
                job.main.ozone.times.months[block.ozone_rows], ozone[:, batch], slice(first, first + BATCH_COLUMNS)
            )
        if len(temperature):
            sums.add(block, temperature[:, batch], ozone[block.paired, batch, job.targets], first)

    data = _read_blocks(job, blocks[done:], buffers=min(resources.threads, 2))
    for item in read_ahead(data) if resources.threads > 1 else data:
        list(each(partial(add, *item), range(batch_count(len(job)))))
        if sums.outgrown:
            gappy_column = plain_bytes // len(job) + 2 * sums.group_bytes() // len(sums.groups)
            return max(1, min(len(job) // 2, resources.data_bytes // gappy_column))
        done += 1
        progress(_SUMMING_SHARE * done / len(blocks))
        if workspace and workspace.is_due(time.monotonic() - last_saved, plain_bytes + sums.group_bytes()):
            state: dict[str, np.ndarray] = {
                "month_total": monthly.total,
                "month_count": monthly.count,
                "done": np.array(done),
            }
            workspace.save_sums(columns, sums.to_arrays() | state)
            last_saved = time.monotonic()

    result = climatology_only(job, monthly)
    for column, _ in enumerate(each(partial(fit_column, job, sums, result), range(len(job)))):
        progress(_SUMMING_SHARE + (1 - _SUMMING_SHARE) * (column + 1) / len(job))
    return result


def _read_blocks(
    job: Job, blocks: list[tuple[int, Block]], buffers: int
) -> Iterator[tuple[int, Block, Floats, Floats]]:
    """A block's arrays are overwritten `buffers` blocks later."""
    storage = cycle([(empty_block(job.main.temperature), empty_block(job.main.ozone)) for _ in range(buffers)])
    for number, run in enumerate(job.runs):
        with Reader(run.temperature) as temperature, Reader(run.ozone) as ozone:
            for block in (block for owner, block in blocks if owner == number):
                x, y = next(storage)
                yield (
                    number,
                    block,
                    fill_block(x, temperature, block.temperature_rows),
                    fill_block(y, ozone, block.ozone_rows),
                )
