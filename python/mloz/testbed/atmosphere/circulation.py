"""Vertical motion, which moves temperature and ozone alike, and the weather that does not."""

from typing import NamedTuple

import numpy as np

from mloz.arrays import Floats
from mloz.testbed.atmosphere.world import World, bump, ramp

_MODE_HEIGHTS = np.arange(2.0, 84.0, 6.0)  # km
_MODE_MEMORY = 0.75  # from one day to the next
_QBO_DAYS = 28 * 30.4
_UPWELLING_PER_DOUBLING = 0.15


class Flow(NamedTuple):
    upwelling: Floats  # km/day
    upwelling_anomaly: Floats  # km/day, from the control climate's annual mean
    heating: Floats  # K/day from horizontal weather
    ozone_stirring: Floats  # relative change per day from horizontal weather and emissions


class Circulation:
    def __init__(self, world: World, seed: int | None) -> None:
        """With no seed there is only the seasonal cycle."""
        self._world, self._random = world, None if seed is None else np.random.default_rng(seed)
        z, lat, s = world.km, world.grid.lat, world.sin_lat
        above_ground = ramp(z - z[0], 3, 1.2) * (1 - ramp(z, 70, 5)) * (z > z[0] + 0.5)
        strength = 0.024 * np.exp(np.clip(z - 20, 0, 32) / 22) * ramp(z, world.tropopause - 3, 2) * above_ground
        # Rising in the tropics and sinking elsewhere, with no net flow through a level.
        self._mean = strength * (1.5 * bump(lat, 0, 24) - 0.53)
        self._annual = strength * (0.25 * bump(lat, 0, 24) - 0.17 * s**3)
        self._qbo = 0.022 * bump(z, 29, 11) * (bump(lat, 0, 13) - 0.35 * bump(np.abs(lat), 28, 10))
        self._qbo_wave = 2 * np.pi * z / 21
        self._polar = ramp(np.abs(lat), 58, 10) - 0.12 * bump(lat, 0, 35)
        self._modes = bump(world.sea_heights[:, None] / 1000, _MODE_HEIGHTS, 5.0)
        variability = 1.2 if world.biased else 1.0
        self._waves = variability * (0.010 + 0.012 * s**2) * np.exp(np.clip(z - 20, 0, 30) / 24) * above_ground
        self._heating = variability * (0.1 + 0.25 * s**2) * (1 + 2 * world.troposphere + z / 50)
        self._stirring = 0.003 + 0.004 * s**2 + 0.018 * world.troposphere
        # Gravity waves displace each level by a distance worth 0.2 K at 20 km and 0.5 K at 50 km.
        # Near the ground, turbulence stirs each level by as much instead.
        self._wave_ripple = 0.017 * np.exp(np.minimum(z - 20, 40) / 33) * above_ground  # km
        self._ground_ripple = 0.2 * (1 - ramp(z - z[0], 5, 2))  # K
        self._ripple = np.zeros_like(z)
        self._weather = np.zeros((3, len(_MODE_HEIGHTS), len(lat)))
        self._qbo_phase = 0.0 if self._random is None else self._random.uniform(0, 2 * np.pi)
        self._warming_age = np.full(2, np.inf)  # days since the last sudden warming, south and north
        self._warming_size = np.zeros(2)

    def next_day(self, phase: float, doublings: float) -> Flow:
        """`doublings` of CO2 have been felt by the surface, and speed the overturning."""
        northern_winter = np.cos(2 * np.pi * (phase - 0.04))
        speed_up = _UPWELLING_PER_DOUBLING * doublings
        anomaly = speed_up * self._mean + (1 + speed_up) * northern_winter * self._annual
        if self._random is None:
            return Flow(self._mean + anomaly, anomaly, np.zeros(1), np.zeros(1))
        self._qbo_phase += 2 * np.pi / _QBO_DAYS + 0.015 * self._random.standard_normal()
        anomaly += self._qbo * np.sin(self._qbo_phase + self._qbo_wave)
        anomaly += self._sudden_warmings(self._random, northern_winter)
        self._weather *= _MODE_MEMORY
        self._weather += np.sqrt(1 - _MODE_MEMORY**2) * self._random.standard_normal(self._weather.shape)
        waves, heating, stirring = self._modes @ self._weather
        storminess = 1 + 0.6 * northern_winter * self._world.sin_lat
        anomaly += self._waves * storminess * waves
        heating = self._heating * storminess * heating
        previous = self._ripple
        self._ripple = self._world.fine_structure * self._random.standard_normal(previous.shape)
        anomaly += self._wave_ripple * (self._ripple - previous)
        heating -= self._ground_ripple * (self._ripple - previous)
        return Flow(self._mean + anomaly, anomaly, heating, self._stirring * stirring)

    def _sudden_warmings(self, random: np.random.Generator, northern_winter: float) -> Floats | float:
        """Bursts of polar sinking that work their way down; about one in a northern winter, fewer in the south."""
        chance = np.array([0.003, 0.010]) * (np.array([-northern_winter, northern_winter]) > 0.5)
        begins = (random.random(2) < chance) & (self._warming_age > 45)
        self._warming_size = np.where(begins, random.uniform(0.15, 0.4, 2), self._warming_size)
        self._warming_age = np.where(begins, 0, self._warming_age + 1)
        if self._warming_age.min() > 40:
            return 0.0
        hemisphere = (self._world.grid.lat > 0).astype(int)
        age = np.minimum(self._warming_age[hemisphere], 100)
        shape = bump(self._world.km, np.maximum(42 - 1.2 * age, 22), 9)
        return np.asarray(
            -self._warming_size[hemisphere]
            * bump(age, 9, 6)
            * np.minimum(1, self._world.km / 45) ** 2
            * self._polar
            * shape
        )
