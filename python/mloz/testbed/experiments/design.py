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
LINOZ, FIXED, MISUSED = "Linoz-type", "Fixed control ozone", "Control set"
NO_FORCING = "Without --forcing"
CONTROL_SET = Recipe((CONTROL,))


def _three_schemes(climate: Climate) -> list[Trial]:
    """The second host takes the first host's sets."""
    recipe = Recipe((replace(climate, second_host=False),))
    return [
        Trial(DEFAULT, climate, recipe),
        Trial(MONTHLY, climate, replace(recipe, monthly=True)),
        Trial(PAPER, climate, replace(recipe, scheme="paper")),
    ]


def _forced(climate: Climate, recipe: Recipe) -> list[Trial]:
    return [
        Trial(DEFAULT, climate, recipe),
        Trial(MONTHLY, climate, replace(recipe, monthly=True)),
        Trial(NO_FORCING, climate, replace(recipe, forcing=None)),
    ]


_POOLED = Recipe((CONTROL, QUADRUPLED), forcing="co2")
TRIALS = [
    *(trial for climate in (CONTROL, QUADRUPLED) for trial in _three_schemes(climate)),
    *(Trial(LINOZ, climate, CONTROL_SET, "linoz") for climate in (CONTROL, QUADRUPLED)),
    *(Trial(FIXED, climate, CONTROL_SET, "climatology") for climate in (CONTROL, QUADRUPLED)),
    Trial(MISUSED, QUADRUPLED, CONTROL_SET),
    *(trial for climate in climates.OTHER_FINE_STRUCTURE for trial in _three_schemes(climate)),
    *_three_schemes(climates.HOST2_CONTROL),
    *_three_schemes(climates.HOST2_QUADRUPLED),
    *_forced(climates.DOUBLED, _POOLED),
    *_forced(climates.RISING, _POOLED),
    *_forced(climates.RECOVERY, Recipe((DEPLETION,), forcing="chlorine")),
]

_QUICK_LABELS = {
    CONTROL: (DEFAULT, PAPER, LINOZ, FIXED),
    QUADRUPLED: (DEFAULT, LINOZ, FIXED),
    Climate(fine_structure=0): (DEFAULT, PAPER),
    climates.HOST2_CONTROL: (MONTHLY,),
    climates.HOST2_QUADRUPLED: (MONTHLY,),
    climates.DOUBLED: (DEFAULT,),
    climates.RECOVERY: (DEFAULT, NO_FORCING),
}
QUICK_TRIALS = [trial for trial in TRIALS if trial.label in _QUICK_LABELS.get(trial.climate, ())]
"""Enough to take every path once."""
