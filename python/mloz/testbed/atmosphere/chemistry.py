"""Ozone photochemistry: Chapman's reactions, catalytic loss, and shielding by the ozone overhead."""

from typing import NamedTuple

import numpy as np

from mloz.arrays import Floats
from mloz.constants import DAY_SECONDS, GRAVITY
from mloz.stability.air import interface_pressure, sun
from mloz.testbed.atmosphere.world import World, bump, ramp

_BOLTZMANN = 1.380649e-23  # J/K
_AVOGADRO = 6.02214e23  # per mol
_AIR_MOLAR_MASS = 0.02897  # kg/mol
_MOLECULES_PER_PASCAL = _AVOGADRO / _AIR_MOLAR_MASS / GRAVITY * 1e-4  # cm-2
_OXYGEN = 0.21  # mol/mol
_MAX_ATOMS_PER_OZONE = 50  # the atoms' own recombination bounds them in the mesosphere
_TROPOSPHERIC_DAYS = 15  # in which tropospheric ozone returns to its usual amount


class Rates(NamedTuple):
    """dχ/dt = production - linear χ - quadratic χ², per day, for the mole fraction χ."""

    production: Floats
    linear: Floats
    quadratic: Floats

    def net(self, ozone: Floats) -> Floats:
        """Return dχ/dt."""
        return self.production - ozone * (self.linear + self.quadratic * ozone)


class Chemistry:
    """The chemistry of a world's columns. Fields are (level, column), and reactions are in cm3 and s."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._layer_air = -np.diff(interface_pressure(world.pressure), axis=0) * _MOLECULES_PER_PASCAL
        self._oxygen_above = _OXYGEN * world.pressure * _MOLECULES_PER_PASCAL
        # Fixed profiles, in mol/mol.
        z = world.km
        self._nitrogen_dioxide = 5.8e-09 * bump(z, 35, 10.0)
        self._hydroperoxyl = 3.9e-11 * np.exp(np.minimum(z - 40, 35) / 9)
        self._chlorine_monoxide = 1.5e-10 * bump(z, 41, 8)  # added for each multiple of the control's chlorine
        self._tropospheric_ozone = 1e-9 * (22 + 12 * world.sin_lat**2 + 2.2 * np.minimum(z, 18))
        self._polar = ramp(np.abs(world.grid.lat), 60, 6) * bump(z, 19, 6)  # 1 in the polar lower stratosphere

    def overhead(self, ozone: Floats) -> Floats:
        """Return the molecules cm-2 of ozone above the middle of each layer."""
        layer = ozone * self._layer_air
        return np.asarray(np.cumsum(layer[::-1], axis=0)[::-1] - layer / 2)

    def rates(self, temperature: Floats, overhead: Floats, phase: float, chlorine: float = 1.0) -> Rates:
        """Return the day's rates. `chlorine` is a multiple of the control's, which the other losses include."""
        daylight, cosine = sun(self._world.grid.lat, phase)
        oxygen_photolysis, ozone_photolysis = self._photolysis(overhead, cosine)
        air = self._world.pressure / (_BOLTZMANN * temperature) * 1e-6  # molecules cm-3
        # By day, O3 + hv -> O + O2 balances O + O2 + M -> O3, which sets the atoms of O for each molecule of ozone.
        recombination = 6e-34 * (300 / temperature) ** 2.4 * _OXYGEN * air**2
        atoms = np.minimum(ozone_photolysis / recombination, _MAX_ATOMS_PER_OZONE)

        # Each reaction makes or destroys two of odd oxygen, and runs only in the sun.
        sunlit = 2 * DAY_SECONDS * daylight
        production = sunlit * _OXYGEN * oxygen_photolysis
        catalytic_loss = sunlit * atoms * air * self._catalysts(temperature, chlorine)
        chapman_loss = sunlit * atoms * air * 8e-12 * np.exp(-2060 / temperature)  # O + O3

        # Tropospheric ozone relaxes to an amount that rises with daylight and falls with warmth.
        relaxation = self._world.troposphere / _TROPOSPHERIC_DAYS
        tropospheric_source = relaxation * self._tropospheric_ozone * (0.6 + 0.8 * daylight)
        tropospheric_loss = relaxation * np.exp((temperature - self._world.mean_temperature) / 60)

        linear_loss = catalytic_loss + self._slow_loss(temperature, daylight, chlorine) + tropospheric_loss
        return Rates(production + tropospheric_source, linear_loss, chapman_loss)

    def _photolysis(self, overhead: Floats, cosine: Floats) -> tuple[Floats, Floats]:
        """Return the rates, in s-1, at which sunlight splits oxygen and ozone. `cosine` is of the zenith angle."""
        slant = 1 / np.sqrt(cosine**2 + 0.003)  # the Earth's curvature keeps the path finite
        ozone_path = overhead * slant
        oxygen_path = self._oxygen_above * slant
        # Three bands of wavelength, each weakened by the gases along the path.
        of_oxygen = 8e-10 * np.exp(-5e-24 * oxygen_path - 1.1e-18 * ozone_path)
        of_oxygen += 3.3e-11 * np.exp(-4e-24 * oxygen_path - 2.5e-19 * ozone_path)
        of_oxygen += 2.5e-9 * np.exp(-np.sqrt(2.5e-21 * oxygen_path))
        of_ozone = 5e-4 + 8e-3 / (1 + 5e-18 * ozone_path)
        return of_oxygen, of_ozone

    def _catalysts(self, temperature: Floats, chlorine: float) -> Floats:
        """Return the sum of each catalyst's mole fraction times its rate constant with O."""
        by_nitrogen = 1.05e-11 * self._nitrogen_dioxide * np.exp(300 / 235 - 300 / temperature)
        by_hydrogen = 7e-11 * self._hydroperoxyl
        by_chlorine = 3.8e-11 * self._chlorine_monoxide * (chlorine - 1)
        return np.asarray(by_nitrogen + by_hydrogen + by_chlorine)

    def _slow_loss(self, temperature: Floats, daylight: Floats, chlorine: float) -> Floats:
        """Return the loss per day that needs no atomic oxygen: some everywhere, and more in cold, sunlit polar air."""
        loss = daylight * (1 / 300 + self._polar * ramp(-temperature, -195, 2) / 200)
        # The ozone hole grows with the square of chlorine, as the ClO dimer's cycle does.
        # Real clouds activate chlorine below 195 K, but these poles have no vortex and are some 15 K warmer.
        loss += daylight * self._polar * ramp(-temperature, -210, 4) * (chlorine**2 - 1) / 40
        return loss

    def react(self, ozone: Floats, temperature: Floats, phase: float, chlorine: float) -> Floats:
        """Return the ozone a day later. The step is backward Euler, since ozone lives for only minutes at the top."""
        production, linear, quadratic = self.rates(temperature, self.overhead(ozone), phase, chlorine)
        supply = ozone + production
        # The positive root of χ = supply - linear χ - quadratic χ², in the form that does not cancel.
        return np.asarray(2 * supply / (1 + linear + np.sqrt((1 + linear) ** 2 + 4 * quadratic * supply)))
