"""`mloz testbed`: run the experiments, and report them beside the paper's figures."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from mloz.coefficients import load
from mloz.coefficients.summary import noise_gain
from mloz.errors import MlozError
from mloz.io.output import PathLike
from mloz.report import Content, Findings, Section, Table, check_folder, number
from mloz.report.evaluation import compare
from mloz.report.figures import COLOURS, panels, section
from mloz.runtime.progress import Progress, silent
from mloz.runtime.threads import available_cores
from mloz.stability.verdict import check
from mloz.testbed.atmosphere.simulation import FIRST_YEAR
from mloz.testbed.experiments import design
from mloz.testbed.experiments.running import Folder, run_all
from mloz.testbed.experiments.scores import Errors, Scheme

_NOISE = "Full chemistry, other weather"
_SCHEMES = {
    _NOISE: ("noise-control", "noise-4xco2"),
    "mloz": ("mloz-control", "mloz-4xco2"),
    "mloz --seasonal": ("seasonal-control", "seasonal-4xco2"),
    "Linoz-type": ("linoz-control", "linoz-4xco2"),
    "Fixed control ozone": ("fixed-control", "fixed-4xco2"),
    "Control set under 4xCO2": ("mloz-control", "misused-mloz-4xco2"),
    "Control set under 4xCO2, seasonal": ("seasonal-control", "misused-seasonal-4xco2"),
    "Transferred": ("host2-mloz-control", "host2-mloz-4xco2"),
    "Transferred, seasonal": ("host2-seasonal-control", "host2-seasonal-4xco2"),
    "Transferred, mean only": ("host2-mean-control", "host2-mean-4xco2"),
    "Transferred, mean only, seasonal": ("host2-seasonal-mean-control", "host2-seasonal-mean-4xco2"),
    "Transferred, mean only, alphas from 300": ("host2-damped-mean-control", "host2-damped-mean-4xco2"),
}
_SINGLE_RUNS = {
    "Pooled set, CO2 rising 1% a year": ("pooled-mloz-ramp", "chemistry-ramp", "mloz-pooled"),
    "Pooled seasonal set, CO2 rising 1% a year": ("pooled-seasonal-ramp", "chemistry-ramp", "seasonal-pooled"),
    "No gravity waves, published alphas": ("smooth-mloz", "chemistry-smooth", "smooth-mloz"),
    "No gravity waves, alphas from 300": ("smooth-damped", "chemistry-smooth", "smooth-damped"),
}
_PAPER = {"The paper, same host": (10, 10, 7.5, 0.9, 1.6), "The paper, transferred": (2.5, 6, 4.5, 0.35, 1.6)}


def testbed(
    output: PathLike, *, quick: bool = False, workers: int | None = None, progress: Progress = silent
) -> dict[str, Any]:
    """Write the runs, the sets, report.html and metrics.json into the folder `output`, and return the metrics."""
    if workers is not None and workers < 1:
        raise MlozError(f"--workers must be at least 1, not {workers}")
    folder = Folder(check_folder(output, []), design.QUICK if quick else design.FULL)
    return report(folder, run_all(folder, workers or available_cores(), progress))


def report(folder: Folder, runaways: dict[str, int]) -> dict[str, Any]:
    schemes = {name: Scheme.of(folder, *runs) for name, runs in _SCHEMES.items() if not runaways.keys() & set(runs)}
    findings = Findings("The paper's experiments on the mloz test atmosphere")
    findings.warnings.append("This is a small test atmosphere, not UKESM or ICON.")
    if folder.scale == design.QUICK:
        findings.warnings.append("A quick run is a few years long: its errors are mostly weather.")
    findings.metrics = {
        "schemes": {name: scheme.figures() for name, scheme in schemes.items()},
        "single_runs": {name: _single_run(folder, *parts, runaways) for name, parts in _SINGLE_RUNS.items()},
        "noise_gain": {name: noise_gain(load(folder.coefficients(f"{name}-control"))) for name in design.VARIANTS},
        "loop_gain": _loop_gains(folder),
        "temperature_response_K_with_the_same_weather": {
            name: scheme.largest_warming_difference(schemes[_NOISE])
            for name, scheme in schemes.items()
            if not name.startswith(("Transferred", _NOISE))
        },
        "ran_away_on_day": runaways,
    }
    note = "The largest error in the zonal and time mean up to 50 km. Climatologies count from the tropopause up."
    findings.sections.append(Section("Largest errors", [note, error_table(findings.metrics)]))
    rows = [
        [name, *(number(value, 0 if key == "ran_away_on_day" else 2) for key, value in run.items())]
        for name, run in findings.metrics["single_runs"].items()
    ]
    headings = ["Run", "Stratosphere (%)", "Column (%)", "Noise gain", "Ran away on day"]
    findings.sections.append(Section("Beyond the paper", [Table(headings, rows)]))
    findings.sections.append(_causes(findings.metrics))
    findings.sections.append(Section("Where the errors lie", [error_sections(schemes)]))
    findings.sections.append(Section("Feedback and drift", [feedback_figure(folder, schemes)]))
    if "mloz" in schemes:
        days = (folder.daily(f"{source}-{climate}") for climate in design.CLIMATES for source in ("mloz", "chemistry"))
        run, reference, forced, forced_reference = days
        period = f"{FIRST_YEAR + folder.scale.years - folder.scale.compared_years}:"
        details = folder.path / "mloz-against-chemistry"
        compare(run, reference, details, forced=forced, forced_against=forced_reference, period=period)
    return findings.write(folder.path)


def _loop_gains(folder: Folder) -> dict[str, float]:
    first = ["mloz-control", "seasonal-control", "smooth-mloz", "smooth-damped"]
    second = [f"host2-{name}-control" for name in design.TRANSFERS]
    return {name: check(folder.coefficients(name)).loop_gain for name in first + second}


def _causes(metrics: dict[str, Any]) -> Section:
    def table(headings: list[str], key: str) -> Table:
        return Table(headings, [[name, number(value, 2)] for name, value in metrics[key].items()])

    content: list[Content] = [
        "The temperature response again, against full chemistry with the same weather, which leaves only ozone's part.",
        table(["Ozone from", "Largest error (K)"], "temperature_response_K_with_the_same_weather"),
        "The loop gain is the share of a lasting temperature anomaly that comes back through predicted ozone and its "
        "heating, in the worst column. Errors grow by 1 / (1 - gain).",
        table(["Set", "Loop gain"], "loop_gain"),
    ]
    return Section("Causes", content)


def _single_run(folder: Folder, run: str, reference: str, used_set: str, runaways: dict[str, int]) -> dict[str, Any]:
    errors = None if run in runaways else Errors.of(folder, run, reference)
    return {
        "stratosphere_percent": errors and errors.largest_stratospheric_bias(),
        "column_percent": errors and errors.largest_column_bias(),
        "noise_gain": noise_gain(load(folder.coefficients(used_set))),
        "ran_away_on_day": runaways.get(run),
    }


def error_table(metrics: dict[str, Any]) -> Table:
    headings = ["Ozone from", "Control (%)", "4xCO2 (%)", "Column (%)", "Ozone response (ppmv)"]
    headings += ["Temperature response (K)", "Drift (DU/decade)"]
    rows = [[name, *map(str, figures), ""] for name, figures in _PAPER.items()]
    for name in _SCHEMES:
        if name not in metrics["schemes"]:
            rows.append([name, "ran away", *[""] * 5])
            continue
        *errors, drift, spread = metrics["schemes"][name].values()
        rows.append([name, *(number(error, 2) for error in errors), f"{number(drift, 2)} ± {number(spread, 2)}"])
    return Table(headings, rows)


def error_sections(schemes: dict[str, Scheme]) -> Figure:
    names = [name for name in (*list(_SCHEMES)[:3], "Transferred") if name in schemes]
    figure, axes = panels(len(names), 3, height=2.7)
    for row, name in enumerate(names):
        scheme, world = schemes[name], schemes[name].control.world
        shown = world.sea_heights <= 50e3
        fields = (scheme.control.bias, scheme.forced.bias, scheme.ozone_response)
        scales = (("control", "%", 8), ("4xCO2", "%", 8), ("response", "ppmv", 0.3))
        for panel, field, (title, unit, reach) in zip(axes[3 * row :], fields, scales, strict=False):
            place = (world.grid.lat, world.sea_heights[shown], "height")
            section(panel, *place, field[shown], "", unit, 0, (-reach, reach))  # type: ignore[arg-type]
            panel.set_title(f"{name}: {title}", fontsize=10)
    return figure


def feedback_figure(folder: Folder, schemes: dict[str, Scheme]) -> Figure:
    figure, (profile, series) = panels(1, 2, height=4)
    lines = {"Full chemistry": Scheme.of(folder, "chemistry-control", "chemistry-4xco2")}
    lines |= {name: schemes[name] for name in list(_SCHEMES)[1:6] if name in schemes}
    for (name, scheme), colour in zip(lines.items(), COLOURS, strict=False):
        world = scheme.control.world
        tropical, shown = np.abs(world.grid.lat) < np.abs(world.grid.lat).min() + 1, world.sea_heights <= 55e3
        profile.plot(
            scheme.warming[shown][:, tropical].mean(axis=1), world.sea_heights[shown] / 1000, color=colour, label=name
        )
        if not name.startswith("Control set"):
            series.plot(
                np.arange(len(scheme.control.yearly_column)) + 1,
                scheme.control.yearly_column,
                color=colour,
                linewidth=1,
            )
    profile.set(title="Tropical temperature response to 4xCO2", xlabel="K", ylabel="Height (km)")
    profile.legend(frameon=False, fontsize=9)
    series.set(title="Global column ozone in the control", xlabel="Year", ylabel="DU")
    return figure
