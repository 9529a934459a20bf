"""The parts of a report about the regression itself."""

from functools import partial

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from mloz.evaluation.metrics import ERROR_METRICS, R2_METRICS
from mloz.geometry.levels import position_label
from mloz.report import Section
from mloz.report.evaluation.panels import (
    GUIDE_COLOUR,
    RUN_COLOUR,
    Panel,
    arrange,
    has_data,
    latitudes_on_x,
    layer_table,
    levels_on_y,
    trimmed,
    vertical_of,
    zonal_panel,
)
from mloz.report.figures import COLOURS, shade

# The prefix of each one's variables, and its name in a legend.
_RIVALS = {"": "mloz", "climatology_": "monthly climatology", "persistence_": "persistence"}


def skill_section(metrics: xr.Dataset) -> Section | None:
    """Return the section on a set's R² and RMSE, beside those of the climatology and of persistence."""
    if "median_r2" not in metrics or not has_data(metrics["median_r2"]):
        return None
    tables = [layer_table(metrics, R2_METRICS, decimals=3), layer_table(metrics, ERROR_METRICS, decimals=3)]
    anomalies = zonal_panel(metrics["zonal_anomaly_r2"], "R² of anomalies, mloz", "R²", limits=(0, 1))
    on_anomalies = "Skill on anomalies needs two years of months, or two weeks of days."
    if anomalies:
        on_anomalies = (
            "Anomalies are what is left of the prediction and of the truth once each has lost its own annual cycle, so "
            "knowing the season earns nothing there."
        )
    notes = [
        on_anomalies,
        f"Persistence adds the true anomaly of the previous {metrics.attrs['time_step']} in the record to the "
        "climatology; a model without chemistry has no such anomaly to add.",
        "Medians are over points, and means and shares are weighted by area.",
    ]
    if metrics.sizes["lat"] == 1:
        r2_profiles = partial(_draw_profiles, metrics, "r2", "R²", "R²")
        rmse_profiles = partial(_draw_profiles, metrics, "rmse", "RMSE", "RMSE (ppmv)")
        figures = arrange([r2_profiles, anomalies, rmse_profiles], 3, 4)
    else:
        rmse = metrics["zonal_rmse"]
        climatology_rmse = metrics["zonal_climatology_rmse"]
        loses = rmse > climatology_rmse
        rmse_limits = (0, max(float(rmse.max()), float(climatology_rmse.max())))
        panels = [
            zonal_panel(metrics["zonal_r2"], "R², mloz", "R²", limits=(0, 1), marked=loses),
            anomalies,
            zonal_panel(metrics["zonal_climatology_r2"], "R², monthly climatology", "R²", limits=(0, 1)),
            zonal_panel(metrics["zonal_persistence_r2"], "R², persistence", "R²", limits=(0, 1)),
            zonal_panel(rmse, "RMSE, mloz", "ppmv", limits=rmse_limits, marked=loses),
            zonal_panel(climatology_rmse, "RMSE, monthly climatology", "ppmv", limits=rmse_limits),
        ]
        figures = arrange(panels, 2, 3)
        notes.append("Dots mark where mloz loses to the climatology.")
    return Section("Skill", [*tables, *figures, " ".join(notes)])


def _draw_profiles(metrics: xr.Dataset, score: str, title: str, label: str, axes: Axes) -> None:
    """Draw one score of mloz and of its rivals, for data that has a single latitude."""
    y = levels_on_y(axes, metrics["level"])
    for (prefix, name), colour in zip(_RIVALS.items(), COLOURS[1:], strict=False):
        axes.plot(metrics[f"zonal_{prefix}{score}"][:, 0], y, color=colour, label=name)
    axes.set(title=title, xlabel=label)
    if score == "rmse":
        axes.legend(frameon=False, fontsize="small")


def limits_section(metrics: xr.Dataset) -> Section | None:
    """Return the section on a set's jump at the cap, its inputs outside the training range, and one column's slopes."""
    if "noise_gain" not in metrics:
        return None
    panels: list[Panel] = []
    notes = [f"The noise gain is {float(metrics['noise_gain']):.2f}."]
    jump = metrics["cap_jump"]
    if has_data(jump):
        cap = position_label(float(metrics["cap"]), vertical_of(metrics["level"]))
        notes.append(
            f"Mean ozone jumps by up to {float(np.abs(jump).max()):.1f}% from the last predicted level, {cap}, to the "
            "climatology above it, beyond the reference's own step."
        )
        if jump.size > 1:
            panels.append(partial(_draw_jump, jump, cap))
    if has_data(metrics["inputs_outside_range"]):
        panels.append(partial(_draw_inputs_outside, metrics["inputs_outside_range"]))
        notes.append(
            "The training data's range is measured in its standard deviations; 0.3% of a Gaussian is beyond 3."
        )
    if has_data(metrics["matrix"]):
        panels.append(partial(_draw_matrix, metrics["matrix"]))
    return Section("The scheme's limits", [" ".join(notes), *arrange(panels, 3)])


def _draw_jump(jump: xr.DataArray, cap: str, axes: Axes) -> None:
    axes.plot(latitudes_on_x(axes, jump["lat"]), jump, ".", color=RUN_COLOUR)
    axes.axhline(0, color=GUIDE_COLOUR, linewidth=0.8)
    axes.set(title=f"Jump at {cap}", ylabel="%")


def _draw_inputs_outside(outside: xr.DataArray, axes: Axes) -> None:
    shares = trimmed(outside, "predictor")
    y = levels_on_y(axes, shares["predictor"])
    for share, colour in zip(shares, COLOURS[2:], strict=False):
        axes.plot(100 * share, y, color=colour, label=f"beyond {share.sigma.item()}σ")
    axes.set(title="Inputs outside the range", xlabel="% of inputs")
    axes.legend(frameon=False, fontsize="small")


def _draw_matrix(matrix: xr.DataArray, axes: Axes) -> None:
    """Draw one column's slopes, with the same kind of axis for temperature's levels as for ozone's."""
    shown = trimmed(matrix, "matrix_target")
    is_pressure = vertical_of(shown["matrix_target"]) == "pressure"
    units, unit_size = ("hPa", 100) if is_pressure else ("km", 1000)
    x = shown["matrix_predictor"].values / unit_size
    y = levels_on_y(axes, shown["matrix_target"])
    axes.set(xscale=axes.get_yscale(), xlabel=f"Temperature's level ({units})", ylabel=f"Ozone's level ({units})")
    shade(axes, x, y, shown.values, "", centre=0)
    axes.set_title(shown.attrs["long_name"], fontsize="medium")
    axes.xaxis.set_inverted(is_pressure)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()
