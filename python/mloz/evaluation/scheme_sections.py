"""The parts of a report about the regression itself."""

import numpy as np

from mloz.coefficients import Coefficients
from mloz.coefficients.summary import NOISE_GAIN_LIMIT, noise_gain, noise_warning
from mloz.evaluation.climate_sections import Pair, largest
from mloz.evaluation.inputs import RANGE_LIMITS
from mloz.evaluation.offline import Skill
from mloz.geometry.levels import position_label, upward
from mloz.report import Findings, Section, Table, number
from mloz.report.figures import COLOURS, level_axis, panels, section, shade
from mloz.statistics.weighting import ratio, weighted_mean


def add_skill(findings: Findings, pair: Pair, skill: Skill) -> None:
    statistics = pair.reference.statistics
    zones, area = statistics.zones, statistics.grid.weights()
    scored = skill.fitted & (skill.variance > 0)
    error, baseline, variance = (
        np.where(scored, values, np.nan) for values in (skill.error, skill.climatology_error, skill.variance)
    )

    def summary(levels: slice | np.ndarray) -> dict[str, float]:
        chosen = scored[levels]
        return {
            "median_r2": float(np.median(1 - (error / variance)[levels][chosen])),
            "climatology_median_r2": float(np.median(1 - (baseline / variance)[levels][chosen])),
            "rmse_ppmv": float(np.sqrt(weighted_mean(error[levels], area, axis=None))),
            "climatology_rmse_ppmv": float(np.sqrt(weighted_mean(baseline[levels], area, axis=None))),
            "share_beating_climatology": float(
                weighted_mean(np.where(scored, error < baseline, np.nan)[levels], area, axis=None)
            ),
        }

    layers: dict[str, slice | np.ndarray] = {"all": slice(None), **statistics.levels.layers()}
    table = {name: summary(levels) for name, levels in layers.items() if scored[levels].any()}
    findings.metrics["skill"] = table
    zonal_error, zonal_baseline, zonal_variance = (zones.mean(values) for values in (error, baseline, variance))
    r2, baseline_r2 = 1 - ratio(zonal_error, zonal_variance), 1 - ratio(zonal_baseline, zonal_variance)
    rmse, baseline_rmse = np.sqrt(zonal_error), np.sqrt(zonal_baseline)
    findings.metrics["zonal"] = {
        "r2": r2,
        "climatology_r2": baseline_r2,
        "rmse_ppmv": rmse,
        "climatology_rmse_ppmv": baseline_rmse,
    }
    if not table:
        findings.warnings.append("No point with a regression has varying ozone to compare with.")
        return

    figure, axes = panels(2, 2)
    shown = scored.any(axis=1)
    lat, positions, vertical = pair.axes
    top = float(np.nanmax([rmse, baseline_rmse]))
    for panel, values, title, label, limits in zip(
        axes,
        (r2, baseline_r2, rmse, baseline_rmse),
        ("R², mloz", "R², monthly climatology", "RMSE, mloz", "RMSE, monthly climatology"),
        ("R²", "R²", "ppmv", "ppmv"),
        ((0, 1), (0, 1), (0, top), (0, top)),
        strict=True,
    ):
        section(panel, lat, positions[shown], vertical, values[shown], title, label, limits=limits)
    level, band = np.nonzero(zonal_error > zonal_baseline)
    for panel in axes[::2]:
        y = level_axis(panel, positions[level], vertical)
        panel.scatter(lat[band], y, s=7, color="white", edgecolors="black", linewidths=0.5)
    headings = ["Layer", "Median R²", "Climatology's", "RMSE (ppmv)", "Climatology's", "Share that beats it"]
    rows = [[name, *(number(value, 3) for value in row.values())] for name, row in table.items()]
    note = "Dots mark where mloz loses to the climatology. Medians are over points; all means are weighted by area."
    findings.sections.append(Section("Skill", [Table(headings, rows), figure, note]))


def add_checks(
    findings: Findings, pair: Pair, skill: Skill, coefficients: Coefficients, place: tuple[float, float]
) -> None:
    """The jump at the cap, inputs outside the training range, and one column's coefficients."""
    vertical, predictors = coefficients.vertical, coefficients.temperature_levels
    figure, axes = panels(1, 3)
    cap = coefficients.ozone_levels.typical[coefficients.targets.stop - 1]
    heights = upward(np.append(pair.reference.positions, cap), vertical)
    top = int(np.searchsorted(heights[:-1], heights[-1] + 1e-3, side="right")) - 1
    jump = np.full(len(pair.reference.lat), np.nan)
    if 0 <= top < len(heights) - 2:
        steps = [ratio(each.ozone[top + 1], each.ozone[top]) for each in (pair.test, pair.reference)]
        jump = 100 * (ratio(*steps) - 1)
    axes[0].plot(pair.reference.lat, jump, ".-", color=COLOURS[1])
    axes[0].axhline(0, color=COLOURS[-1], linewidth=0.8)
    axes[0].set(title=f"Jump at {position_label(cap, vertical)}", xlabel="Latitude (°N)", ylabel="%")

    y = level_axis(axes[1], predictors.typical, vertical)
    for limit, share, colour in zip(RANGE_LIMITS, skill.outside, COLOURS[2:], strict=False):
        axes[1].plot(100 * share, y, color=colour, label=f"beyond {limit}σ")
    axes[1].set(title="Inputs outside the range", xlabel="% of inputs")
    axes[1].legend(frameon=False)
    shares = {
        f"beyond_{limit}_sigma": float(weighted_mean(share, np.ones(1)))
        for limit, share in zip(RANGE_LIMITS, skill.outside, strict=True)
    }

    column = coefficients.columns(coefficients.grid.nearest(np.array([place[1]]), np.array([place[0]])))
    y = level_axis(axes[2], column.ozone_levels[0, column.targets], vertical)
    unit = 1000 if vertical == "height" else 100
    shade(axes[2], column.temperature_levels[0] / unit, y, column.coefficient[0], "Standardised coefficient", centre=0)
    axes[2].set(
        title=f"{column.lat[0]:.4g}°N, {column.lon[0]:.4g}°E",
        xlabel=f"Temperature at {axes[2].get_ylabel().lower().replace('hpa', 'hPa')}",
    )
    axes[2].set(ylabel=f"Ozone at {axes[2].get_ylabel().lower().replace('hpa', 'hPa')}", xscale=axes[2].get_yscale())
    axes[2].xaxis.set_inverted(vertical == "pressure")

    gain = noise_gain(coefficients)
    findings.metrics |= {"largest_cap_jump_percent": largest(jump), "inputs_outside_range": shares, "noise_gain": gain}
    if shares["beyond_5_sigma"] > 1e-3:
        findings.warnings.append(
            f"{shares['beyond_5_sigma']:.1%} of the inputs lie beyond 5 standard deviations of the training data, "
            "so the set is extrapolating."
        )
    if gain > NOISE_GAIN_LIMIT:
        findings.warnings.append(noise_warning(gain))
    text = (
        "The jump is the step in mean ozone from the last predicted level to the climatology above it, beyond the "
        "reference's own step. The range of the training data is measured in its standard deviations; 0.3% of a "
        "Gaussian lies beyond 3. The last panel is one column's coefficient matrix."
    )
    findings.sections.append(Section("The scheme's limits", [text, figure]))
