"""The report on future changes with and without correction: figures 7 to 9 of the surface-bias paper."""

from pathlib import Path
from typing import Any

import numpy as np

from mloz.report import Findings, Section, Table, number
from mloz.report.figures import COLOURS, literal, panels
from mloz.surface.pages.maps import draw_map
from mloz.surface.seasons import SEASONS, SeasonalMeans


def report_changes(
    metrics: dict[str, Any], present: SeasonalMeans, future: SeasonalMeans, notes: list[str], folder: Path
) -> dict[str, Any]:
    grid, units, regional = present.grid, metrics["units"], metrics["change"]
    now, later = present.means(grid), future.means(grid)
    change = later - now
    findings = Findings("Future surface ozone, with and without correction", metrics=metrics)
    bars, axes = panels(1, len(regional), height=3)
    for panel, (name, values) in zip(axes, regional.items(), strict=True):
        for side, kind in enumerate(("raw", "corrected")):
            heights = [values[season][kind] for season in SEASONS]
            panel.bar(np.arange(len(SEASONS)) + 0.4 * side - 0.2, heights, 0.4, color=COLOURS[1 + side], label=kind)
        panel.set_xticks(range(len(SEASONS)), SEASONS, rotation=60)
        panel.set(title=name)
    limits = [limit for panel in axes for limit in panel.get_ylim()]
    for panel in axes:
        panel.set_ylim(min(limits), max(limits))
    axes[0].set(ylabel=literal(f"Change ({units or 'ozone units'})"))
    bars.legend(*axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    text = "Future minus present, weighted by area, raw / corrected. Regions are boxes that include sea."
    findings.sections.append(Section("Regional changes", [text, change_table(findings.metrics), bars]))

    winter_and_summer = (0, 2)
    for title, fields, names in (
        ("The change", change, ("Raw change", "Corrected change")),
        ("The learned bias", np.stack([now[0] - now[1], later[0] - later[1]]), ("Present bias", "Future bias")),
    ):
        figure, axes = panels(2, 2, height=2.9)
        reach = float(np.percentile(np.abs(np.nan_to_num(fields)), 99))
        for panel, (season, side) in zip(axes, ((s, k) for s in winter_and_summer for k in (0, 1)), strict=True):
            draw_map(panel, grid, fields[side, season], f"{names[side]}, {SEASONS[season]}", units, reach)
        findings.sections.append(Section(title, [figure]))
    findings.sections.append(Section("Samples", notes))
    return findings.write(folder)


def change_table(metrics: dict[str, Any]) -> Table:
    rows = [
        [region, *(" / ".join(number(value, 2) for value in pair.values()) for pair in seasons.values())]
        for region, seasons in metrics["change"].items()
    ]
    return Table([f"Raw / corrected change ({metrics['units'] or 'ozone units'})", *SEASONS], rows)
