"""Radiation as departures from the control climate, in which the flow balances it."""

from typing import Protocol

import numpy as np

from mloz.arrays import Floats
from mloz.testbed.atmosphere.world import World, bump, ramp


class Radiation(Protocol):
    """What `simulate` needs of a radiation scheme."""

    def heating(self, temperature: Floats, ozone: Floats, co2: float, day: int, phase: float) -> Floats:
        """Return the heating in K/day. `co2` is a multiple of the control's, and `day` counts from 0 in each year."""


class NewtonianCooling:
    """Relaxes temperature to the climate, which CO2 cools aloft. It is blind to ozone, and quick."""

    def __init__(self, world: World) -> None:
        self._world = world
        self.rate = 1 / 35 + (1 / 6 - 1 / 35) * ramp(world.km, 38, 9)  # per day: 35 days below, and 6 above
        self._per_doubling = -8.5 * bump(world.km, 52, 22) * ramp(world.km, 20, 4)  # K

    def heating(self, temperature: Floats, ozone: Floats, co2: float, day: int, phase: float) -> Floats:
        equilibrium = self._world.climate_temperature(phase) + self._per_doubling * float(np.log2(co2))
        return self.rate * (equilibrium - temperature)
