"""Tables and panels that suit the data: sections for a grid, profiles for a station, and nothing for no data."""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mloz.arrays import Floats
from mloz.evaluation.metrics import Metric
from mloz.geometry.labels import latitude_label
from mloz.geometry.levels import Vertical
from mloz.geometry.timeline import Timeline
from mloz.report import Table, number
from mloz.report.figures import COLOURS, latitude_axis, level_axis, shade

Panel: TypeAlias = Callable[[Axes], None]
"""Draws one panel on the axes that `arrange` gives it."""

REFERENCE_COLOUR = COLOURS[0]
RUN_COLOUR = COLOURS[1]
GUIDE_COLOUR = COLOURS[-1]

# In inches. Working the margins out from the labels would take longer than drawing them.
_PAGE_WIDTH = 11.0
_MAX_PANEL_WIDTH = 5.5
_LEFT_MARGIN = 0.75
_RIGHT_MARGIN = 0.45
_TOP_MARGIN = 0.35
_BOTTOM_MARGIN = 0.55

# A time axis that is longer than this, in years, is labelled with years or with months.
_MIN_SPAN_FOR_YEARS = 2
_MIN_SPAN_FOR_MONTHS = 0.2


def layer_table(metrics: xr.Dataset, listed: Sequence[Metric], decimals: int) -> Table:
    """Return the listed metrics that have a heading, with a row for each layer that has the first of them."""
    headings = {metric.name: metric.heading for metric in listed if metric.heading}
    rows = []
    for layer in metrics[listed[0].name].dropna("layer")["layer"].values:
        of_layer = metrics.sel(layer=layer)
        cells = [table_cell(of_layer, name, decimals) for name in headings]
        rows.append([layer, *cells])
    return Table(["Layer", *headings.values()], rows)


def table_cell(metrics: xr.Dataset, name: str, decimals: int) -> str:
    """Return a single number of the dataset as text, with its uncertainty if it has one."""
    text = number(metrics[name], decimals)
    uncertainty = metrics.get(f"{name}_uncertainty")
    if uncertainty is None or not has_data(metrics[name]):
        return text
    return f"{text} ± {number(uncertainty, decimals)}"


def arrange(
    panels: Sequence[Panel | None], columns: int, height: float = 3.2, widths: Sequence[float] | None = None
) -> list[Figure]:
    """Return one figure of the panels that exist, or no figure. `height` is a row's, and `widths` are relative."""
    shown = [panel for panel in panels if panel]
    if not shown:
        return []
    across = min(columns, len(shown))
    rows = math.ceil(len(shown) / across)
    width = _PAGE_WIDTH if columns == 1 else min(_PAGE_WIDTH, across * _MAX_PANEL_WIDTH)
    figure = Figure(figsize=(width, height * rows), dpi=150)
    relative_edges = np.cumsum([0, *(widths or [1] * across)])
    edges = width * relative_edges / relative_edges[-1]

    for place, panel in enumerate(shown):
        row, column = divmod(place, across)
        left = edges[column] + _LEFT_MARGIN
        bottom = (rows - 1 - row) * height + _BOTTOM_MARGIN
        panel_width = edges[column + 1] - _RIGHT_MARGIN - left
        panel_height = height - _TOP_MARGIN - _BOTTOM_MARGIN
        in_inches = np.array([left, bottom, panel_width, panel_height])
        axes = figure.add_axes(tuple(in_inches / np.tile(figure.get_size_inches(), 2)))
        # Most of the time goes on making ticks, and on measuring them to place the titles.
        axes.locator_params(nbins=5)
        panel(axes)
        axes.set_title(axes.get_title(), y=1)
    return [figure]


def has_data(values: xr.DataArray) -> bool:
    return bool(np.isfinite(values.values).any())


def trimmed(values: xr.DataArray, dim: str) -> xr.DataArray:
    """Return the values without the stretches at either end of `dim` that have no data."""
    other_dims = [other for other in values.dims if other != dim]
    present = np.flatnonzero(values.notnull().any(other_dims))
    return values.isel({dim: slice(present[0], present[-1] + 1)})


def vertical_of(levels: xr.DataArray) -> Vertical:
    return "height" if levels.attrs["units"] == "m" else "pressure"


def levels_on_y(axes: Axes, levels: xr.DataArray) -> Floats:
    """Make the y axis show these levels, and return their places on it."""
    return level_axis(axes, levels.values, vertical_of(levels))


def latitudes_on_x(axes: Axes, lat: xr.DataArray) -> Floats:
    """Make the x axis show these latitudes, and return their places on it. Stations get a place each."""
    if lat.attrs["long_name"] != "stations":
        latitude_axis(axes)
        return lat.values
    places = np.arange(len(lat), dtype=float)
    labelled = _at_most(5, len(lat))
    axes.set_xticks(places[labelled], [latitude_label(round(each, 1)) for each in lat.values[labelled]])
    axes.set_xlabel("Stations")
    return places


def dates_on_x(axes: Axes, *records: xr.DataArray) -> list[Floats]:
    """Make the x axis show the dates of these records, and return each one's places on it, in years."""
    places = [_in_years(dates) for dates in records]
    first = min(years[0] for years in places)
    last = max(years[-1] for years in places)
    if last - first > _MIN_SPAN_FOR_YEARS:
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
        axes.xaxis.set_major_formatter("{x:.0f}")
    elif last - first > _MIN_SPAN_FOR_MONTHS:
        months = Timeline("standard", "month", np.arange(math.ceil(12 * first), math.ceil(12 * last)))
        months = months[_at_most(6, len(months))]
        axes.set_xticks(months.index / 12, [months.label(row) for row in range(len(months))])
    else:
        labelled = _at_most(5, len(places[0]))
        axes.set_xticks(places[0][labelled], records[0][labelled].dt.strftime("%Y-%m-%d").values)
    return places


def _at_most(labels: int, count: int) -> slice:
    """Return which of `count` places get one of so many labels."""
    return slice(None, None, math.ceil(count / labels))


def _in_years(dates: xr.DataArray) -> Floats:
    """Return dates as years with a fraction, in which every month is a twelfth."""
    years = []
    for date in dates.values:
        elapsed_days = date.day - 1 + date.hour / 24
        elapsed_months = date.month - 1 + elapsed_days / date.daysinmonth
        years.append(date.year + elapsed_months / 12)
    return np.array(years)


def legend_above(axes: Axes) -> None:
    """Put the legend beside the title, where it hides no data."""
    axes.set_title(axes.get_title(), loc="left")
    axes.set_title("")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderpad=0, fontsize="small")


def line(axes: Axes, x: Floats, values: Floats, colour: str, label: str) -> None:
    """Draw a series. Gaps stay open, and a value between two gaps shows as a dot."""
    present = np.pad(np.isfinite(values), 1)
    alone = present[1:-1] & ~present[:-2] & ~present[2:]
    axes.plot(x, values, color=colour, linewidth=0.9, marker=".", markersize=3, markevery=alone.tolist(), label=label)


def zonal_panel(
    values: xr.DataArray,
    title: str,
    label: str,
    *,
    centre: float | None = None,
    limits: tuple[float, float] | None = None,
    marked: xr.DataArray | None = None,
    uncertainty: xr.DataArray | None = None,
) -> Panel | None:
    """Return the panel of a field (level, lat), with dots where it is `marked`, or None if it has no data.

    With one latitude or one level it is a line, within its `uncertainty`.
    """
    if not has_data(values):
        return None
    shown = trimmed(values, "level")
    on_a_line = shown.values.ravel()
    spread = np.nan if uncertainty is None else uncertainty.sel(level=shown.level).values.ravel()

    def draw_profile(axes: Axes) -> None:
        y = levels_on_y(axes, shown.level)
        axes.plot(on_a_line, y, ".-", color=RUN_COLOUR)
        axes.fill_betweenx(y, on_a_line - spread, on_a_line + spread, color=RUN_COLOUR, alpha=0.2, linewidth=0)
        axes.set(title=title, xlabel=label)
        if centre is not None:
            axes.axvline(centre, color=GUIDE_COLOUR, linewidth=0.8)

    def draw_one_level(axes: Axes) -> None:
        axes.errorbar(latitudes_on_x(axes, shown.lat), on_a_line, spread, fmt=".", color=RUN_COLOUR)
        axes.set(title=title, ylabel=label)

    def draw_section(axes: Axes) -> None:
        x = latitudes_on_x(axes, shown.lat)
        y = levels_on_y(axes, shown.level)
        axes.set_title(title)
        shade(axes, x, y, shown.values, label, centre, limits)
        dots = np.zeros(shown.shape, bool) if marked is None else marked.sel(level=shown.level).values
        level, band = np.nonzero(dots)
        axes.plot(x[band], y[level], ".", color="white", markeredgecolor="black", markeredgewidth=0.4, markersize=4)

    if shown.sizes["lat"] == 1:
        return draw_profile
    if shown.sizes["level"] == 1:
        return draw_one_level
    return draw_section
