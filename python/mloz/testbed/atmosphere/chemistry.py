"""Ozone photochemistry: Chapman's reactions, catalytic loss, and shielding by the ozone overhead."""

from typing import NamedTuple

import numpy as np

from mloz.arrays import Floats
from mloz.constants import GRAVITY
from mloz.stability.air import interface_pressure, sun
from mloz.testbed.atmosphere.world import World, bump, ramp

_BOLTZMANN = 1.380649e-23  # J/K
_MOLECULES_PER_PASCAL = 6.02214e23 / 0.02897 / GRAVITY * 1e-4  # cm-2
_OXYGEN = 0.21
_DAY = 86400.0


class Rates(NamedTuple):
    """dχ/dt = production - linear χ - quadratic χ², per day, for the mole fraction χ."""

    production: Floats
    linear: Floats
    quadratic: Floats

    def net(self, ozone: Floats) -> Floats:
        return self.production - ozone * (self.linear + self.quadratic * ozone)


class Chemistry:
    def __init__(self, world: World) -> None:
        self._world = world
        self._layer_air = -np.diff(interface_pressure(world.pressure), axis=0) * _MOLECULES_PER_PASCAL
        self._oxygen_above = _OXYGEN * world.pressure * _MOLECULES_PER_PASCAL
        z = world.km
        self._nitrogen_dioxide = 5.8e-09 * bump(z, 35, 10.0)
        self._hydroperoxyl = 3.9e-11 * np.exp(np.minimum(z - 40, 35) / 9)
        self._polar = ramp(np.abs(world.grid.lat), 60, 6) * bump(z, 19, 6)
        self._chlorine_monoxide = 1.5e-10 * bump(z, 41, 8)  # added for each multiple of the control's chlorine
        self._tropospheric_ozone = 1e-9 * (22 + 12 * world.sin_lat**2 + 2.2 * np.minimum(z, 18))

    def overhead(self, ozone: Floats) -> Floats:
        """Molecules cm-2 above the middle of each layer."""
        layer = ozone * self._layer_air
        return np.asarray(np.cumsum(layer[::-1], axis=0)[::-1] - layer / 2)

    def rates(self, temperature: Floats, overhead: Floats, phase: float, chlorine: float = 1.0) -> Rates:
        """`chlorine` is a multiple of the control's, whose own effect is part of the other losses."""
        daylight, cosine = sun(self._world.grid.lat, phase)
        # The Earth's curvature keeps the path finite.
        path = 1 / np.sqrt(cosine**2 + 0.003)
        ozone_path, oxygen_path = overhead * path, self._oxygen_above * path
        oxygen_photolysis = 8e-10 * np.exp(-5e-24 * oxygen_path - 1.1e-18 * ozone_path)  # s-1
        oxygen_photolysis += 3.3e-11 * np.exp(-4e-24 * oxygen_path - 2.5e-19 * ozone_path)
        oxygen_photolysis += 2.5e-9 * np.exp(-np.sqrt(2.5e-21 * oxygen_path))
        ozone_photolysis = 5e-4 + 8e-3 / (1 + 5e-18 * ozone_path)

        air = self._world.pressure / (_BOLTZMANN * temperature) * 1e-6  # cm-3
        # Atomic oxygen for each molecule of ozone, by day; its own recombination bounds it in the mesosphere.
        atoms = np.minimum(ozone_photolysis / (6e-34 * (300 / temperature) ** 2.4 * _OXYGEN * air**2), 50)
        catalysts = (
            1.05e-11 * self._nitrogen_dioxide * np.exp(300 / 235 - 300 / temperature) + 7e-11 * self._hydroperoxyl
        )
        catalysts += 3.8e-11 * self._chlorine_monoxide * (chlorine - 1)
        sunlit = 2 * _DAY * daylight
        slow_loss = daylight * (1 / 300 + self._polar * ramp(-temperature, -195, 2) / 200)
        # The ozone hole needs cold air and sun, and grows with the square of chlorine, as the ClO dimer's cycle does.
        # Real clouds activate chlorine below 195 K, but these poles have no vortex and are some 15 K warmer.
        slow_loss += daylight * self._polar * ramp(-temperature, -210, 4) * (chlorine**2 - 1) / 40
        mixed = self._world.troposphere / 15
        return Rates(
            sunlit * _OXYGEN * oxygen_photolysis + mixed * self._tropospheric_ozone * (0.6 + 0.8 * daylight),
            sunlit * atoms * air * catalysts
            + slow_loss
            + mixed * np.exp((temperature - self._world.mean_temperature) / 60),
            sunlit * atoms * air * 8e-12 * np.exp(-2060 / temperature),
        )

    def react(self, ozone: Floats, temperature: Floats, phase: float, chlorine: float) -> Floats:
        """One day, by backward Euler, since ozone lives for only minutes at the top."""
        production, linear, quadratic = self.rates(temperature, self.overhead(ozone), phase, chlorine)
        supply = ozone + production
        return np.asarray(2 * supply / (1 + linear + np.sqrt((1 + linear) ** 2 + 4 * quadratic * supply)))
