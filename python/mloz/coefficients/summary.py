"""What `mloz train` and `mloz inspect` say about a coefficient set."""

import calendar

import numpy as np

from mloz.geometry.timeline import Timeline
from mloz.stability.feedback import describe_feedback
from mloz.storage import Header, Status, StoredSet
from mloz.storage.scenario import extrapolation_notes

_LISTED = {
    "imported_from": "Imported from",
    "transferred_from": "Transferred from",
    "transfer_control": "  its control set",
    "transfer_recalibrate": "  recalibrated",
    "transfer_forced": "  forced change of temperature, which is no bias",
    "transfer_shifts": "  mean temperature, host minus source",
    "transfer_scale_ratios": "  median ratio of the host's standard deviation to the source's",
    "transfer_host": "Host",
}


def summarise(coefficients: StoredSet, gain: float | None = None) -> list[str]:
    """`gain` is the set's `noise_gain`, if the caller has it already: it takes a pass over the whole file."""
    header, data = coefficients.header, coefficients.dataset
    targets = coefficients.targets
    trained = coefficients.ozone_levels.select(levels=targets)
    status = coefficients.array("status")
    scheme = f"{header.scheme} scheme"
    if coefficients.seasonal:
        scheme += f" with {data.sizes['harmonic'] // 2} annual harmonics"
    lines = [
        *str(header.provenance.get("training_data", "")).splitlines(),
        *(f"{title}: {header.provenance[name]}" for name, title in _LISTED.items() if name in header.provenance),
        f"Coefficients: {scheme}, by the {header.time_step}, lag {header.lag}, format {data.attrs['format_version']}",
        f"  grid: {coefficients.grid.describe()}",
        f"  predictors: {coefficients.temperature_levels.describe()}",
        f"  predicted ozone: {trained.describe()}; climatology on {status.shape[1] - len(trained)} more",
        *describe_forcings(header),
    ]
    if header.unseen_months:
        lines.append("  never seen, and so refused: " + ", ".join(calendar.month_name[m] for m in header.unseen_months))
    skill = coefficients.array("cv_r2")
    # Older files hold a score of all of ozone's variance, with a cycle that had seen the held-out folds.
    of_anomalies = header.provenance.get("cv_score") == "anomalies"
    score_name = "cross-validated anomaly R2" if of_anomalies else "R2 with the annual cycle"
    for name, levels in trained.layers().items():
        scores = skill[:, levels][np.isfinite(skill[:, levels])]
        if scores.size:
            lines.append(f"  {score_name}, {name}: median {np.median(scores):.3f} over {scores.size:,} points")
    counts = np.bincount(status[:, targets].ravel(), minlength=len(Status))
    lines.append(
        f"  of {counts.sum():,} points, {counts[Status.TOO_FEW_SAMPLES]:,} fell back to climatology "
        f"and {counts[Status.NEVER_OBSERVED]:,} were never observed"
    )
    alpha = coefficients.array("alpha")
    if cycle_only := (np.isinf(alpha) & (status[:, targets] == Status.REGRESSION)).sum():
        lines.append(f"  {cycle_only:,} follow their annual cycle alone, since the record shows no skill beyond chance")
    if grid := [float(each) for each in str(header.provenance.get("alphas", "")).split()]:
        lines.append(
            f"  at the edge of the alpha grid: {(alpha == grid[0]).sum():,} at {grid[0]:g} "
            f"and {(alpha == grid[-1]).sum():,} at {grid[-1]:g}"
        )
    return [*lines, *describe_feedback(coefficients, gain)]


def describe_forcings(header: Header) -> list[str]:
    if (forcings := header.forcings) is None:
        return []
    ranges = zip(forcings.names, forcings.lowest, forcings.highest, strict=True)
    lines = [f"  forcing {name}: trained from {lowest:g} to {highest:g}" for name, lowest, highest in ranges]
    if (scenario := forcings.scenario) is None:
        return [*lines, "  scenario: none yet; `mloz scenario` stores one"]
    months = Timeline("standard", "month", scenario.start + np.arange(len(scenario.values)))
    lines.append(f"  scenario: {months.label(0)} to {months.label(-1)}")
    return lines + [f"  extrapolated: {note}" for note in extrapolation_notes(header)]
