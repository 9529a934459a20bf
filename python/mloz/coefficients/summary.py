"""What `mloz train` and `mloz inspect` say about a coefficient set."""

import numpy as np

from mloz.storage import Status, StoredSet

NOISE_GAIN_LIMIT = 0.5  # in the coupled experiments, sets at 0.2 were stable and one at 0.75 ran away
_SAMPLED_COLUMNS = 101
_LISTED = {
    "imported_from": "Imported from",
    "transferred_from": "Transferred from",
    "transfer_control": "  its control set",
    "transfer_recalibrate": "  recalibrated",
    "transfer_shifts": "  mean temperature, host minus source",
    "transfer_scale_ratios": "  median ratio of the host's standard deviation to the source's",
    "transfer_host": "Host",
}


def summarise(coefficients: StoredSet) -> list[str]:
    header, data = coefficients.header, coefficients.dataset
    targets = coefficients.targets
    trained = coefficients.ozone_levels.select(levels=targets)
    status = data["status"].values
    scheme = "ridge with three annual harmonics" if coefficients.seasonal else "ridge"
    lines = [
        *str(header.provenance.get("training_data", "")).splitlines(),
        *(f"{title}: {header.provenance[name]}" for name, title in _LISTED.items() if name in header.provenance),
        f"Coefficients: {scheme}, by the {header.time_step}, lag {header.lag}, format {data.attrs['format_version']}",
        f"  grid: {coefficients.grid.describe()}",
        f"  predictors: {coefficients.temperature_levels.describe()}",
        f"  predicted ozone: {trained.describe()}; climatology on {status.shape[1] - len(trained)} more",
    ]
    skill = data["cv_r2"].values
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
        alpha = data["alpha"].values
        lines.append(
            f"  at the edge of the alpha grid: {(alpha == grid[0]).sum():,} at {grid[0]:g} "
            f"and {(alpha == grid[-1]).sum():,} at {grid[-1]:g}"
        )
    gain = noise_gain(coefficients)
    lines.append(f"  noise gain: {gain:.2f}")
    return [*lines, f"Warning: {noise_warning(gain)}"] if gain > NOISE_GAIN_LIMIT else lines


def noise_gain(coefficients: StoredSet) -> float:
    """Ozone's scatter, in its standard deviations, from 0.1 K of independent noise on each level.

    It is the 99th percentile over the points of a sample of columns.
    """
    sample = np.unique(np.linspace(0, len(coefficients) - 1, _SAMPLED_COLUMNS).astype(int))
    data = coefficients.columns(sample)
    matrix, scale = data.coefficient, data.temperature_scale
    return float(np.percentile(0.1 * np.linalg.norm(matrix / scale[:, None], axis=2), 99))


def noise_warning(gain: float) -> str:
    return (
        f"The noise gain is {gain:.2g}: the set leans on fine structure in temperature that ozone's own heating "
        "would disturb, and may be unstable in a model. Train it with larger --alphas, such as from 300 up."
    )
