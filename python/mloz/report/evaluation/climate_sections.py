"""The parts of a report that set one climate beside a reference: its means, its column ozone and its response.

`run` is what the figures call the climate that is judged.
"""

import calendar
from functools import partial

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mloz.evaluation.metrics import CLIMATE_METRICS, largest
from mloz.report import Content, Section, Table, number
from mloz.report.evaluation.panels import (
    GUIDE_COLOUR,
    REFERENCE_COLOUR,
    RUN_COLOUR,
    Panel,
    arrange,
    dates_on_x,
    has_data,
    latitudes_on_x,
    layer_table,
    legend_above,
    line,
    table_cell,
    vertical_of,
    zonal_panel,
)

_COLUMN_PANEL_HEIGHT = 2.8  # inches


def climate_section(metrics: xr.Dataset, run: str) -> Section:
    """Return the section on the bias, the ratio of standard deviations and the drift."""
    drift = metrics["zonal_drift"]
    uncertainty = metrics["zonal_drift_uncertainty"]
    is_significant = abs(drift) > uncertainty
    std_ratio = metrics["zonal_std_ratio"]
    panels = [
        zonal_panel(metrics["reference_zonal_ozone"], "Mean ozone, reference", "ppmv"),
        zonal_panel(metrics["zonal_bias"], "Bias", "%", centre=0),
        zonal_panel(std_ratio, "Ratio of standard deviations", f"{run} / reference", centre=1, limits=(0.4, 1.6)),
        zonal_panel(
            drift, "Drift from the reference", "% per decade", centre=0, marked=is_significant, uncertainty=uncertainty
        ),
    ]
    notes = ["Only the places, levels and calendar months that both records have are compared."]
    if not has_data(drift):
        notes.append("A drift needs more than two years of data.")
    else:
        notes.append("Each drift has its 95% interval, which allows for the noise's memory from month to month.")
        if min(drift.shape) > 1:
            notes.append("Dots mark where the interval excludes zero, as chance alone does at one place in twenty.")
    if not has_data(metrics["std_ratio"]):
        notes.append("Standard deviations need ozone that varies, and single days do not compare with monthly means.")
    table = layer_table(metrics, CLIMATE_METRICS, decimals=2)
    return Section("Climate", [table, *arrange(panels, 2), " ".join(notes)])


def column_section(metrics: xr.Dataset, run: str) -> Section | None:
    """Return the section on column ozone over the whole area."""
    if not has_data(metrics["column"]):
        return None
    style = "." if metrics["lat"].attrs["long_name"] == "stations" else ".-"

    def draw_by_latitude(axes: Axes) -> None:
        x = latitudes_on_x(axes, metrics["lat"])
        axes.plot(x, metrics["reference_zonal_column"], style, color=REFERENCE_COLOUR)
        axes.plot(x, metrics["zonal_column"], style, color=RUN_COLOUR)
        axes.set(title="Column ozone", ylabel="DU")

    def draw_bias(axes: Axes) -> None:
        percent = 100 * (metrics["zonal_column"] / metrics["reference_zonal_column"] - 1)
        axes.plot(latitudes_on_x(axes, metrics["lat"]), percent, style, color=RUN_COLOUR)
        axes.axhline(0, color=GUIDE_COLOUR, linewidth=0.8)
        axes.set(title="Bias", ylabel="%")

    figures = []
    if metrics.sizes["lat"] > 1:
        figures += arrange([draw_by_latitude, draw_bias], 2, _COLUMN_PANEL_HEIGHT)
    figures += _columns_through_time(metrics, ["whole"], run)
    note = "Columns hold only the levels where both records have data, and both take the reference's mass of air."
    if vertical_of(metrics["level"]) == "height":
        note += " Pressure is hydrostatic, from its mean temperature or else the standard atmosphere."
    return Section("Column ozone", [_column_table(metrics, run), *figures, note])


def polar_section(metrics: xr.Dataset, run: str) -> Section | None:
    """Return the section on column ozone over the polar caps."""
    figures = _columns_through_time(metrics, ["south_cap", "north_cap"], run)
    if not figures:
        return None
    note = "Column ozone poleward of 60°, where the spring depletion and sudden warmings show."
    return Section("Polar caps", [note, *figures])


def _column_table(metrics: xr.Dataset, run: str) -> Table:
    """Return each region's column ozone, with its bias and its drift."""
    rows = []
    for name in metrics["region"].values:
        region = metrics.sel(region=name)
        column = region["column"]
        reference = region["reference_column"]
        dobson_units = [number(column, 1), number(reference, 1), number(column - reference, 1)]
        rows.append([region["region_label"].item(), *dobson_units, table_cell(region, "column_drift", 2)])
    return Table(["Area", f"Column, {run} (DU)", "Reference's", "Bias (DU)", "Drift (DU per decade)"], rows)


def _columns_through_time(metrics: xr.Dataset, regions: list[str], run: str) -> list[Figure]:
    """Return a figure with the series and the annual cycle of each of these regions that has data, or no figure."""
    panels: list[Panel] = []
    for name in regions:
        if name not in metrics["region"].values:
            continue
        region = metrics.sel(region=name)
        if has_data(region["column_series"]):
            panels += [partial(_draw_column_series, region, run), partial(_draw_column_cycle, region)]
    return arrange(panels, 2, _COLUMN_PANEL_HEIGHT, widths=(2, 1))


def _draw_column_series(region: xr.Dataset, run: str, axes: Axes) -> None:
    reference_years, years = dates_on_x(axes, region["reference_month"], region["month"])
    line(axes, reference_years, region["reference_column_series"].values, REFERENCE_COLOUR, "reference")
    line(axes, years, region["column_series"].values, RUN_COLOUR, run)
    axes.set(title=region["region_label"].item(), ylabel="DU")
    legend_above(axes)


def _draw_column_cycle(region: xr.Dataset, axes: Axes) -> None:
    months = region["calendar_month"].values
    axes.plot(months, region["reference_column_cycle"], ".-", color=REFERENCE_COLOUR)
    axes.plot(months, region["column_cycle"], ".-", color=RUN_COLOUR)
    axes.set_xticks(months[::3], calendar.month_abbr[1::3])
    axes.set(title="Annual cycle", ylabel="DU")


def response_section(metrics: xr.Dataset, run: str) -> Section | None:
    """Return the section on forced minus control: in the reference, in the run, and their difference."""
    if "ozone_response" not in metrics:
        return None
    content: list[Content] = []
    for name in ("ozone", "temperature"):
        response = metrics.get(f"{name}_response")
        if response is None or not has_data(response):
            content.append(f"The {name} response needs {name} in all four runs, in the same months of the year.")
            continue
        reference = metrics[f"reference_{name}_response"]
        units = response.attrs["units"]
        strongest = abs(largest(reference)) or 1.0
        limits = (-strongest, strongest)
        panels = [zonal_panel(reference, f"{name.capitalize()}, reference", units, centre=0, limits=limits)]
        # Offline, both have the same temperature.
        if not np.array_equal(response, reference, equal_nan=True):
            error = response - reference
            panels.append(zonal_panel(response, f"{name.capitalize()}, {run}", units, centre=0, limits=limits))
            panels.append(zonal_panel(error, "Difference", units, centre=0))
            content.append(f"The largest error in the {name} response is {largest(error):.2f} {units}.")
        content += arrange(panels, 3)
    return Section("Response to the forcing", content)
