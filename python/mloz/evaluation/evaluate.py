"""`mloz.evaluate`: a coefficient set on held-out data."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

from mloz.coefficients import Coefficients
from mloz.coefficients.summary import summarise
from mloz.errors import MlozError
from mloz.evaluation import climate_sections, scheme_sections
from mloz.evaluation.climate_sections import Pair
from mloz.evaluation.offline import score
from mloz.evaluation.points import parse_place, parse_points
from mloz.geometry.timeline import Timeline
from mloz.io.output import PathLike
from mloz.io.reading import Archive, Inputs, ReadKeywords, ReadOptions
from mloz.io.reading.period import Period
from mloz.report import Findings, Section, check_folder
from mloz.runtime.memory import DEFAULT_MEMORY, parse_memory
from mloz.runtime.progress import Progress, share_of, silent

_NAMES = ("mloz", "reference")


def evaluate(
    coefficients: Coefficients | PathLike,
    inputs: Inputs,
    output: PathLike,
    *,
    forced: Inputs | None = None,
    forced_coefficients: Coefficients | PathLike | None = None,
    forced_period: str | None = None,
    points: Sequence[str] = (),
    column: str = "0,180",
    engine: str | None = None,
    memory: str | int = DEFAULT_MEMORY,
    progress: Progress = silent,
    **reading: Unpack[ReadKeywords],
) -> dict[str, Any]:
    """Write report.html and metrics.json into the folder `output`, and return the metrics.

    `forced` is a second run, predicted with `forced_coefficients` or else the same set, to show the response.
    """
    if forced is None and (forced_coefficients is not None or forced_period):
        raise MlozError("--forced-coefficients and --forced-period need a run: give it with --forced")
    source, budget = Coefficients.given(coefficients), parse_memory(memory)
    chosen, place = parse_points(points, source.vertical), parse_place(column, f"--column {column}")
    options = ReadOptions(**reading)
    runs = [(source, Archive(inputs, options))]
    if forced is not None:
        second = source if forced_coefficients is None else Coefficients.given(forced_coefficients)
        runs.append((second, Archive(forced, replace(options, period=forced_period or options.period))))
    folder = check_folder(output, [path for used, archive in runs for path in used.paths + archive.paths])

    findings = Findings(f"Evaluation of {source.name}")
    results = [
        score(used, archive, chosen, engine, budget, share_of(progress, number, len(runs)))
        for number, (used, archive) in enumerate(runs)
    ]
    overlaps = [_overlap(used, result.truth.statistics.times) for (used, _), result in zip(runs, results, strict=True)]
    findings.warnings += filter(None, overlaps)
    findings.metrics["overlaps_training"] = any(overlaps)
    pairs = [Pair.of(result.predicted, result.truth, _NAMES) for result in results]
    scheme_sections.add_skill(findings, pairs[0], results[0].skill)
    climate_sections.add_all(findings, *pairs)
    scheme_sections.add_checks(findings, pairs[0], results[0].skill, source, place)
    scored = ["Scored on " + "\n  ".join(result.description) for result in results]
    findings.sections.append(Section("Sources", [*scored, "Trained on\n" + "\n".join(summarise(source))]))
    return findings.write(folder)


def _overlap(coefficients: Coefficients, times: Timeline) -> str | None:
    periods = str(coefficients.header.provenance.get("training_periods", "")).split()
    shared = {row for period in periods for row in Period.parse(period).rows(times).tolist()}
    if not shared:
        return None
    return (
        f"{len(shared):,} of the {len(times):,} {times.step}s scored overlap the training period of "
        f"{coefficients.name} ({', '.join(periods)}). Unless this is another run, the skill is overstated."
    )
