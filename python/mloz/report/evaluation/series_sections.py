"""The parts of a report about variability: single points, and anomalies through time."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from mloz.geometry.levels import Levels
from mloz.report import Section
from mloz.report.evaluation.panels import (
    REFERENCE_COLOUR,
    RUN_COLOUR,
    Panel,
    arrange,
    has_data,
    legend_above,
    line,
    trimmed,
    up,
    vertical_of,
    years_axis,
)
from mloz.report.figures import shade

_MOST_STEPS = 5 * 366  # in a series; a longer one is drawn as monthly means
_LONGEST_LINK = 1.5  # typical steps that a line may bridge


def points_section(metrics: xr.Dataset, run: str) -> Section:
    panels: list[Panel] = []
    notes = []
    for label in metrics["point"].values:
        reference, ours = (metrics[name].sel(point=label) for name in ("reference_series", "series"))
        if has_data(reference) and has_data(ours):
            panels += [_series(label, reference, ours, run, with_legend=not panels), _density(reference, ours)]
        else:
            notes.append(f"There is nothing to compare at {label}.")
    if max(metrics.sizes["time"], metrics.sizes["reference_time"]) > _MOST_STEPS:
        notes.append("Series longer than five years show monthly means, but their densities hold every day.")
    return Section("Single points", [*arrange(panels, 2, 2.3, (5, 2)), *notes])


def _series(label: str, reference: xr.DataArray, ours: xr.DataArray, run: str, with_legend: bool) -> Panel:
    def draw(axes: Axes) -> None:
        records = [reference, ours]
        if max(map(len, records)) > _MOST_STEPS:
            records = [_monthly_means(each) for each in records]
        places = years_axis(axes, *(each[each.dims[0]] for each in records))
        for x, values, name, colour in zip(
            places, records, ("reference", run), (REFERENCE_COLOUR, RUN_COLOUR), strict=True
        ):
            step = 1 / 12 if values[values.dims[0]].attrs["long_name"].endswith("month") else 1 / 360
            gaps = np.flatnonzero(np.diff(x) > _LONGEST_LINK * step) + 1
            line(axes, np.insert(x, gaps, np.nan), np.insert(values.values, gaps, np.nan), colour, label=name)
        axes.set(title=label, ylabel="ppmv")
        axes.ticklabel_format(axis="y", useOffset=False)
        if with_legend:
            legend_above(axes)

    return draw


def _monthly_means(series: xr.DataArray) -> xr.DataArray:
    dates = series[series.dims[0]]
    _, first, month, days = np.unique(12 * dates.dt.year + dates.dt.month, True, True, True)
    means = series[first + days // 2].copy(data=series.to_series().groupby(month).mean().to_numpy())
    return means.assign_coords({dates.name: means[dates.name].assign_attrs(long_name="middle of each month")})


def _density(reference: xr.DataArray, ours: xr.DataArray) -> Panel:
    def draw(axes: Axes) -> None:
        samples = [each.values[np.isfinite(each.values)].astype(float) for each in (reference, ours)]
        bins = np.histogram_bin_edges(np.concatenate(samples), int(np.clip(len(samples[0]) ** 0.5, 5, 40)))
        for values, colour in zip(samples, (REFERENCE_COLOUR, RUN_COLOUR), strict=True):
            axes.stairs(np.histogram(values, bins, density=True)[0], bins, color=colour)
        axes.set(xlabel="ppmv", ylabel="Density (1/ppmv)")
        axes.locator_params(nbins=4)

    return draw


def anomaly_section(metrics: xr.Dataset, run: str) -> Section | None:
    """Of the tropics, or of the whole area if that does not hold them."""
    is_tropical = "tropics" in metrics["region"].values
    region = metrics.sel(region="tropics" if is_tropical else "whole")
    layers = Levels(vertical_of(metrics["level"]), metrics["level"].values[None]).layers()
    below_mesosphere = [level for name, levels in layers.items() if "above" not in name for level in levels]
    fields = [region[name].isel(level=below_mesosphere) for name in ("reference_anomaly", "anomaly")]
    if len(below_mesosphere) < 2 or not all(map(has_data, fields)):
        return None
    reach = float(np.nanpercentile(np.abs(fields[0]), 99)) or 1.0

    def panel(field: xr.DataArray, name: str) -> Panel:
        def draw(axes: Axes) -> None:
            shown = trimmed(field, "level")
            (x,) = years_axis(axes, shown[shown.dims[0]])
            shade(axes, x, up(axes, shown["level"]), shown.values.T, "%", 0, (-reach, reach))
            axes.set_title(f"{region['region_label'].item()}: {name}")

        return draw

    note = "Departures of monthly means from the annual cycle. Grey has no data."
    note += " The QBO shows as bands that slope down." if is_tropical else ""
    return Section("Anomalies", [note, *arrange([panel(fields[0], "reference"), panel(fields[1], run)], 1, 2.7)])
