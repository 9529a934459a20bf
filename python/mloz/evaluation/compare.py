"""`mloz.compare`, which is `mloz evaluate --against`: one finished run beside another."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from mloz.errors import MlozError
from mloz.evaluation import climate_sections
from mloz.evaluation.climate import Climate
from mloz.evaluation.climate_sections import Pair
from mloz.evaluation.points import parse_points
from mloz.evaluation.statistics import OzoneStatistics
from mloz.io.output import PathLike
from mloz.io.reading import Archive, Field, Inputs, Reader, ReadKeywords, ReadOptions, names
from mloz.io.reading.reader import time_mean
from mloz.report import Findings, Section, check_folder
from mloz.runtime.progress import Progress, share_of, silent

_NAMES = ("run", "reference")
_BLOCK_VALUES = 16 << 20


def compare(
    inputs: Inputs,
    against: Inputs,
    output: PathLike,
    *,
    forced: Inputs | None = None,
    forced_against: Inputs | None = None,
    forced_period: str | None = None,
    points: Sequence[str] = (),
    progress: Progress = silent,
    **reading: Unpack[ReadKeywords],
) -> dict[str, Any]:
    """Write report.html and metrics.json into the folder `output`, and return the metrics.

    The runs may differ in grid, levels, calendar and dates: only their statistics are compared.
    """
    options = ReadOptions(**reading)
    archives = [Archive(run, options) for run in (inputs, against)]
    if forced is not None and forced_against is not None:
        later = replace(options, period=forced_period or options.period)
        archives += [Archive(run, later) for run in (forced, forced_against)]
    elif forced is not None or forced_against is not None or forced_period:
        raise MlozError("the response needs both --forced and --forced-against")
    folder = check_folder(output, [path for archive in archives for path in archive.paths])
    fields = [archive.ozone() for archive in archives]
    findings = Findings("One run against another")
    if len({field.levels.vertical for field in fields}) > 1:
        raise MlozError("some of the runs are on heights and some on pressures; mloz does not convert one to the other")
    if fields[0].times.step != fields[1].times.step:
        findings.warnings.append("One run is daily and the other monthly, so their standard deviations do not compare.")
    if any(len(set(field.times.months.tolist())) % 12 for field in fields):
        findings.warnings.append("Not every run covers whole years, so the seasonal cycle may show as a bias.")
    climates = [
        _climate(archive, field, points, share_of(progress, number, len(fields)))
        for number, (archive, field) in enumerate(zip(archives, fields, strict=True))
    ]
    climate_sections.add_all(
        findings, *(Pair.of(climates[k], climates[k + 1], _NAMES) for k in range(0, len(climates), 2))
    )
    roles = ("Run", "Reference", "Forced run", "Forced reference")
    sources = [f"{role}: " + "\n  ".join(field.describe()) for role, field in zip(roles, fields, strict=False)]
    findings.sections.append(Section("Sources", sources))
    return findings.write(folder)


def _climate(archive: Archive, ozone: Field, points: Sequence[str], progress: Progress) -> Climate:
    statistics = OzoneStatistics(ozone.grid, ozone.levels, ozone.times, parse_points(points, ozone.levels.vertical))
    with Reader(ozone) as reader:
        for rows, block in reader.blocks(min(120, max(1, _BLOCK_VALUES // ozone.levels.positions.size))):
            statistics.add(slice(0, len(ozone.grid)), rows, block, np.isnan(block) if np.isnan(block.max()) else None)
            progress(rows.stop / len(ozone.times))
    if not archive.holds(names.TEMPERATURE):
        return Climate.of(statistics, None, None)
    temperature = archive.temperature().on(ozone.grid, str(ozone))
    return Climate.of(statistics, time_mean(temperature), temperature.known_levels)
