"""Real radiation, so that ozone heats the air that predicts it."""

from typing import NamedTuple

import numpy as np

from mloz.arrays import Floats
from mloz.testbed.atmosphere.clear_sky import ClearSky, jacobian
from mloz.testbed.atmosphere.radiation import NewtonianCooling
from mloz.testbed.atmosphere.simulation import FIRST_YEAR, FullChemistry, days_of, simulate, unchanged
from mloz.testbed.atmosphere.world import World, ramp

CALL_EVERY = 5  # days; in between, the heating follows temperature and ozone linearly


class _Heating(NamedTuple):
    total: Floats  # K/day
    solar: Floats  # K/day


class _LastCall(NamedTuple):
    """What RRTMG last gave, and for what air. Each field is against the calm year on that day."""

    heating_anomaly: Floats  # K/day
    temperature_anomaly: Floats  # K
    ozone_ratio: Floats
    calm_solar_heating: Floats  # K/day


class Rrtmg:
    """RRTMG's heating, as a departure from that in a calm year of the control climate.

    The flow is taken to supply whatever heating keeps that year's seasonal cycle in place.
    """

    def __init__(self, world: World) -> None:
        self._newtonian = NewtonianCooling(world)
        self._sky = ClearSky(world.pressure, world.grid.lat, world.troposphere)
        # RRTMG assumes local thermodynamic equilibrium, which fails in the upper mesosphere.
        self._trusted = 1 - ramp(world.km, 68, 3)
        year = days_of(world.calendar, FIRST_YEAR, 1)
        self._calm_year = list(simulate(world, year, self._newtonian, FullChemistry(world), unchanged, seed=None))
        self._calm_heating: dict[int, _Heating] = {}  # by the day of the year
        self._last_call: _LastCall | None = None
        # A full matrix, since thin layers relax ten times faster than deep ones.
        _, ozone = self._calm_year[0]
        self._per_kelvin = jacobian(lambda kelvin: self._call(kelvin, ozone, 1, 0).total, world.mean_temperature, 1)

    def heating(self, temperature: Floats, ozone: Floats, co2: float, day: int, phase: float) -> Floats:
        """Return the heating in K/day, for the air as yesterday left it."""
        calm_temperature, calm_ozone = self._calm_year[day - 1]
        temperature_anomaly = temperature - calm_temperature
        ozone_ratio = ozone / calm_ozone
        if day % CALL_EVERY == 0 or self._last_call is None:
            if day not in self._calm_heating:
                self._calm_heating[day] = self._call(calm_temperature, calm_ozone, 1, phase)
            calm = self._calm_heating[day]
            heating_anomaly = self._call(temperature, ozone, co2, phase).total - calm.total
            self._last_call = _LastCall(heating_anomaly, temperature_anomaly, ozone_ratio, calm.solar)

        last = self._last_call
        by_temperature = np.einsum("jkc,jc->kc", self._per_kelvin, temperature_anomaly - last.temperature_anomaly)
        by_ozone = last.calm_solar_heating * (ozone_ratio - last.ozone_ratio)
        real = self._newtonian.heating(calm_temperature, ozone, 1, day, phase) + last.heating_anomaly
        real += by_temperature + by_ozone
        simple = self._newtonian.heating(temperature, ozone, co2, day, phase)
        return simple + self._trusted * (real - simple)

    def _call(self, temperature: Floats, ozone: Floats, co2: float, phase: float) -> _Heating:
        longwave = self._sky.longwave(temperature, ozone, co2)
        solar = self._sky.solar(temperature, ozone, phase, co2)
        return _Heating(longwave + solar, solar)
