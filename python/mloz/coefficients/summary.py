"""What `mloz train` and `mloz inspect` say about a coefficient set."""

import calendar

import numpy as np

from mloz.geometry.timeline import Timeline
from mloz.storage import Header, Status, StoredSet

NOISE_GAIN_LIMIT = 0.5  # twice the most that a stable set can have; sets far above it have run away when coupled
_COLUMNS_AT_ONCE = 128
_LISTED = {
    "imported_from": "Imported from",
    "transferred_from": "Transferred from",
    "transfer_control": "  its control set",
    "transfer_recalibrate": "  recalibrated",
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
    for name, levels in trained.layers().items():
        scores = skill[:, levels][np.isfinite(skill[:, levels])]
        if scores.size:
            lines.append(f"  cross-validated R2, {name}: median {np.median(scores):.3f} over {scores.size:,} points")
    counts = np.bincount(status[:, targets].ravel(), minlength=len(Status))
    lines.append(
        f"  of {counts.sum():,} points, {counts[Status.TOO_FEW_SAMPLES]:,} fell back to climatology "
        f"and {counts[Status.NEVER_OBSERVED]:,} were never observed"
    )
    if grid := [float(alpha) for alpha in str(header.provenance.get("alphas", "")).split()]:
        alpha = coefficients.array("alpha")
        lines.append(
            f"  at the edge of the alpha grid: {(alpha == grid[0]).sum():,} at {grid[0]:g} "
            f"and {(alpha == grid[-1]).sum():,} at {grid[-1]:g}"
        )
    gain = noise_gain(coefficients) if gain is None else gain
    lines.append(f"  noise gain: {gain:.2f}")
    return [*lines, f"Warning: {noise_warning(gain)}"] if gain > NOISE_GAIN_LIMIT else lines


def describe_forcings(header: Header) -> list[str]:
    if (forcings := header.forcings) is None:
        return []
    ranges = zip(forcings.names, forcings.lowest, forcings.highest, strict=True)
    lines = [f"  forcing {name}: trained from {lowest:g} to {highest:g}" for name, lowest, highest in ranges]
    if (scenario := forcings.scenario) is None:
        return [*lines, "  scenario: none yet; `mloz scenario` stores one"]
    months = Timeline("standard", "month", scenario.start + np.arange(len(scenario.values)))
    return [*lines, f"  scenario: {months.label(0)} to {months.label(-1)}"]


def noise_gain(coefficients: StoredSet) -> float:
    """Ozone's scatter, in its standard deviations, from 0.1 K of independent noise on each level, at the worst point.

    One unstable column is enough to end a coupled run, so every point counts.
    """
    largest = 0.0
    for start in range(0, len(coefficients), _COLUMNS_AT_ONCE):
        part = coefficients.columns(np.arange(start, min(start + _COLUMNS_AT_ONCE, len(coefficients))))
        per_kelvin = part.predictor_used / part.temperature_scale
        largest = max(largest, np.einsum("ctp,cp->ct", part.coefficient**2, per_kelvin**2).max())
    return 0.1 * float(np.sqrt(largest))


def noise_warning(gain: float) -> str:
    return (
        f"The noise gain is {gain:.2g}: the set leans on fine structure in temperature that ozone's own heating "
        "would disturb, and may be unstable in a model. The default scheme, stable, cannot do that."
    )
