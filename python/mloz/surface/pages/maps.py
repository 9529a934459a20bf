"""Maps of values at cells or stations."""

import numpy as np
from matplotlib.axes import Axes

from mloz.arrays import Floats
from mloz.geometry.grid import Grid
from mloz.geometry.labels import latitude_label, longitude_label
from mloz.report.figures import literal, shade


def draw_map(axes: Axes, grid: Grid, values: Floats, title: str, units: str, reach: float | None = None) -> None:
    """The colours diverge from zero."""
    reach = reach or float(np.percentile(np.abs(np.nan_to_num(values)), 99)) or 1.0
    lattice, label = grid.rectilinear, literal(units or "ozone units")
    if lattice is not None and min(lattice.column.shape) > 1:
        lon = (lattice.lon + 180) % 360 - 180
        order = np.argsort(lon)
        shade(axes, lon[order], lattice.lat, values[lattice.column[:, order]], label, 0, (-reach, reach))
    else:
        lon, size = (grid.lon + 180) % 360 - 180, float(np.clip(2e4 / len(grid), 1, 60))
        dots = axes.scatter(
            lon,
            grid.lat,
            size,
            values,
            cmap="RdBu_r",
            vmin=-reach,
            vmax=reach,
            edgecolors="grey",
            linewidths=size / 100,
        )
        axes.figure.colorbar(dots, ax=axes, label=label)
    axes.set(title=literal(title))
    axes.xaxis.set_major_formatter(lambda lon, _: longitude_label(lon))
    axes.yaxis.set_major_formatter(lambda lat, _: latitude_label(lat))
