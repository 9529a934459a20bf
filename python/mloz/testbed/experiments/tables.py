"""The experiments' metrics as tables, one for each question."""

from typing import Any, NamedTuple

from mloz.report import Table, number
from mloz.testbed.experiments import climates
from mloz.testbed.experiments.climates import Climate

# For each metric, its heading and its decimals.
_COLUMNS = {
    "daily_rmse_ppmv": ("Daily RMSE (ppmv)", 3),
    "worst_percent": ("Worst (%)", 1),
    "ninth_decile_percent": ("9 in 10 (%)", 1),
    "above_50_km_percent": ("Above 50 km (%)", 1),
    "worst_against_source_percent": ("Worst against the source (%)", 1),
    "response_against_source_ppmv": ("Response against the source (ppmv)", 2),
    "column_percent": ("Column (%)", 1),
    "drift_du_per_decade": ("Drift (DU/decade)", 2),
    "ozone_response_ppmv": ("Ozone response (ppmv)", 2),
    "temperature_response_K": ("Temperature response (K)", 2),
    "south_spring_change_du": ("South (DU)", 1),
    "south_spring_change_in_chemistry_du": ("in chemistry", 1),
    "north_spring_change_du": ("North (DU)", 1),
    "north_spring_change_in_chemistry_du": ("in chemistry", 1),
    "loop_gain": ("Loop gain", 2),
    "seasonal_gain": ("in a season", 2),
    "noise_gain": ("Noise gain", 2),
}
_MEAN = ["worst_percent", "ninth_decile_percent"]
_RESPONSE = ["ozone_response_ppmv", "temperature_response_K"]


class _Question(NamedTuple):
    title: str
    climates: list[Climate]
    metrics: list[str]


_QUESTIONS = [
    _Question(
        "The control and 4xCO2",
        [climates.CONTROL, climates.QUADRUPLED],
        ["daily_rmse_ppmv", *_MEAN, "column_percent", "drift_du_per_decade", *_RESPONSE],
    ),
    _Question(
        "Other fine structure", [climates.SMOOTH, climates.NEARLY_SMOOTH, climates.ROUGH], ["daily_rmse_ppmv", *_MEAN]
    ),
    _Question(
        "Transferred to the second host",
        [climates.HOST2_CONTROL, climates.HOST2_QUADRUPLED],
        [*_MEAN, *_RESPONSE, "worst_against_source_percent", "response_against_source_ppmv"],
    ),
    _Question("One set for any CO2", [climates.DOUBLED, climates.RISING], [*_MEAN, "above_50_km_percent"]),
    _Question(
        "The polar spring column's recovery from chlorine",
        [climates.RECOVERY],
        [*_MEAN, *(name for name in _COLUMNS if "spring" in name)],
    ),
]


def tables(trials: dict[str, dict[str, dict[str, Any]]]) -> dict[str, Table]:
    """By title. `trials` is that part of metrics.json."""
    return {question.title: _table(question, trials) for question in _QUESTIONS}


def _table(question: _Question, trials: dict[str, dict[str, dict[str, Any]]]) -> Table:
    names, rows = [*question.metrics, "loop_gain", "seasonal_gain", "noise_gain"], []
    for climate in question.climates:
        for label, figures in trials.get(climate.name, {}).items():
            cells = [number(figures[name], _COLUMNS[name][1]) if name in figures else "" for name in names]
            if figures["ran_away_on_day"]:
                cells[0] = f"ran away on day {figures['ran_away_on_day']}"
            verdict = "" if "safe" not in figures else "safe" if figures["safe"] else "unsafe"
            rows.append([f"{climate.name}: {label}", *cells, verdict])
    return Table(["Run", *(_COLUMNS[name][0] for name in names), "mloz check"], rows)
