"""What is run: the coefficient sets, and the trials that each put one source of ozone in one climate."""

from dataclasses import dataclass, replace
from typing import Literal

from mloz.storage.header import Scheme
from mloz.testbed.experiments import climates
from mloz.testbed.experiments.climates import CONTROL, DEPLETION, QUADRUPLED, Climate


@dataclass(frozen=True)
class Recipe:
    """How a set is made. Whatever is not named here is left to the defaults of `train` and `transfer`."""

    climates: tuple[Climate, ...]
    scheme: Scheme = "stable"
    monthly: bool = False
    forcing: Literal["co2", "chlorine"] | None = None

    @property
    def name(self) -> str:
        parts = [self.scheme, "monthly" if self.monthly else "", *(each.name for each in self.climates)]
        return "-".join(filter(None, [*parts, self.forcing and f"by-{self.forcing}"]))

    @property
    def control(self) -> "Recipe":
        """The set that a 4xCO2 set branches from, and is transferred with. Any other is its own."""
        return replace(self, climates=(CONTROL,)) if self.climates == (QUADRUPLED,) else self


@dataclass(frozen=True)
class Trial:
    label: str
    """Trials with one label and host, in the control and under 4xCO2, give a response."""
    climate: Climate
    recipe: Recipe
    ozone: Literal["mloz", "climatology", "linoz"] = "mloz"
    """The other two use only the mean climate of the recipe's training run."""

    @property
    def name(self) -> str:
        return f"{self.ozone}-{self.recipe.name}-in-{self.climate.name}"


DEFAULT, MONTHLY, PAPER = "Default", "From monthly means", "The paper's scheme"
LINOZ, FIXED, NO_FORCING = "Linoz-type", "Fixed control ozone", "Without --forcing"
CONTROL_SET = Recipe((CONTROL,))


def _trained_in(climate: Climate, *labels: str) -> list[Trial]:
    """Sets from the climate's own scenario. The second host takes the first host's."""
    recipe = Recipe((replace(climate, second_host=False),))
    recipes = {DEFAULT: recipe, MONTHLY: replace(recipe, monthly=True), PAPER: replace(recipe, scheme="paper")}
    return [Trial(label, climate, recipes[label]) for label in labels]


_POOLED, _DEPLETED = Recipe((CONTROL, QUADRUPLED)), Recipe((DEPLETION,))
TRIALS = [
    *_trained_in(CONTROL, DEFAULT, MONTHLY, PAPER),
    *_trained_in(QUADRUPLED, DEFAULT),
    *(Trial(LINOZ, climate, CONTROL_SET, "linoz") for climate in (CONTROL, QUADRUPLED)),
    *(Trial(FIXED, climate, CONTROL_SET, "climatology") for climate in (CONTROL, QUADRUPLED)),
    *_trained_in(climates.SMOOTH, DEFAULT, MONTHLY, PAPER),
    *_trained_in(climates.NEARLY_SMOOTH, DEFAULT, MONTHLY, PAPER),
    *_trained_in(climates.ROUGH, DEFAULT, MONTHLY),
    *_trained_in(climates.HOST2_CONTROL, DEFAULT, PAPER),
    *_trained_in(climates.HOST2_QUADRUPLED, DEFAULT),
    Trial(DEFAULT, climates.DOUBLED, replace(_POOLED, forcing="co2")),
    Trial(NO_FORCING, climates.DOUBLED, _POOLED),
    Trial(DEFAULT, climates.RISING, replace(_POOLED, forcing="co2")),
    Trial(DEFAULT, climates.RECOVERY, replace(_DEPLETED, forcing="chlorine")),
    Trial(NO_FORCING, climates.RECOVERY, _DEPLETED),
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
