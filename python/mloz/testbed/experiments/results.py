"""Every trial's figures, as they go into metrics.json."""

from dataclasses import replace
from typing import Any

from mloz.testbed.experiments import scores
from mloz.testbed.experiments.climates import CONTROL, QUADRUPLED, RECOVERY, HostClimate
from mloz.testbed.experiments.design import CHEMISTRY, CoupledTrial
from mloz.testbed.experiments.folder import Folder, reference_run
from mloz.testbed.experiments.running import TrialOutcome
from mloz.testbed.experiments.scores import ControlAndForced, RunMeans

_VERDICT = ("loop_gain", "seasonal_gain", "noise_gain", "safe")


class Results:
    """The means of all the runs that finished, and their errors."""

    def __init__(self, folder: Folder, outcomes: dict[CoupledTrial, TrialOutcome]) -> None:
        self._outcomes = outcomes
        self.means: dict[tuple[str, HostClimate], RunMeans] = {}
        """By label and climate."""
        for trial, outcome in outcomes.items():
            climate = trial.climate
            world = climate.world(folder.scale)
            if (CHEMISTRY, climate) not in self.means:
                self.means[CHEMISTRY, climate] = RunMeans.of(folder, reference_run(climate), world)
            if not outcome.ran_away_on_day:
                self.means[trial.label, climate] = RunMeans.of(folder, trial.name, world)

    def pair(self, label: str, second_host: bool = False) -> ControlAndForced | None:
        """Return the control and 4xCO2 runs, if both finished."""
        control = self.means.get((label, replace(CONTROL, second_host=second_host)))
        forced = self.means.get((label, replace(QUADRUPLED, second_host=second_host)))
        if control is None or forced is None:
            return None
        return ControlAndForced(control, forced)

    def metrics(self) -> dict[str, dict[str, dict[str, Any]]]:
        """Return each trial's figures, by the climate's name and then by the trial's label."""
        metrics: dict[str, dict[str, dict[str, Any]]] = {}
        for trial, outcome in self._outcomes.items():
            figures: dict[str, Any] = {"ran_away_on_day": outcome.ran_away_on_day}
            if outcome.verdict:
                figures |= {name: getattr(outcome.verdict, name) for name in _VERDICT}
            if not outcome.ran_away_on_day:
                figures["daily_rmse_ppmv"] = outcome.daily_rmse
                figures |= self._errors(trial.label, trial.climate)
            metrics.setdefault(trial.climate.name, {})[trial.label] = figures
        return metrics

    def _errors(self, label: str, climate: HostClimate) -> dict[str, float]:
        run = self.means[label, climate]
        chemistry = self.means[CHEMISTRY, climate]
        errors = scores.time_mean_errors(run, chemistry)
        errors["drift_du_per_decade"] = scores.drift(run, chemistry)
        if climate.second_host:
            # A transfer is meant to keep the source's ozone, whatever the host's own chemistry would make of its bias.
            source = self.means[CHEMISTRY, replace(climate, second_host=False)]
            errors["worst_against_source_percent"] = scores.time_mean_errors(run, source)["worst_percent"]
        if climate.scenario == QUADRUPLED.scenario:
            errors |= self._response_errors(label, climate.second_host)
        if climate == RECOVERY:
            for pole in ("south", "north"):
                errors[f"{pole}_spring_change_du"] = scores.spring_change(run, pole)
                errors[f"{pole}_spring_change_in_chemistry_du"] = scores.spring_change(chemistry, pole)
        return errors

    def _response_errors(self, label: str, second_host: bool) -> dict[str, float]:
        """Return the largest errors of the response to 4xCO2, if the runs that it needs finished."""
        runs = self.pair(label, second_host)
        references = self.pair(CHEMISTRY, second_host)
        if runs is None or references is None:
            return {}
        world = runs.control.world
        errors = {
            "ozone_response_ppmv": scores.largest(scores.ozone_response_error(runs, references), world),
            "temperature_response_K": scores.largest(runs.warming - references.warming, world),
        }
        sources = self.pair(CHEMISTRY)
        if second_host and sources is not None:
            errors["response_against_source_ppmv"] = scores.largest(scores.ozone_response_error(runs, sources), world)
        return errors
