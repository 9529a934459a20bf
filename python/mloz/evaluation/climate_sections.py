"""The parts of a report that set one climate beside a reference."""

from typing import NamedTuple, SupportsFloat

import numpy as np

from mloz.arrays import Floats
from mloz.evaluation.climate import Climate
from mloz.evaluation.statistics import OzoneStatistics, trend_per_decade
from mloz.geometry.levels import Levels, Vertical, position_label
from mloz.report import Content, Findings, Section, Table, number
from mloz.report.figures import COLOURS, level_axis, panels, section, shade
from mloz.statistics.weighting import ratio, weighted_mean


class Pair(NamedTuple):
    """`test` is on the reference's latitudes and levels."""

    test: Climate
    reference: Climate
    names: tuple[str, str]

    @classmethod
    def of(cls, test: Climate, reference: Climate, names: tuple[str, str]) -> "Pair":
        return cls(test.like(reference), reference, names)

    @property
    def named(self) -> list[tuple[Climate, str, str]]:
        """Each with its name and colour, the reference first."""
        return [(self.reference, self.names[1], COLOURS[0]), (self.test, self.names[0], COLOURS[1])]

    @property
    def axes(self) -> tuple[Floats, Floats, Vertical]:
        return self.reference.lat, self.reference.positions, self.reference.vertical


def largest(values: Floats) -> float:
    """The value furthest from zero, with its sign."""
    return float(values.flat[np.nanargmax(np.abs(values))]) if np.isfinite(values).any() else np.nan


def add_all(findings: Findings, control: Pair, forced: Pair | None = None) -> None:
    add_climate(findings, control)
    add_column(findings, control)
    add_variability(findings, control)
    if forced:
        add_response(findings, control, forced)


def add_climate(findings: Findings, pair: Pair) -> None:
    test, reference = pair.test, pair.reference
    bias = 100 * (ratio(test.ozone, reference.ozone) - 1)
    spread = ratio(test.deviation, reference.deviation)
    drift = 100 * ratio(test.trend - reference.trend, reference.ozone)
    layers: dict[str, dict[str, SupportsFloat]] = {
        name: {
            "bias_percent": weighted_mean(bias[levels], reference.area, axis=None),
            "largest_bias_percent": largest(bias[levels]),
            "std_ratio": weighted_mean(spread[levels], reference.area, axis=None),
            "drift_percent_per_decade": weighted_mean(drift[levels], reference.area, axis=None),
        }
        for name, levels in Levels(reference.vertical, reference.positions[None]).layers().items()
    }
    findings.metrics["climate"] = layers
    findings.metrics["zonal"] = {
        "latitude": reference.lat,
        reference.vertical: reference.positions,
        "bias_percent": bias,
        "std_ratio": spread,
        "drift_percent_per_decade": drift,
    } | findings.metrics.get("zonal", {})
    figure, axes = panels(2, 2)
    section(axes[0], *pair.axes, reference.ozone, f"Mean ozone, {pair.names[1]}", "ppmv")
    section(axes[1], *pair.axes, bias, "Zonal-mean bias", "%", centre=0)
    section(axes[2], *pair.axes, spread, "Ratio of standard deviations", " / ".join(pair.names), 1, (0.4, 1.6))
    section(axes[3], *pair.axes, drift, "Drift from the reference", "% per decade", centre=0)
    headings = ["Layer", "Mean bias (%)", "Largest bias (%)", "Ratio of standard deviations", "Drift (% per decade)"]
    table = Table(headings, [[name, *(number(value, 2) for value in row.values())] for name, row in layers.items()])
    note = "Drift is the difference between the two trends, each fitted with the seasonal cycle."
    findings.sections.append(Section("Climate", [table, figure, note]))


def add_column(findings: Findings, pair: Pair) -> None:
    test, reference = pair.test, pair.reference
    bias = 100 * (ratio(test.column, reference.column) - 1)
    means = [float(weighted_mean(each.column, reference.area)) for each in (test, reference)]
    trends = [float(trend_per_decade(each.column_series, each.statistics.months)) for each in (test, reference)]
    findings.metrics["column"] = {
        "du": means[0],
        "reference_du": means[1],
        "bias_du": means[0] - means[1],
        "largest_bias_percent": largest(bias),
        "drift_du_per_decade": trends[0] - trends[1],
    }
    figure, axes = panels(1, 3, height=3)
    for climate, name, colour in pair.named:
        axes[0].plot(climate.lat, climate.column, ".-", color=colour, label=name)
        axes[2].plot((climate.statistics.months + 0.5) / 12, climate.column_series, color=colour, linewidth=0.9)
    axes[0].set(xlabel="Latitude (°N)", ylabel="DU", title="Column ozone")
    axes[0].legend(frameon=False)
    axes[1].plot(reference.lat, bias, ".-", color=COLOURS[1])
    axes[1].axhline(0, color=COLOURS[-1], linewidth=0.8)
    axes[1].set(xlabel="Latitude (°N)", ylabel="%", title="Bias")
    axes[2].set(xlabel="Year", ylabel="DU", title="Global mean")
    axes[2].ticklabel_format(useOffset=False)
    axes[2].locator_params(axis="x", nbins=4)
    text = (
        f"The global mean is {means[0]:.1f} DU against {means[1]:.1f} DU, and drifts from it by "
        f"{number(trends[0] - trends[1], 2)} DU per decade. Columns hold only the levels that have data."
    )
    if reference.vertical == "height":
        text += " Their pressures are hydrostatic, from the mean temperature or else 240 K."
    findings.sections.append(Section("Column ozone", [text, figure]))


def add_variability(findings: Findings, pair: Pair) -> None:
    own = pair.reference.statistics
    figure, axes = panels(len(own.places), 2, height=2.1)
    axes[0].get_gridspec().set_width_ratios([3, 1])  # type: ignore[union-attr]
    for point, (level, column) in enumerate(own.places):
        series, density = axes[2 * point], axes[2 * point + 1]
        samples = [climate.statistics.series[point] for climate, _, _ in pair.named]
        samples = [values[np.isfinite(values)] for values in samples]
        bins = np.histogram_bin_edges(
            np.concatenate(samples).astype(float), int(np.clip(len(samples[0]) ** 0.5, 5, 40))
        )
        for (climate, name, colour), values in zip(pair.named, samples, strict=True):
            series.plot(*_thinned(climate.statistics, point), color=colour, linewidth=0.8, label=name)
            if len(values):
                density.stairs(np.histogram(values, bins, density=True)[0], bins, color=colour)
        height = position_label(own.levels.positions[column, level], own.levels.vertical)
        series.set(title=f"{own.grid.lat[column]:.4g}°N, {own.grid.lon[column]:.4g}°E, {height}", ylabel="ppmv")
        series.ticklabel_format(useOffset=False)
        density.set(ylabel="Density (1/ppmv)")
    axes[0].legend(frameon=False, ncols=2)
    axes[-2].set(xlabel="Year")
    axes[-1].set(xlabel="ppmv")

    tropics, axes = panels(2, 1, height=2.7)
    fields = [climate.tropical_anomalies() for climate, _, _ in pair.named]
    reach = float(np.percentile(np.abs(np.nan_to_num(fields[0])), 99)) or 1.0
    for panel, field, (climate, name, _) in zip(axes, fields, pair.named, strict=True):
        levels = climate.statistics.levels
        shown = np.concatenate(
            [run for layer, run in levels.layers().items() if "above" not in layer] or [np.zeros(1, int)]
        )
        y = level_axis(panel, levels.typical[shown], levels.vertical)
        shade(panel, (climate.statistics.months + 0.5) / 12, y, field.T[shown], "%", 0, (-reach, reach))
        panel.set(title=f"Tropical ozone anomaly, {name}", xlabel="Year")
        panel.ticklabel_format(axis="x", useOffset=False)
    findings.sections.append(Section("Single points", ["Series longer than five years show monthly means.", figure]))
    note = "Departures from the seasonal cycle within 10° of the equator. The QBO shows as bands that slope down."
    findings.sections.append(Section("The tropics", [note, tropics]))


def _thinned(statistics: OzoneStatistics, point: int) -> tuple[Floats, Floats]:
    times, values = statistics.times, statistics.series[point]
    if len(statistics.months) <= 60:
        return times.months // 12 + times.season().phase, values
    month = np.searchsorted(statistics.months, times.months)
    means = ratio(np.bincount(month, np.nan_to_num(values)), np.bincount(month, np.isfinite(values)))
    return (statistics.months + 0.5) / 12, means


def add_response(findings: Findings, control: Pair, forced: Pair) -> None:
    """Forced minus control, of both and of their difference."""
    after = [climate.like(control.reference) for climate in (forced.test, forced.reference)]
    findings.metrics["response"] = {}
    content: list[Content] = []
    for quantity, unit in (("ozone", "ppmv"), ("temperature", "K")):
        test, reference = (
            getattr(later, quantity) - getattr(before, quantity)
            for later, before in zip(after, (control.test, control.reference), strict=True)
        )
        if np.isnan(test - reference).all():
            content.append(f"The {quantity} response needs {quantity} in all four runs.")
            continue
        error = largest(test - reference)
        findings.metrics["response"][quantity] = {f"largest_{unit}": largest(reference), f"largest_error_{unit}": error}
        # Offline, both have the same temperature.
        figure, axes = panels(1, 3) if error else panels(1, 1, width=4.5)
        reach = abs(largest(reference)) or 1.0
        section(
            axes[0], *control.axes, reference, f"{quantity.capitalize()}, {control.names[1]}", unit, 0, (-reach, reach)
        )
        if error:
            section(axes[1], *control.axes, test, control.names[0].capitalize(), unit, 0, (-reach, reach))
            section(axes[2], *control.axes, test - reference, "Difference", unit, centre=0)
            content.append(f"The largest error in the {quantity} response is {error:.2f} {unit}.")
        content.append(figure)
    findings.sections.append(Section("Response to the forcing", content))
