"""Vertical motion, which moves temperature and ozone alike, the weather that does not, and the transport by both.

Fields are (level, column), and z is the height in km. The profiles are made up, to resemble the real ones.
"""

from typing import NamedTuple

import numpy as np

from mloz.arrays import Floats
from mloz.testbed.atmosphere.world import World, bump, ramp

_MODE_HEIGHTS = np.arange(2.0, 84.0, 6.0)  # km, of the bumps that weather is made of
_MODE_MEMORY = 0.75  # their correlation from one day to the next
_QBO_DAYS = 28 * 30.4
_QBO_WAVELENGTH = 21  # km
_UPWELLING_PER_DOUBLING = 0.15  # the relative speed-up for each doubling of CO2
_MIDWINTER = 0.04  # in the north, as a fraction of the year

_DAILY_WARMING_CHANCE = np.array([0.003, 0.010])  # in the southern and the northern winter
_WARMING_DAYS = 40
_MIN_DAYS_BETWEEN_WARMINGS = 45

_DRY_LAPSE_RATE = 9.8  # K/km
_MAX_COURANT_NUMBER = 0.9


class Flow(NamedTuple):
    """One day's motion."""

    upwelling: Floats  # km/day
    upwelling_anomaly: Floats  # km/day, from the control climate's annual mean
    heating: Floats  # K/day from horizontal weather
    ozone_stirring: Floats  # relative change per day from horizontal weather and emissions


class Circulation:
    """Makes each day's `Flow`: the overturning with its seasons, a QBO, sudden warmings, weather and gravity waves."""

    def __init__(self, world: World, seed: int | None) -> None:
        """With no seed there is only the seasonal cycle."""
        self._world = world
        self._random = None if seed is None else np.random.default_rng(seed)
        z = world.km
        lat = world.grid.lat
        sin_lat = world.sin_lat
        # Vertical motion dies out towards the ground and the top.
        aloft = ramp(z - z[0], 3, 1.2) * (1 - ramp(z, 70, 5)) * (z > z[0] + 0.5)

        # The overturning, in km/day: rising in the tropics and sinking elsewhere, with no net flow through a level.
        strength = 0.024 * np.exp(np.clip(z - 20, 0, 32) / 22) * ramp(z, world.tropopause - 3, 2) * aloft
        self._mean = strength * (1.5 * bump(lat, 0, 24) - 0.53)
        self._annual = strength * (0.25 * bump(lat, 0, 24) - 0.17 * sin_lat**3)

        # The QBO descends over the equator, with a return flow in the subtropics.
        self._qbo = 0.022 * bump(z, 29, 11) * (bump(lat, 0, 13) - 0.35 * bump(np.abs(lat), 28, 10))
        self._qbo_wave = 2 * np.pi * z / _QBO_WAVELENGTH
        self._qbo_phase = 0.0 if self._random is None else self._random.uniform(0, 2 * np.pi)

        # Sudden warmings sink over the pole and rise in the tropics. The two entries are south and north.
        self._warming_shape = ramp(np.abs(lat), 58, 10) - 0.12 * bump(lat, 0, 35)
        self._warming_age = np.full(2, np.inf)  # days since the last one began
        self._warming_size = np.zeros(2)  # km/day

        # Weather is three independent red noises, with these sizes: of motion, of heating and of stirring.
        self._modes = bump(world.sea_heights[:, None] / 1000, _MODE_HEIGHTS, 5.0)  # (level, mode)
        self._weather = np.zeros((3, len(_MODE_HEIGHTS), len(lat)))
        variability = 1.2 if world.biased else 1.0
        self._waves = variability * (0.010 + 0.012 * sin_lat**2) * np.exp(np.clip(z - 20, 0, 30) / 24) * aloft
        self._heating = variability * (0.1 + 0.25 * sin_lat**2) * (1 + 2 * world.troposphere + z / 50)
        self._stirring = 0.003 + 0.004 * sin_lat**2 + 0.018 * world.troposphere

        # Gravity waves displace each level by a distance worth 0.2 K at 20 km and 0.5 K at 50 km.
        # Near the ground, turbulence stirs each level by as much instead.
        self._wave_ripple = 0.017 * np.exp(np.minimum(z - 20, 40) / 33) * aloft  # km
        self._ground_ripple = 0.2 * (1 - ramp(z - z[0], 5, 2))  # K
        self._ripple = np.zeros_like(z)

    def next_day(self, phase: float, doublings: float) -> Flow:
        """Return the next day's flow. `doublings` of CO2 have been felt by the surface, and speed the overturning."""
        northern_winter = np.cos(2 * np.pi * (phase - _MIDWINTER))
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

        # Each day's ripple replaces the last, so only their difference moves the air.
        ripple = self._world.fine_structure * self._random.standard_normal(self._ripple.shape)
        ripple_change = ripple - self._ripple
        self._ripple = ripple
        anomaly += self._wave_ripple * ripple_change
        heating -= self._ground_ripple * ripple_change
        return Flow(self._mean + anomaly, anomaly, heating, self._stirring * stirring)

    def _sudden_warmings(self, random: np.random.Generator, northern_winter: float) -> Floats | float:
        """Return the upwelling, in km/day, of bursts of polar sinking. About one begins in a northern winter."""
        is_winter = np.array([-northern_winter, northern_winter]) > 0.5
        is_drawn = random.random(2) < _DAILY_WARMING_CHANCE * is_winter
        begins = is_drawn & (self._warming_age > _MIN_DAYS_BETWEEN_WARMINGS)
        self._warming_size = np.where(begins, random.uniform(0.15, 0.4, 2), self._warming_size)
        self._warming_age = np.where(begins, 0, self._warming_age + 1)
        if self._warming_age.min() > _WARMING_DAYS:
            return 0.0

        z = self._world.km
        hemisphere = (self._world.grid.lat > 0).astype(int)
        age = np.minimum(self._warming_age[hemisphere], 100)  # finite, where there has been none
        strength = -self._warming_size[hemisphere] * bump(age, 9, 6)
        weaker_below = np.minimum(1, z / 45) ** 2
        descending_layer = bump(z, np.maximum(42 - 1.2 * age, 22), 9)
        return np.asarray(strength * weaker_below * self._warming_shape * descending_layer)


class Transport:
    """What a `Flow` does to temperature and to ozone in one day."""

    def __init__(self, world: World) -> None:
        z = world.km
        self._inverse_spacing = 1 / np.diff(z, axis=0)
        temperature_gradient = np.gradient(world.mean_temperature, axis=0) / np.gradient(z, axis=0)
        self._stability = temperature_gradient + _DRY_LAPSE_RATE  # K/km
        # The columns are independent, so sideways mixing draws each towards one mid-latitude profile of ozone.
        self.background = 6.9e-6 * bump(z, 34, 16) * ramp(z, 15.3, 5) + 5e-8 + 6e-7 * ramp(z, 50, 8)  # mol/mol
        self._mixing = (1 - world.troposphere) * (0.0015 + 0.025 * ramp(np.abs(world.grid.lat), 32, 12))  # per day

    def warming(self, flow: Flow) -> Floats:
        """Return the flow's heating in K/day. That of the mean overturning is already part of the climate."""
        return flow.heating - flow.upwelling_anomaly * self._stability

    def carry(self, ozone: Floats, flow: Flow) -> Floats:
        """Return the ozone after a day's mixing and advection, which is upwind so that ozone stays positive."""
        step = np.diff(ozone, axis=0)
        rising = np.clip(flow.upwelling[1:] * self._inverse_spacing, 0, _MAX_COURANT_NUMBER)
        sinking = np.clip(-flow.upwelling[:-1] * self._inverse_spacing, 0, _MAX_COURANT_NUMBER)
        moved = ozone + self._mixing * (self.background - ozone)
        moved[1:] -= rising * step
        moved[:-1] += sinking * step
        return moved * (1 + flow.ozone_stirring)
