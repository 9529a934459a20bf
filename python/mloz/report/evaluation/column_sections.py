"""The parts of a report about column ozone: over the whole area, and over the polar caps."""

import calendar

import xarray as xr
from matplotlib.axes import Axes

from mloz.report import Section, Table, number
from mloz.report.evaluation.climate_sections import with_uncertainty
from mloz.report.evaluation.panels import (
    GUIDE_COLOUR,
    REFERENCE_COLOUR,
    RUN_COLOUR,
    Panel,
    along,
    arrange,
    has_data,
    legend_above,
    line,
    years_axis,
)


def column_section(metrics: xr.Dataset, run: str) -> Section | None:
    if not has_data(metrics["column"]):
        return None
    rows = []
    for name in metrics["region"].values:
        region = metrics.sel(region=name)
        ours, theirs = region["column"], region["reference_column"]
        drift = with_uncertainty(region["column_drift"], region["column_drift_uncertainty"])
        rows.append(
            [region["region_label"].item(), *(number(each, 1) for each in (ours, theirs, ours - theirs)), drift]
        )
    table = Table(["Area", f"Column, {run} (DU)", "Reference's", "Bias (DU)", "Drift (DU per decade)"], rows)
    style = "." if metrics["lat"].attrs["long_name"] == "stations" else ".-"

    def by_latitude(axes: Axes) -> None:
        x = along(axes, metrics["lat"])
        axes.plot(x, metrics["reference_zonal_column"], style, color=REFERENCE_COLOUR)
        axes.plot(x, metrics["zonal_column"], style, color=RUN_COLOUR)
        axes.set(title="Column ozone", ylabel="DU")

    def bias(axes: Axes) -> None:
        percent = 100 * (metrics["zonal_column"] / metrics["reference_zonal_column"] - 1)
        axes.plot(along(axes, metrics["lat"]), percent, style, color=RUN_COLOUR)
        axes.axhline(0, color=GUIDE_COLOUR, linewidth=0.8)
        axes.set(title="Bias", ylabel="%")

    whole = metrics.sel(region="whole")
    panels = [by_latitude, bias] if metrics.sizes["lat"] > 1 else []
    figures = arrange(panels, 2, 2.8) + arrange([_series(whole, run), _cycle(whole)], 2, 2.8, (2, 1))
    note = "Columns hold only the levels where both records have data, and both take the reference's mass of air."
    if metrics["level"].attrs["units"] == "m":
        note += " Pressure is hydrostatic, from its mean temperature or else the standard atmosphere."
    return Section("Column ozone", [table, *figures, note])


def polar_section(metrics: xr.Dataset, run: str) -> Section | None:
    caps = [metrics.sel(region=name) for name in ("south_cap", "north_cap") if name in metrics["region"].values]
    figures = arrange([panel for cap in caps for panel in (_series(cap, run), _cycle(cap))], 2, 2.8, (2, 1))
    note = "Column ozone poleward of 60°, where the spring depletion and sudden warmings show."
    return Section("Polar caps", [note, *figures]) if figures else None


def _series(region: xr.Dataset, run: str) -> Panel | None:
    def draw(axes: Axes) -> None:
        records = (("reference_", "reference", REFERENCE_COLOUR), ("", run, RUN_COLOUR))
        places = years_axis(axes, *(region[f"{prefix}month"] for prefix, _, _ in records))
        for x, (prefix, name, colour) in zip(places, records, strict=True):
            line(axes, x, region[f"{prefix}column_series"].values, colour, label=name)
        axes.set(title=region["region_label"].item(), ylabel="DU")
        legend_above(axes)

    return draw if has_data(region["column_series"]) else None


def _cycle(region: xr.Dataset) -> Panel | None:
    def draw(axes: Axes) -> None:
        months = region["calendar_month"].values
        axes.plot(months, region["reference_column_cycle"], ".-", color=REFERENCE_COLOUR)
        axes.plot(months, region["column_cycle"], ".-", color=RUN_COLOUR)
        axes.set_xticks(months[::3], calendar.month_abbr[1::3])
        axes.set(title="Annual cycle", ylabel="DU")

    return draw if has_data(region["column_series"]) else None
