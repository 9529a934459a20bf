"""Every trial's figures, as they go into metrics.json."""

from dataclasses import replace
from typing import Any

from mloz.testbed.experiments import scores
from mloz.testbed.experiments.climates import CONTROL, QUADRUPLED, RECOVERY, Climate
from mloz.testbed.experiments.design import Trial
from mloz.testbed.experiments.folder import Folder, reference_run
from mloz.testbed.experiments.running import Outcome
from mloz.testbed.experiments.scores import Means

CHEMISTRY = "Full chemistry"
_VERDICT = ("loop_gain", "seasonal_gain", "noise_gain", "safe")


class Results:
    def __init__(self, folder: Folder, outcomes: dict[Trial, Outcome]) -> None:
        self._outcomes = outcomes
        runs = {(CHEMISTRY, trial.climate): reference_run(trial.climate) for trial in outcomes}
        runs |= {(trial.label, trial.climate): trial.name for trial in outcomes if not outcomes[trial].ran_away_on_day}
        self.means = {key: Means.of(folder, run, key[1].world(folder.scale)) for key, run in runs.items()}
        """By label and climate, for the runs that finished."""

    def pair(self, label: str, second_host: bool = False) -> tuple[Means, Means] | None:
        """The control and 4xCO2 runs, if both finished."""
        control, forced = (
            self.means.get((label, replace(climate, second_host=second_host))) for climate in (CONTROL, QUADRUPLED)
        )
        return (control, forced) if control and forced else None

    def metrics(self) -> dict[str, dict[str, dict[str, Any]]]:
        """By the climate's name, then by the trial's label."""
        metrics: dict[str, dict[str, dict[str, Any]]] = {}
        for trial, outcome in self._outcomes.items():
            figures: dict[str, Any] = {"ran_away_on_day": outcome.ran_away_on_day}
            if verdict := outcome.verdict:
                figures |= {name: getattr(verdict, name) for name in _VERDICT}
            if not outcome.ran_away_on_day:
                figures |= {"daily_rmse_ppmv": outcome.daily_rmse} | self._errors(trial.label, trial.climate)
            metrics.setdefault(trial.climate.name, {})[trial.label] = figures
        return metrics

    def _errors(self, label: str, climate: Climate) -> dict[str, float]:
        run, chemistry = self.means[label, climate], self.means[CHEMISTRY, climate]
        errors = scores.time_mean_errors(run, chemistry) | {"drift_du_per_decade": scores.drift(run, chemistry)}
        if climate.second_host:
            # A transfer is meant to keep the source's ozone, whatever the host's own chemistry would make of its bias.
            source = self.means[CHEMISTRY, replace(climate, second_host=False)]
            errors["worst_against_source_percent"] = scores.time_mean_errors(run, source)["worst_percent"]
        runs, references = self.pair(label, climate.second_host), self.pair(CHEMISTRY, climate.second_host)
        if climate.scenario == QUADRUPLED.scenario and runs and references:
            errors["ozone_response_ppmv"] = scores.largest(scores.ozone_response_error(runs, references), run.world)
            warming_error = scores.warming(runs) - scores.warming(references)
            errors["temperature_response_K"] = scores.largest(warming_error, run.world)
            if climate.second_host and (sources := self.pair(CHEMISTRY)):
                source_error = scores.ozone_response_error(runs, sources)
                errors["response_against_source_ppmv"] = scores.largest(source_error, run.world)
        if climate == RECOVERY:
            for pole in ("south", "north"):
                errors[f"{pole}_spring_change_du"] = scores.spring_change(run, pole)
                errors[f"{pole}_spring_change_in_chemistry_du"] = scores.spring_change(chemistry, pole)
        return errors
