"""`mloz.score_runs`: one finished run beside another."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Unpack

import numpy as np
import xarray as xr

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.evaluation.climate import Climate
from mloz.evaluation.comparison import Comparison, Run
from mloz.evaluation.dobson import PPMV
from mloz.evaluation.fixed_levels import SCRATCH_BYTES, on_fixed_levels
from mloz.evaluation.points import Place, Point, choose_points
from mloz.evaluation.sides import SideKeywords, options_of_sides
from mloz.evaluation.sums import ClimateSums, gaps_in
from mloz.evaluation.zones import Zones
from mloz.geometry.levels import Levels, Vertical
from mloz.geometry.timeline import Timeline
from mloz.io.reading import Archive, Field, Inputs, LevelReader, Reader, names
from mloz.runtime.keywords import public
from mloz.runtime.memory import DEFAULT_MEMORY, columns_that_fit, parse_memory, return_freed_memory
from mloz.runtime.progress import Progress, share_of, silent
from mloz.statistics.weighting import weighted_mean

_ROLES = ("Run", "Reference", "Forced run", "Forced reference")
_WHOLE_MONTH = 24  # days; the mean of fewer varies more than a monthly mean does


@public
def score_runs(
    run: Inputs,
    against: Inputs,
    *,
    forced: Inputs | None = None,
    forced_against: Inputs | None = None,
    forced_period: str | None = None,
    points: Sequence[Place] = (),
    memory: str | int = DEFAULT_MEMORY,
    progress: Progress = silent,
    **reading: Unpack[SideKeywords],
) -> xr.Dataset:
    """The climate of a run beside that of a reference, as numbers. `compare` also draws them.

    The two may differ in grid, levels, calendar, dates and time step. They are compared where both have data.

    Parameters
    ----------
    run, against
        The ozone of the run and of its reference: paths, globs, folders or xarray objects.
    forced, forced_against
        The same two under a forcing, for the response.
    forced_period
        The dates of those, if not the others'.
    points
        Where to keep whole series, each such as "0,180,30km" or (45, 10, "50hPa").
    memory
        The most memory to use.
    progress
        Called with the finished share.
    **reading
        How to read the files; see docs/files.md. `grid` holds for both sides, `run_grid` for the run alone and
        `against_grid` for the reference alone, and so for each keyword.

    Returns
    -------
    xarray.Dataset
        The metrics that docs/evaluation.md lists.

    Examples
    --------
    >>> reference = mloz.synth(years=1, latitudes=2, longitudes=1)
    >>> run = reference.assign(o3=reference.o3.copy(data=1.05 * reference.o3.values))
    >>> round(float(mloz.score_runs(run, reference).bias.sel(layer="16-32 km")), 2)
    5.0
    """
    budget = parse_memory(memory)
    archives = open_runs(run, against, forced, forced_against, forced_period, budget, reading)
    return score_archives(archives, points, budget, progress)


def open_runs(
    run: Inputs,
    against: Inputs,
    forced: Inputs | None,
    forced_against: Inputs | None,
    forced_period: str | None,
    memory: int,
    reading: SideKeywords,
) -> list[Archive]:
    """The run and its reference, and then any forced pair."""
    sides = options_of_sides(reading)
    given = list(zip((run, against), sides, strict=True))
    if forced is not None and forced_against is not None:
        later = [replace(options, period=forced_period or options.period) for options in sides]
        given += zip((forced, forced_against), later, strict=True)
    elif forced is not None or forced_against is not None or forced_period:
        raise MlozError("the response needs both --forced and --forced-against")
    return [Archive(inputs, options, memory) for inputs, options in given]


def score_archives(archives: list[Archive], points: Sequence[Place], memory: int, progress: Progress) -> xr.Dataset:
    """`archives` are those of `open_runs`."""
    ozone = _on_one_kind_of_level(archives)
    sources = [f"{role}: " + "\n  ".join(field.describe()) for role, field in zip(_ROLES, ozone, strict=False)]
    ozone[:2] = _in_shared_seasons(ozone[:2])
    reference, vertical = ozone[1], ozone[1].levels.vertical
    zones = Zones([field.grid for field in (reference, *ozone)])
    any_moves = any(field.motion for field in ozone)

    def compared_levels(field: Field) -> Levels:
        """A mean over a level that moves is a mean over several heights. So then all go to the same flat levels."""
        if not (any_moves or field.motion):
            return field.levels
        return Levels(vertical, np.broadcast_to(reference.levels.typical, (len(field.grid), len(reference.levels))))

    chosen = choose_points(points, zones, reference.grid, compared_levels(reference))
    # Days vary more than months do, so beside a monthly record a daily one is averaged.
    by_month = ozone[0].times.step != reference.times.step
    runs = []
    for number, (archive, field) in enumerate(zip(archives, ozone, strict=True)):
        share = share_of(progress, number, len(ozone))
        climate = _stream(field, compared_levels(field), zones, PPMV, chosen, by_month, memory, share)
        # Temperature serves the response, and gives the pressures for a column on heights.
        needed = len(archives) > 2 or (field is reference and vertical == "height")
        temperature = _temperature(archive, vertical) if needed else None
        warmth = None
        if temperature:
            warmth = _stream(temperature, compared_levels(temperature), zones, 1, [], False, memory, silent)
        runs.append(Run(climate, warmth))
    comparison = Comparison(runs[0], runs[1], zones, reference.levels)
    metrics = comparison.dataset(chosen, same_step=not by_month or all(map(_fills_its_months, ozone[:2])))
    if len(runs) > 2:
        metrics.update(comparison.response(*runs[2:]))
    return metrics.assign_attrs(title="One run against another", sources="\n\n".join(sources), warnings="")


def _on_one_kind_of_level(archives: list[Archive]) -> list[Field]:
    """Each run's ozone. Files that hold both heights and pressures follow those that hold only one."""
    fields = [archive.ozone() for archive in archives]
    for vertical in dict.fromkeys(field.levels.vertical for field in (fields[1], *fields)):
        pairs = zip(archives, fields, strict=True)
        asked = [field if field.levels.vertical == vertical else archive.ozone(vertical) for archive, field in pairs]
        if all(field.levels.vertical == vertical for field in asked):
            return asked
    raise MlozError("some of the runs are on heights and some on pressures; mloz does not convert one to the other")


def _in_shared_seasons(fields: list[Field]) -> list[Field]:
    """Without the calendar months that either lacks, which would add to the other's variance."""
    shared = np.intersect1d(fields[0].times.months % 12, fields[1].times.months % 12)
    if not shared.size:
        dates = " and ".join(field.times.describe() for field in fields)
        raise MlozError(f"the runs share no month of the year: they have {dates}")
    return [field.at_rows(np.flatnonzero(np.isin(field.times.months % 12, shared))) for field in fields]


def _temperature(archive: Archive, vertical: Vertical) -> Field | None:
    field = archive.temperature(vertical) if archive.holds(names.TEMPERATURE) else None
    return field if field and field.known_levels and field.levels.vertical == vertical else None


def _fills_its_months(field: Field) -> bool:
    times = field.times
    return times.step == "month" or len(times) >= _WHOLE_MONTH * len(np.unique(times.months))


def _stream(
    field: Field,
    levels: Levels,
    zones: Zones,
    unit: float,
    points: list[Point],
    by_month: bool,
    memory: int,
    progress: Progress,
) -> Climate:
    """The field's climate on `levels`, summed in as few groups of whole rows as fit in memory."""
    times, grid = field.times, field.grid
    by_month = by_month and times.step == "day"
    if by_month:
        times = Timeline(times.calendar, "month", np.unique(times.months))
    sums = ClimateSums(grid, levels, times, zones, unit, points)
    column_bytes = sums.column_bytes + len(field.levels) * (2 * 31 * 5 + 4 * field.held_steps)
    interpolates = levels is not field.levels
    if interpolates:
        column_bytes += field.level_bytes(31) + (2 * 31 * 5 + SCRATCH_BYTES) * max(len(levels), len(field.levels))
    fixed_bytes = 2 * sums.fixed_bytes + 8 * (2 * len(field.levels) + 40) * len(grid)
    width = columns_that_fit(memory, column_bytes * grid.row_length, fixed_bytes) * grid.row_length
    starts = range(0, len(grid), width)
    for number, start in enumerate(starts):
        columns = slice(start, min(start + width, len(grid)))
        sums.start(columns)
        for rows, block in _blocks(
            field.at_columns(columns), levels.select(columns) if interpolates else None, by_month
        ):
            sums.add(rows, block, gaps_in(block))
            share_of(progress, number, len(starts))(rows.stop / len(times))
        sums.finish()
        return_freed_memory()
    return sums.climate()


def _blocks(field: Field, fixed: Levels | None, by_month: bool) -> Iterator[tuple[slice, Floats]]:
    """A month of days, or a year of months, at a time; on any `fixed` levels.

    `by_month` gives each month of days as its mean.
    """
    times = field.times
    breaks = np.flatnonzero(np.diff(times.months // (1 if times.step == "day" else 12))) + 1
    with Reader(field) as reader, LevelReader(field) as level_reader:
        for number, (start, stop) in enumerate(pairwise([0, *breaks.tolist(), len(times)])):
            block = reader.read(slice(start, stop))
            if fixed:
                block = on_fixed_levels(block, level_reader.read(slice(start, stop)), fixed)
            if by_month:
                yield slice(number, number + 1), weighted_mean(block, np.ones(1, np.float32), axis=0)[None]
            else:
                yield slice(start, stop), block
