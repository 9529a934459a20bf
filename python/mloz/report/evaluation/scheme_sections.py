"""The parts of a report about the regression itself."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from mloz.geometry.levels import position_label
from mloz.report import Section, Table, number
from mloz.report.evaluation.panels import (
    GUIDE_COLOUR,
    RUN_COLOUR,
    Panel,
    along,
    arrange,
    has_data,
    section,
    trimmed,
    up,
    vertical_of,
)
from mloz.report.figures import COLOURS, shade

_TABLES = (
    {
        "median_r2": "Median R²",
        "climatology_median_r2": "Climatology's",
        "persistence_median_r2": "Persistence's",
        "anomaly_median_r2": "Median R² of anomalies",
    },
    {
        "rmse": "RMSE (ppmv)",
        "climatology_rmse": "Climatology's",
        "persistence_rmse": "Persistence's",
        "share_beating_climatology": "Share that beats climatology",
        "share_beating_persistence": "Share that beats persistence",
    },
)
_RIVALS = {"": "mloz", "climatology_": "monthly climatology", "persistence_": "persistence"}


def skill_section(metrics: xr.Dataset) -> Section | None:
    if not has_data(metrics["median_r2"]):
        return None
    layers = metrics["median_r2"].dropna("layer")["layer"].values
    tables = [
        Table(
            ["Layer", *columns.values()],
            [[layer, *(number(metrics[name].sel(layer=layer), 3) for name in columns)] for layer in layers],
        )
        for columns in _TABLES
    ]
    anomalies = section(metrics["zonal_anomaly_r2"], "R² of anomalies, mloz", "R²", limits=(0, 1))
    notes = [
        "Anomalies are what is left of the prediction and of the truth once each has lost its own annual cycle, so "
        "knowing the season earns nothing there."
        if anomalies
        else "Skill on anomalies needs two years of months, or two weeks of days.",
        f"Persistence adds the true anomaly of the previous {metrics.attrs['time_step']} in the record to the "
        "climatology; a model without chemistry has no such anomaly to add.",
        "Medians are over points, and means and shares are weighted by area.",
    ]
    if metrics.sizes["lat"] == 1:
        figures = arrange([_profiles(metrics, "r2", "R²"), anomalies, _profiles(metrics, "rmse", "RMSE (ppmv)")], 3, 4)
    else:
        loses = metrics["zonal_rmse"] > metrics["zonal_climatology_rmse"]
        top = max(float(metrics[f"zonal_{prefix}rmse"].max()) for prefix in ("", "climatology_"))
        panels = [
            section(metrics["zonal_r2"], "R², mloz", "R²", limits=(0, 1), marked=loses),
            anomalies,
            section(metrics["zonal_climatology_r2"], "R², monthly climatology", "R²", limits=(0, 1)),
            section(metrics["zonal_persistence_r2"], "R², persistence", "R²", limits=(0, 1)),
            section(metrics["zonal_rmse"], "RMSE, mloz", "ppmv", limits=(0, top), marked=loses),
            section(metrics["zonal_climatology_rmse"], "RMSE, monthly climatology", "ppmv", limits=(0, top)),
        ]
        figures = arrange(panels, 2, 3)
        notes.append("Dots mark where mloz loses to the climatology.")
    return Section("Skill", [*tables, *figures, " ".join(notes)])


def _profiles(metrics: xr.Dataset, score: str, label: str) -> Panel:
    def draw(axes: Axes) -> None:
        for (prefix, name), colour in zip(_RIVALS.items(), COLOURS[1:], strict=False):
            axes.plot(metrics[f"zonal_{prefix}{score}"][:, 0], up(axes, metrics["level"]), color=colour, label=name)
        axes.set(title=label.split()[0], xlabel=label)
        if score == "rmse":
            axes.legend(frameon=False, fontsize="small")

    return draw


def limits_section(metrics: xr.Dataset) -> Section:
    """The jump at the cap, inputs outside the training range, and one column's coefficients."""
    vertical, jump, outside = vertical_of(metrics["level"]), metrics["cap_jump"], metrics["inputs_outside_range"]
    cap = position_label(float(metrics["cap"]), vertical)

    def draw_jump(axes: Axes) -> None:
        axes.plot(along(axes, metrics["lat"]), jump, ".", color=RUN_COLOUR)
        axes.axhline(0, color=GUIDE_COLOUR, linewidth=0.8)
        axes.set(title=f"Jump at {cap}", ylabel="%")

    def draw_range(axes: Axes) -> None:
        shares = trimmed(outside, "predictor")
        for share, colour in zip(shares, COLOURS[2:], strict=False):
            axes.plot(100 * share, up(axes, shares["predictor"]), color=colour, label=f"beyond {share.sigma.item()}σ")
        axes.set(title="Inputs outside the range", xlabel="% of inputs")
        axes.legend(frameon=False, fontsize="small")

    def draw_matrix(axes: Axes) -> None:
        matrix = trimmed(metrics["matrix"], "matrix_target")
        units, size = ("km", 1000) if vertical == "height" else ("hPa", 100)
        y = up(axes, matrix["matrix_target"])
        axes.set(xscale=axes.get_yscale(), xlabel=f"Temperature's level ({units})", ylabel=f"Ozone's level ({units})")
        shade(axes, matrix["matrix_predictor"].values / size, y, matrix.values, "", centre=0)
        axes.set_title(matrix.attrs["long_name"], fontsize="medium")
        axes.xaxis.set_inverted(vertical == "pressure")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()

    panels: list[Panel] = []
    notes = [f"The noise gain is {float(metrics['noise_gain']):.2f}."]
    if has_data(jump):
        panels += [draw_jump] if jump.size > 1 else []
        notes.append(
            f"Mean ozone jumps by up to {float(np.abs(jump).max()):.1f}% from the last predicted level, {cap}, to the "
            "climatology above it, beyond the reference's own step."
        )
    if has_data(outside):
        panels.append(draw_range)
        notes.append(
            "The training data's range is measured in its standard deviations; 0.3% of a Gaussian is beyond 3."
        )
    if has_data(metrics["matrix"]):
        panels.append(draw_matrix)
    return Section("The scheme's limits", [" ".join(notes), *arrange(panels, 3)])
