"""Panels that suit the data at hand: sections for a grid, profiles for a station, and nothing where it has no data."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import cftime
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mloz.arrays import Floats
from mloz.geometry.labels import latitude_label
from mloz.geometry.levels import Vertical
from mloz.report.figures import COLOURS, latitude_axis, level_axis, shade

Panel: TypeAlias = Callable[[Axes], None]
REFERENCE_COLOUR, RUN_COLOUR, GUIDE_COLOUR = COLOURS[0], COLOURS[1], COLOURS[-1]
# In inches. Working the margins out from the labels would take longer than drawing them.
_PAGE_WIDTH, _WIDEST_PANEL, _LEFT, _RIGHT, _ABOVE, _BELOW = 11.0, 5.5, 0.75, 0.45, 0.35, 0.55


def arrange(
    panels: Sequence[Panel | None], columns: int, height: float = 3.2, widths: Sequence[float] | None = None
) -> list[Figure]:
    """One figure of the panels that exist, or no figure. Panels with `widths`, or in one column, span the page."""
    shown = [panel for panel in panels if panel]
    if not shown:
        return []
    across = min(columns, len(shown))
    width = _PAGE_WIDTH if columns == 1 else min(_PAGE_WIDTH, across * _WIDEST_PANEL)
    rows, edges = math.ceil(len(shown) / across), np.cumsum([0, *(widths or [1] * across)])
    figure, edges = Figure(figsize=(width, height * rows), dpi=150), width * edges / edges[-1]
    for number, panel in enumerate(shown):
        row, place = divmod(number, across)
        left, bottom = edges[place] + _LEFT, (rows - 1 - row) * height + _BELOW
        size = np.array([left, bottom, edges[place + 1] - _RIGHT - left, height - _ABOVE - _BELOW])
        axes = figure.add_axes(tuple(size / [width, height * rows, width, height * rows]))
        # Most of the time goes on making ticks, and on measuring them to place the titles.
        axes.locator_params(nbins=5)
        panel(axes)
        axes.set_title(axes.get_title(), y=1)
    return [figure]


def has_data(values: xr.DataArray) -> bool:
    return bool(np.isfinite(values.values).any())


def trimmed(values: xr.DataArray, dim: str) -> xr.DataArray:
    """Without the stretches at either end of `dim` that have no data."""
    present = np.flatnonzero(values.notnull().any([other for other in values.dims if other != dim]))
    return values.isel({dim: slice(present[0], present[-1] + 1)})


def vertical_of(levels: xr.DataArray) -> Vertical:
    return "height" if levels.attrs["units"] == "m" else "pressure"


def up(axes: Axes, levels: xr.DataArray) -> Floats:
    """Makes the y axis show these levels, and returns their places on it."""
    return level_axis(axes, levels.values, vertical_of(levels))


def along(axes: Axes, lat: xr.DataArray) -> Floats:
    """Makes the x axis show these latitudes, and returns their places on it. Stations get a place each."""
    if lat.attrs["long_name"] != "stations":
        latitude_axis(axes)
        return lat.values
    places = np.arange(len(lat), dtype=float)
    named = slice(None, None, math.ceil(len(lat) / 5))
    axes.set_xticks(places[named], [latitude_label(round(each, 1)) for each in lat.values[named]])
    axes.set_xlabel("Stations")
    return places


def years_axis(axes: Axes, *records: xr.DataArray) -> list[Floats]:
    """Makes the x axis show the dates of these records, and returns each one's places on it."""
    places = [np.array([_in_years(date) for date in dates.values]) for dates in records]
    first, last = min(each[0] for each in places), max(each[-1] for each in places)
    if last - first > 2:
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
        axes.xaxis.set_major_formatter("{x:.0f}")
    elif last - first > 0.2:
        months = np.arange(math.ceil(12 * first), 12 * last).astype(int)
        months = months[:: math.ceil(len(months) / 6)]
        axes.set_xticks(months / 12, [f"{month // 12:04d}-{month % 12 + 1:02d}" for month in months])
    else:
        named = slice(None, None, math.ceil(len(places[0]) / 5))
        axes.set_xticks(places[0][named], records[0][named].dt.strftime("%Y-%m-%d").values)
    return places


def _in_years(date: cftime.datetime) -> float:
    return float(date.year + (date.month - 1 + (date.day - 1 + date.hour / 24) / date.daysinmonth) / 12)


def legend_above(axes: Axes) -> None:
    """Beside the title, where it hides no data."""
    axes.set_title(axes.get_title(), loc="left")
    axes.set_title("")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderpad=0, fontsize="small")


def line(axes: Axes, x: Floats, values: Floats, colour: str, **style: Any) -> None:
    """Gaps stay open, and a value between two gaps shows as a dot."""
    present = np.pad(np.isfinite(values), 1)
    alone = present[1:-1] & ~present[:-2] & ~present[2:]
    axes.plot(x, values, color=colour, linewidth=0.9, marker=".", markersize=3, markevery=alone.tolist(), **style)


def section(
    values: xr.DataArray,
    title: str,
    label: str,
    centre: float | None = None,
    limits: tuple[float, float] | None = None,
    marked: xr.DataArray | None = None,
    uncertainty: xr.DataArray | None = None,
) -> Panel | None:
    """Of (level, lat), with dots where `marked`. One latitude or one level gives a line, within its `uncertainty`."""
    if not has_data(values):
        return None
    shown = trimmed(values, "level")
    dots = np.zeros(shown.shape, bool) if marked is None else marked.sel(level=shown.level).values
    spread = np.nan if uncertainty is None else uncertainty.sel(level=shown.level).values.ravel()
    flat = shown.values.ravel()

    def draw(axes: Axes) -> None:
        axes.set_title(title)
        if shown.sizes["lat"] == 1:
            y = up(axes, shown.level)
            axes.plot(flat, y, ".-", color=RUN_COLOUR)
            axes.fill_betweenx(y, flat - spread, flat + spread, color=RUN_COLOUR, alpha=0.2, linewidth=0)
            axes.set_xlabel(label)
            if centre is not None:
                axes.axvline(centre, color=GUIDE_COLOUR, linewidth=0.8)
        elif shown.sizes["level"] == 1:
            axes.errorbar(along(axes, shown.lat), flat, spread, fmt=".", color=RUN_COLOUR)
            axes.set_ylabel(label)
        else:
            x, y = along(axes, shown.lat), up(axes, shown.level)
            shade(axes, x, y, shown.values, label, centre, limits)
            level, band = np.nonzero(dots)
            axes.plot(x[band], y[level], ".", color="white", markeredgecolor="black", markeredgewidth=0.4, markersize=4)

    return draw
