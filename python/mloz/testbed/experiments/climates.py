"""The hosts and scenarios that the experiments run in, and how long they run."""

from dataclasses import dataclass

import numpy as np

from mloz.testbed.atmosphere.world import World

_SCENARIOS = ("control", "4xco2", "ramp", "2xco2", "depletion", "recovery")
# Shares of the run, and the multiples of the control's chlorine there. The first is shaped like the years from 1965 on.
_CHLORINE = {"depletion": ([0, 0.15, 0.6, 1], [1, 1.3, 3, 2.2]), "recovery": ([0, 0.15, 1], [2.9, 2.8, 1.1])}


@dataclass(frozen=True)
class Scale:
    """How large and how long the runs are."""

    latitudes: int
    years: int
    training_years: int
    compared_years: int
    """The last so many, over which time means are taken."""
    calibration_years: int


FULL = Scale(latitudes=12, years=50, training_years=40, compared_years=20, calibration_years=30)
QUICK = Scale(latitudes=3, years=3, training_years=4, compared_years=2, calibration_years=2)


@dataclass(frozen=True)
class HostClimate:
    """A host under a scenario."""

    scenario: str = "control"
    fine_structure: float = 1.0
    second_host: bool = False

    @property
    def name(self) -> str:
        """Such as `4xco2`, `host2-control` or `control-fine0`."""
        name = f"host2-{self.scenario}" if self.second_host else self.scenario
        if self.fine_structure != 1:
            name += f"-fine{self.fine_structure:g}"
        return name

    def world(self, scale: Scale) -> World:
        """Return the host's grid, levels and climate."""
        if self.second_host:
            return World(scale.latitudes, 1, "icon", "noleap", biased=True)
        return World(scale.latitudes, 1, fine_structure=self.fine_structure)

    def seed(self, for_training: bool) -> int:
        """Return the seed of the weather. Training has one; the trials and their full chemistry share another."""
        seed = 1 + _SCENARIOS.index(self.scenario)
        if not for_training:
            seed += 10
        if self.second_host:
            seed += 100
        return seed

    def co2(self, years: float) -> float:
        """Return the multiple of the control's CO2, so many years after the spin-up.

        The first host branches from its control. The second, like ICON in the paper, starts in equilibrium.
        """
        if years < 0 and not self.second_host:
            return 1.0
        multiples = {"2xco2": 2.0, "4xco2": 4.0, "ramp": float(1.01**years)}
        return multiples.get(self.scenario, 1.0)

    def chlorine(self, share_of_run: float) -> float:
        """Return the multiple of the control's chlorine."""
        if self.scenario not in _CHLORINE:
            return 1.0
        shares, multiples = _CHLORINE[self.scenario]
        return float(np.interp(share_of_run, shares, multiples))


CONTROL = HostClimate()
DOUBLED = HostClimate("2xco2")
QUADRUPLED = HostClimate("4xco2")
RISING = HostClimate("ramp")
DEPLETION = HostClimate("depletion")
RECOVERY = HostClimate("recovery")
HOST2_CONTROL = HostClimate(second_host=True)
HOST2_QUADRUPLED = HostClimate("4xco2", second_host=True)
SMOOTH = HostClimate(fine_structure=0)
NEARLY_SMOOTH = HostClimate(fine_structure=0.25)
ROUGH = HostClimate(fine_structure=2)
