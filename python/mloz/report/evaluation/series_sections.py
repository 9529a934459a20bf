"""The parts of a report about variability: single points, and anomalies through time.

`run` is what the figures call the climate that is judged.
"""

import math
from functools import partial

import cftime
import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from mloz.arrays import Floats
from mloz.geometry.levels import Levels
from mloz.geometry.timeline import DAY_UNITS, Timeline, to_dates
from mloz.report import Section
from mloz.report.evaluation.panels import (
    REFERENCE_COLOUR,
    RUN_COLOUR,
    Panel,
    arrange,
    dates_on_x,
    has_data,
    legend_above,
    levels_on_y,
    line,
    trimmed,
    vertical_of,
)
from mloz.report.figures import shade, symmetric_limits
from mloz.statistics.month_averager import MonthAverager

_MAX_STEPS = 5 * 366  # in a series; a longer one is drawn as monthly means
_MAX_LINK = 1.5  # typical steps that a line may bridge
_MONTHLY = "middle of each month"  # the long name of a monthly record's dates
_MIN_BINS = 5
_MAX_BINS = 40


def points_section(metrics: xr.Dataset, run: str) -> Section:
    """Return the section with the series and the density at each point."""
    is_long = max(metrics.sizes["time"], metrics.sizes["reference_time"]) > _MAX_STEPS
    panels: list[Panel] = []
    notes = []
    for label in metrics["point"].values:
        reference = metrics["reference_series"].sel(point=label)
        series = metrics["series"].sel(point=label)
        if not (has_data(reference) and has_data(series)):
            notes.append(f"There is nothing to compare at {label}.")
            continue
        density = partial(_draw_density, reference.values, series.values)
        if is_long:
            reference = _monthly_means(reference)
            series = _monthly_means(series)
        panels += [partial(_draw_series, label, reference, series, run, with_legend=not panels), density]
    if is_long:
        notes.append("Series longer than five years show monthly means, but their densities hold every day.")
    return Section("Single points", [*arrange(panels, 2, 2.3, widths=(5, 2)), *notes])


def _dates_of(values: xr.DataArray) -> xr.DataArray:
    """Return the dates of values whose first dimension is time. The run and the reference each have their own."""
    return values[values.dims[0]]


def _is_monthly(series: xr.DataArray) -> bool:
    return bool(_dates_of(series).attrs["long_name"] == _MONTHLY)


def _monthly_means(series: xr.DataArray) -> xr.DataArray:
    """Return the mean of whatever days each month has."""
    if _is_monthly(series):
        return series
    dates = _dates_of(series).values
    calendar = dates[0].calendar
    days = np.floor(cftime.date2num(dates, DAY_UNITS, calendar)).astype(int)
    averager = MonthAverager(Timeline(calendar, "day", days), min_coverage=0)
    middles = to_dates(averager.months.bounds.mean(axis=1), calendar)
    return xr.DataArray(averager.add(series.values), [("month", middles, {"long_name": _MONTHLY})])


def _draw_series(
    label: str, reference: xr.DataArray, series: xr.DataArray, run: str, axes: Axes, *, with_legend: bool
) -> None:
    """Draw both series at one point."""
    reference_years, years = dates_on_x(axes, _dates_of(reference), _dates_of(series))
    _draw_with_gaps(axes, reference_years, reference, REFERENCE_COLOUR, "reference")
    _draw_with_gaps(axes, years, series, RUN_COLOUR, run)
    axes.set(title=label, ylabel="ppmv")
    axes.ticklabel_format(axis="y", useOffset=False)
    if with_legend:
        legend_above(axes)


def _draw_with_gaps(axes: Axes, years: Floats, series: xr.DataArray, colour: str, label: str) -> None:
    """Draw a series as a line that breaks wherever the record lacks steps."""
    step = 1 / 12 if _is_monthly(series) else 1 / 360  # years
    gaps = np.flatnonzero(np.diff(years) > _MAX_LINK * step) + 1
    line(axes, np.insert(years, gaps, np.nan), np.insert(series.values, gaps, np.nan), colour, label)


def _draw_density(reference: Floats, series: Floats, axes: Axes) -> None:
    """Draw the histograms of both series, on the same bins."""
    reference = reference[np.isfinite(reference)].astype(float)
    series = series[np.isfinite(series)].astype(float)
    bin_count = int(np.clip(math.sqrt(len(reference)), _MIN_BINS, _MAX_BINS))
    bins = np.histogram_bin_edges(np.concatenate([reference, series]), bin_count)
    for values, colour in ((reference, REFERENCE_COLOUR), (series, RUN_COLOUR)):
        density, _ = np.histogram(values, bins, density=True)
        axes.stairs(density, bins, color=colour)
    axes.set(xlabel="ppmv", ylabel="Density (1/ppmv)")
    axes.locator_params(nbins=4)


def anomaly_section(metrics: xr.Dataset, run: str) -> Section | None:
    """Return the section on the anomalies of the tropics, or of the whole area if that does not hold them."""
    is_tropical = "tropics" in metrics["region"].values
    region = metrics.sel(region="tropics" if is_tropical else "whole")
    levels = Levels(vertical_of(metrics["level"]), metrics["level"].values[None])
    below_mesosphere = []
    for name, in_layer in levels.layers().items():
        if not name.startswith("above"):
            below_mesosphere += in_layer.tolist()
    reference = region["reference_anomaly"].isel(level=below_mesosphere)
    anomaly = region["anomaly"].isel(level=below_mesosphere)
    if len(below_mesosphere) < 2 or not (has_data(reference) and has_data(anomaly)):
        return None
    limits = symmetric_limits(reference.values)

    def draw(field: xr.DataArray, name: str, axes: Axes) -> None:
        shown = trimmed(field, "level")
        (years,) = dates_on_x(axes, _dates_of(shown))
        shade(axes, years, levels_on_y(axes, shown["level"]), shown.values.T, "%", 0, limits)
        axes.set_title(f"{region['region_label'].item()}: {name}")

    note = "Departures of monthly means from the annual cycle. Grey has no data."
    if is_tropical:
        note += " The QBO shows as bands that slope down."
    panels = [partial(draw, reference, "reference"), partial(draw, anomaly, run)]
    return Section("Anomalies", [note, *arrange(panels, 1, 2.7)])
