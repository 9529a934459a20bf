"""Training one tile of columns: the task that a worker runs."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from mloz.arrays import Floats, Ints
from mloz.io.reading import Reader
from mloz.runtime.memory import return_freed_memory
from mloz.runtime.progress import Progress, silent
from mloz.runtime.threads import read_ahead
from mloz.stability.feedback import limit_feedback
from mloz.statistics.monthly import MonthlyMeans
from mloz.storage import ColumnSet
from mloz.training.assemble import climatology_only, fit_columns, stack_values
from mloz.training.batches import BATCH_COLUMNS, BlockReader, batch_count
from mloz.training.bounds import ozone_bounds
from mloz.training.climates import YearlyMeans
from mloz.training.forced_climatology import departures_where_observed, remove_forced_part
from mloz.training.job import Job
from mloz.training.runs import BLOCK_STEPS, Block
from mloz.training.sums import Sums
from mloz.training.workspace import TrainedTile, Workspace

_SUMMING_SHARE = 0.8  # of a tile's time, for the progress bar


@dataclass(frozen=True)
class Resources:
    threads: int
    data_bytes: int
    """What the tile may hold at once."""


def block_bytes(job: Job, threads: int) -> int:
    """For one column. With threads, one block is read while another is summed."""
    return 4 * BLOCK_STEPS * (job.predictor_count + len(job.main.ozone.levels)) * (2 if threads > 1 else 1)


def column_bytes(job: Job, threads: int) -> int:
    """Memory for one column without level-dependent gaps: its sums, its data and its result."""
    held = max(sum(len(field.levels) * field.held_steps for field in (run.temperature, run.ozone)) for run in job.runs)
    result = 4 * (job.input_count + 24) * (job.summed_count + 16) + 12 * 40 * len(job.main.ozone.levels)
    yearly = 40 * job.year_count
    forced = job.forcing_count * (12 * 12 * len(job.main.ozone.levels) + 4 * 13 * job.predictor_count)
    return Sums.column_bytes(job) + block_bytes(job, threads) + 4 * held + result + yearly + forced


class _OutgrownError(Exception):
    """Gaps that differ by level have outgrown the memory."""

    def __init__(self, columns_that_fit: int) -> None:
        self.columns_that_fit = columns_that_fit


def train_tile(
    job: Job, places: Ints, resources: Resources, workspace: Workspace | None, progress: Progress = silent
) -> TrainedTile:
    """`job` holds only the tile's columns; `places` are theirs in the whole grid."""
    # One BLAS thread, since its results depend on how it splits the work.
    with (
        threadpool_limits(1),
        ThreadPoolExecutor(resources.threads) if resources.threads > 1 else nullcontext() as pool,
    ):
        parts, start, size = [], 0, len(job)
        while start < len(job):
            chosen = np.arange(start, min(start + size, len(job)))

            def report(share: float, start: int = start, count: int = len(chosen)) -> None:
                progress((start + share * count) / len(job))

            try:
                parts.append(_train(job.at_columns(chosen), places[chosen], resources, workspace, pool, report))
                start += len(chosen)
            except _OutgrownError as outgrown:
                size = outgrown.columns_that_fit
            return_freed_memory()
    months_seen = np.logical_or.reduce([part.months_seen for part in parts])
    return TrainedTile(places, ColumnSet.join([part.columns for part in parts]), months_seen)


def _train(
    job: Job,
    places: Ints,
    resources: Resources,
    workspace: Workspace | None,
    pool: ThreadPoolExecutor | None,
    progress: Progress,
) -> TrainedTile:
    each = pool.map if pool else map
    plain_bytes = len(job) * column_bytes(job, resources.threads)
    sums = Sums(job, spare_bytes=resources.data_bytes - plain_bytes)
    monthly = MonthlyMeans(batch_count(len(job)), len(job.main.ozone.levels), BATCH_COLUMNS)
    departures = MonthlyMeans(batch_count(len(job)), job.forcing_count, len(job.main.ozone.levels), BATCH_COLUMNS)
    yearly = YearlyMeans(job.main.temperature.levels, job.year_count)
    blocks, done = job.blocks(), 0
    if workspace and (saved := workspace.load_sums(places)):
        sums.restore(saved)
        monthly.total, monthly.count, done = saved["month_total"], saved["month_count"], int(saved["done"])
        yearly.total, yearly.count = saved["year_total"], saved["year_count"]
        departures.total = saved["departure_total"]
    last_saved = time.monotonic()

    def add(block: Block, temperature: Floats, ozone: Floats, batch: int) -> None:
        first = batch * BATCH_COLUMNS
        if block.run == job.climatology_run:
            months = job.main.ozone.times.months[block.ozone_rows] % 12
            # Neighbouring steps of one month are added at once, so bring each month's years together.
            rows = np.argsort(months, kind="stable") if job.main.times.step == "month" else slice(None)
            monthly.add(months[rows], ozone[batch, rows], batch)
            if job.forcing_count:
                observed = departures_where_observed(job.departures[block.ozone_rows][rows], ozone[batch, rows])
                departures.add(months[rows], observed, batch)
        sums.note_extremes(ozone[batch, :, job.targets], first)
        if len(block.temperature_rows):
            sums.add(block, temperature[batch], ozone[batch, block.paired, job.summed_levels], first)
            yearly.add(block.years, temperature[batch], first)

    for item in _read_blocks(job, blocks[done:], pool):
        list(each(partial(add, *item), range(batch_count(len(job)))))
        del item  # or the last block would be held while solving
        if sums.outgrown:
            gappy_column = plain_bytes // len(job) + 2 * sums.group_bytes() // len(sums.groups)
            raise _OutgrownError(max(1, min(len(job) // 2, resources.data_bytes // gappy_column)))
        done += 1
        progress(_SUMMING_SHARE * done / len(blocks))
        if workspace and workspace.is_due(time.monotonic() - last_saved, plain_bytes + sums.group_bytes()):
            state = sums.to_arrays()
            state.update(month_total=monthly.total, month_count=monthly.count, done=np.array(done))
            state.update(year_total=yearly.total, year_count=yearly.count, departure_total=departures.total)
            workspace.save_sums(places, state)
            last_saved = time.monotonic()

    result = climatology_only(job, monthly)
    stack_size = max(1, stack_values(resources.threads) // job.input_count**2)
    shares = np.array_split(np.arange(len(job)), -(-len(job) // stack_size))
    for number, _ in enumerate(each(partial(fit_columns, job, sums, result, stack_size), shares)):
        progress(_SUMMING_SHARE + (1 - _SUMMING_SHARE) * (number + 1) / len(shares))
    if job.forcing_count:
        remove_forced_part(job, monthly, departures, result)
    least, most = sums.ozone_least[: len(job)], sums.ozone_most[: len(job)]
    lowest, highest = ozone_bounds(least, most, result.ozone_scale, [run.times for run in job.runs])
    months_seen = sums.months_seen & monthly.count.any(axis=(1, 2, 3))
    coldest, warmest = yearly.extremes()
    result = replace(result, ozone_lowest=lowest, ozone_highest=highest, coldest_year=coldest, warmest_year=warmest)
    return TrainedTile(places, limit_feedback(result, job.settings.scheme, each), months_seen)


def _read_blocks(
    job: Job, blocks: list[Block], pool: ThreadPoolExecutor | None
) -> Iterator[tuple[Block, Floats, Floats]]:
    """Each with its temperature and its ozone, which the caller has until it asks for the next."""
    temperatures, ozones = BlockReader(job.predictor_count, len(job)), BlockReader(len(job.main.ozone.levels), len(job))

    def read() -> Iterator[tuple[Block, Floats, Floats]]:
        for number, run in enumerate(job.runs):
            with Reader(run.temperature) as temperature, Reader(run.ozone) as ozone:
                for block in (block for block in blocks if block.run == number):
                    yield (
                        block,
                        temperatures.read(temperature, block.temperature_rows),
                        ozones.read(ozone, block.ozone_rows),
                    )

    for block, temperature, ozone in read_ahead(read(), pool) if pool else read():
        yield block, temperature, ozone
        temperatures.give_back(temperature)
        ozones.give_back(ozone)
