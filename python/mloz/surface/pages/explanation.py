"""The report on what goes with the bias: figures 5 and 6 of the surface-bias paper."""

from pathlib import Path
from typing import Any

from mloz.arrays import Floats
from mloz.geometry.grid import Grid
from mloz.report import Content, Findings, Section, Table, number
from mloz.report.figures import COLOURS, literal, panels
from mloz.surface.data.samples import SurfaceVariable
from mloz.surface.model.attribution import SET_POINTS, STRONG
from mloz.surface.pages.maps import draw_map

_SIGN_COLOURS = {"positive": COLOURS[1], "negative": COLOURS[2], "weak": COLOURS[-1]}


def report_explanation(
    metrics: dict[str, Any],
    ozone: SurfaceVariable,
    sets: int,
    sites: Grid | None,
    maps: dict[str, Floats],
    folder: Path,
) -> dict[str, Any]:
    """`maps` holds each predictor's sensitivity at the `sites`."""
    findings = Findings(f"What goes with the bias of {ozone.name}", metrics=metrics)
    _add_importance(findings, sets)
    rows = [[name, *(f"{v:.3g}" for v in figures.values())] for name, figures in metrics["sensitivity"].items()]
    content: list[Content] = [
        f"The change in bias ({ozone.units or 'ozone units'}) when one predictor rises by half its standard "
        "deviation in time at each site, for the most important of those that vary.",
        Table(["Predictor", "Mean", "Least", "Most"], rows),
    ]
    if sites is not None and maps:
        figure, axes = panels(-(-len(maps) // 2), 2, height=2.9)
        for panel, (name, values) in zip(axes, maps.items(), strict=False):
            draw_map(panel, sites, values, name, ozone.units)
        for panel in axes[len(maps) :]:
            panel.remove()
        content.append(figure)
    findings.sections.append(Section("Sensitivity", content))
    return findings.write(folder)


def importance_table(ranked: dict[str, dict[str, Any]]) -> Table:
    rows = [
        [name, number(v["percent"], 1), number(v["spread"], 1), number(v["r"], 2), v["sign"]]
        for name, v in ranked.items()
    ]
    return Table(["Predictor", "Importance (%)", "Spread", "r", "Relationship"], rows)


def _add_importance(findings: Findings, sets: int) -> None:
    importance = findings.metrics["importance"]
    names = list(importance["all"])[::-1]
    figure, axes = panels(1, len(importance), height=1.2 + 0.24 * len(names), width=4 + 2.4 * len(importance))
    for panel, (group, ranked) in zip(axes, importance.items(), strict=True):
        percent, spread, sign = ([ranked[name][key] for name in names] for key in ("percent", "spread", "sign"))
        panel.barh(range(len(names)), percent, xerr=spread, color=[_SIGN_COLOURS[each] for each in sign])
        panel.set_yticks(range(len(names)), [literal(name) if panel is axes[0] else "" for name in names])
        panel.set(title=group.capitalize(), xlabel="Importance (%)")
    text = (
        f"Each predictor's share of the mean absolute SHAP value, over {sets} sets of {SET_POINTS} points, with one "
        "standard deviation. r is the correlation between a predictor and its own SHAP values. "
        f"Red marks an r above {STRONG}, and blue one below -{STRONG}. These are associations, not causes."
    )
    findings.sections.append(Section("Importance", [text, figure, importance_table(importance["all"])]))
