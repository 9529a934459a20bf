"""The hosts and scenarios that the experiments run in, and how long they run."""

from dataclasses import dataclass

import numpy as np

from mloz.testbed.atmosphere.world import World

_SCENARIOS = ("control", "4xco2", "ramp", "2xco2", "depletion", "recovery")
# Multiples of the control's chlorine at shares of the run. The first is shaped like the decades from 1965 on.
_CHLORINE = {"depletion": ([0, 0.15, 0.6, 1], [1, 1.3, 3, 2.2]), "recovery": ([0, 0.15, 1], [2.9, 2.8, 1.1])}


@dataclass(frozen=True)
class Scale:
    latitudes: int
    years: int
    training_years: int
    compared_years: int
    """The last so many, over which time means are taken."""
    calibration_years: int


FULL = Scale(latitudes=12, years=50, training_years=40, compared_years=20, calibration_years=30)
QUICK = Scale(latitudes=3, years=3, training_years=4, compared_years=2, calibration_years=2)


@dataclass(frozen=True)
class Climate:
    """A host under a scenario."""

    scenario: str = "control"
    fine_structure: float = 1.0
    second_host: bool = False

    @property
    def name(self) -> str:
        fine = "" if self.fine_structure == 1 else f"-fine{self.fine_structure:g}"
        return f"{'host2-' if self.second_host else ''}{self.scenario}{fine}"

    def world(self, scale: Scale) -> World:
        if self.second_host:
            return World(scale.latitudes, 1, "icon", "noleap", biased=True)
        return World(scale.latitudes, 1, fine_structure=self.fine_structure)

    def seed(self, for_training: bool) -> int:
        """Training has one weather. Every trial, and the chemistry that it is scored against, share another."""
        return 1 + _SCENARIOS.index(self.scenario) + 10 * (not for_training) + 100 * self.second_host

    def co2(self, years: float) -> float:
        """The first host branches from its control. The second, like ICON in the paper, starts in equilibrium."""
        if years < 0 and not self.second_host:
            return 1.0
        return {"2xco2": 2.0, "4xco2": 4.0, "ramp": float(1.01**years)}.get(self.scenario, 1.0)

    def chlorine(self, share_of_run: float) -> float:
        return float(np.interp(share_of_run, *_CHLORINE.get(self.scenario, ([0], [1]))))


CONTROL, DOUBLED, QUADRUPLED, RISING = Climate(), Climate("2xco2"), Climate("4xco2"), Climate("ramp")
DEPLETION, RECOVERY = Climate("depletion"), Climate("recovery")
HOST2_CONTROL, HOST2_QUADRUPLED = Climate(second_host=True), Climate("4xco2", second_host=True)
SMOOTH, NEARLY_SMOOTH, ROUGH = (Climate(fine_structure=strength) for strength in (0, 0.25, 2))
