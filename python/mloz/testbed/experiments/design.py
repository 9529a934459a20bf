"""What is run: the coefficient sets, and the trials that each put one source of ozone in one climate."""

from dataclasses import dataclass, replace
from typing import Literal

from mloz.storage.header import Scheme
from mloz.testbed.experiments import climates
from mloz.testbed.experiments.climates import CONTROL, DEPLETION, QUADRUPLED, HostClimate


@dataclass(frozen=True)
class Recipe:
    """How a set is made. Whatever is not named here is left to the defaults of `train` and `transfer`."""

    climates: tuple[HostClimate, ...]
    scheme: Scheme = "stable"
    monthly: bool = False
    forcing: Literal["co2", "chlorine"] | None = None

    @property
    def name(self) -> str:
        """Such as `stable-monthly-control` or `stable-depletion-by-chlorine`."""
        parts: list[str] = [self.scheme]
        if self.monthly:
            parts.append("monthly")
        parts += [climate.name for climate in self.climates]
        if self.forcing:
            parts.append(f"by-{self.forcing}")
        return "-".join(parts)

    @property
    def control(self) -> "Recipe":
        """The set that a 4xCO2 set branches from, and is transferred with. Any other is its own."""
        return replace(self, climates=(CONTROL,)) if self.climates == (QUADRUPLED,) else self


@dataclass(frozen=True)
class CoupledTrial:
    """One source of ozone, run in one climate."""

    label: str
    """Trials with one label and host, in the control and under 4xCO2, give a response."""
    climate: HostClimate
    recipe: Recipe
    ozone: Literal["mloz", "climatology", "linoz"] = "mloz"
    """The other two use only the mean climate of the recipe's training run."""

    @property
    def name(self) -> str:
        return f"{self.ozone}-{self.recipe.name}-in-{self.climate.name}"


# The labels of the runs.
CHEMISTRY = "Full chemistry"
DEFAULT = "Default"
MONTHLY = "From monthly means"
PAPER = "The paper's scheme"
LINOZ = "Linoz-type"
FIXED = "Fixed control ozone"
NO_FORCING = "Without --forcing"

CONTROL_SET = Recipe((CONTROL,))
_POOLED = Recipe((CONTROL, QUADRUPLED))
_DEPLETED = Recipe((DEPLETION,))


def _trained_in(climate: HostClimate, *labels: str) -> list[CoupledTrial]:
    """Return trials of sets that were trained under the climate's own scenario, always in the first host."""
    recipe = Recipe((replace(climate, second_host=False),))
    recipes = {DEFAULT: recipe, MONTHLY: replace(recipe, monthly=True), PAPER: replace(recipe, scheme="paper")}
    return [CoupledTrial(label, climate, recipes[label]) for label in labels]


TRIALS = [
    *_trained_in(CONTROL, DEFAULT, MONTHLY, PAPER),
    *_trained_in(QUADRUPLED, DEFAULT),
    CoupledTrial(LINOZ, CONTROL, CONTROL_SET, "linoz"),
    CoupledTrial(LINOZ, QUADRUPLED, CONTROL_SET, "linoz"),
    CoupledTrial(FIXED, CONTROL, CONTROL_SET, "climatology"),
    CoupledTrial(FIXED, QUADRUPLED, CONTROL_SET, "climatology"),
    *_trained_in(climates.SMOOTH, DEFAULT, MONTHLY, PAPER),
    *_trained_in(climates.NEARLY_SMOOTH, DEFAULT, MONTHLY, PAPER),
    *_trained_in(climates.ROUGH, DEFAULT, MONTHLY),
    *_trained_in(climates.HOST2_CONTROL, DEFAULT, PAPER),
    *_trained_in(climates.HOST2_QUADRUPLED, DEFAULT),
    CoupledTrial(DEFAULT, climates.DOUBLED, replace(_POOLED, forcing="co2")),
    CoupledTrial(NO_FORCING, climates.DOUBLED, _POOLED),
    CoupledTrial(DEFAULT, climates.RISING, replace(_POOLED, forcing="co2")),
    CoupledTrial(DEFAULT, climates.RECOVERY, replace(_DEPLETED, forcing="chlorine")),
    CoupledTrial(NO_FORCING, climates.RECOVERY, _DEPLETED),
]

_QUICK_LABELS = {
    CONTROL: (DEFAULT, MONTHLY, PAPER, LINOZ, FIXED),
    QUADRUPLED: (DEFAULT, LINOZ, FIXED),
    climates.SMOOTH: (DEFAULT, PAPER),
    climates.HOST2_CONTROL: (DEFAULT,),
    climates.HOST2_QUADRUPLED: (DEFAULT,),
    climates.DOUBLED: (DEFAULT,),
    climates.RECOVERY: (DEFAULT, NO_FORCING),
}
QUICK_TRIALS = [trial for trial in TRIALS if trial.label in _QUICK_LABELS.get(trial.climate, ())]
"""Enough to take every path once."""
