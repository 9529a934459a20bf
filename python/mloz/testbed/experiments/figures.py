"""The experiments' plots."""

import numpy as np
from matplotlib.figure import Figure

from mloz.report.figures import COLOURS, panels, section
from mloz.testbed.experiments import design, scores
from mloz.testbed.experiments.climates import CONTROL, RECOVERY
from mloz.testbed.experiments.results import CHEMISTRY, Results

_LABELS = (CHEMISTRY, design.DEFAULT, design.MONTHLY, design.PAPER, design.LINOZ, design.FIXED, design.NO_FORCING)
_COLOUR = dict(zip(_LABELS, COLOURS, strict=False))


def error_sections(results: Results) -> Figure:
    """Against the first host's chemistry: the bias in the control and under 4xCO2, and the error of the response."""
    wanted = [(design.DEFAULT, False), (design.LINOZ, False), (design.DEFAULT, True)]
    rows = [
        (f"{label}{', transferred' if second_host else ''}", runs, references)
        for label, second_host in wanted
        if (runs := results.pair(label, second_host)) and (references := results.pair(CHEMISTRY))
    ]
    figure, axes = panels(len(rows), 3, height=2.7)
    for row, (name, runs, references) in enumerate(rows):
        world = runs[0].world
        shown = world.sea_heights <= 50e3
        fields = [
            ("control", scores.bias(runs[0], references[0]), "%", 8),
            ("4xCO2", scores.bias(runs[1], references[1]), "%", 8),
            ("response", scores.ozone_response_error(runs, references), "ppmv", 0.3),
        ]
        for panel, (title, field, unit, reach) in zip(axes[3 * row :], fields, strict=False):
            heights = world.sea_heights[shown]
            section(panel, world.grid.lat, heights, "height", field[shown], "", unit, 0, (-reach, reach))
            panel.set_title(f"{name}: {title}", fontsize=10)
    return figure


def feedback(results: Results) -> Figure:
    """The tropical warming under 4xCO2, the control's global column, and the ozone hole's recovery."""
    figure, (profile, control, recovery) = panels(1, 3, height=4.2, width=13)
    for label in _LABELS:
        # Chemistry is drawn broad, so that it shows behind the schemes that follow it closely.
        colour, width = _COLOUR[label], 3 if label == CHEMISTRY else 1.2
        if runs := results.pair(label):
            world = runs[0].world
            tropical, shown = np.abs(world.grid.lat) < np.abs(world.grid.lat).min() + 1, world.sea_heights <= 55e3
            warming = scores.warming(runs)[shown][:, tropical].mean(axis=1)
            profile.plot(warming, world.sea_heights[shown] / 1000, color=colour, linewidth=width, label=label)
        if means := results.means.get((label, CONTROL)):
            years = np.arange(len(means.columns)) + 1
            control.plot(years, means.global_column, color=colour, linewidth=width, label=label)
        if means := results.means.get((label, RECOVERY)):
            years = np.arange(len(means.columns)) + 1
            recovery.plot(years, means.spring_column("south"), color=colour, linewidth=width, label=label)
    profile.set(title="Tropical temperature response to 4xCO2", xlabel="K", ylabel="Height (km)")
    control.set(title="Global column ozone in the control", xlabel="Year", ylabel="DU")
    recovery.set(title="Antarctic spring, as chlorine falls", xlabel="Year", ylabel="DU")
    lines = {str(line.get_label()): line for panel in (control, recovery) for line in panel.get_lines()}
    figure.legend(lines.values(), lines.keys(), loc="outside lower center", ncols=len(lines), frameon=False)
    return figure
