"""Real radiation, so that ozone heats the air that predicts it."""

import numpy as np

from mloz.arrays import Floats
from mloz.testbed.atmosphere.clear_sky import ClearSky, jacobian
from mloz.testbed.atmosphere.radiation import NewtonianCooling
from mloz.testbed.atmosphere.simulation import FIRST_YEAR, FullChemistry, days_of, simulate, unchanged
from mloz.testbed.atmosphere.world import World, ramp

CALL_EVERY = 5  # days; in between, the heating follows temperature and ozone linearly


class Rrtmg:
    """The flow is held to supply whatever heating keeps the seasonal cycle of the control climate in place."""

    def __init__(self, world: World) -> None:
        self._newtonian = NewtonianCooling(world)
        self._sky = ClearSky(world.pressure, world.grid.lat, world.troposphere)
        # RRTMG assumes local thermodynamic equilibrium, which fails in the upper mesosphere.
        self._trusted = 1 - ramp(world.km, 68, 3)
        year = days_of(world.calendar, FIRST_YEAR, 1)
        self._calm_year = list(simulate(world, year, self._newtonian, FullChemistry(world), unchanged, seed=None))
        # Thin layers relax ten times faster than deep ones.
        ozone = self._calm_year[0][1]
        self._per_kelvin = jacobian(lambda kelvin: np.add(*self._call(kelvin, ozone, 1, 0)), world.mean_temperature, 1)
        self._control: dict[int, tuple[Floats, Floats]] = {}
        self._last_call: tuple[Floats, ...] = ()

    def heating(self, temperature: Floats, ozone: Floats, co2: float, day: int, phase: float) -> Floats:
        calm_temperature, calm_ozone = self._calm_year[day - 1]
        warmth, excess = temperature - calm_temperature, ozone / calm_ozone
        if day % CALL_EVERY == 0 or not self._last_call:
            if day not in self._control:
                self._control[day] = self._call(calm_temperature, calm_ozone, 1, phase)
            change = np.add(*self._call(temperature, ozone, co2, phase)) - np.add(*self._control[day])
            self._last_call = (change, self._control[day][1], warmth, excess)
        change, solar, warmth_then, excess_then = self._last_call
        real = self._newtonian.heating(calm_temperature, ozone, 1, day, phase) + change
        real += np.einsum("jkc,jc->kc", self._per_kelvin, warmth - warmth_then) + solar * (excess - excess_then)
        simple = self._newtonian.heating(temperature, ozone, co2, day, phase)
        return simple + self._trusted * (real - simple)

    def _call(self, temperature: Floats, ozone: Floats, co2: float, phase: float) -> tuple[Floats, Floats]:
        return self._sky.longwave(temperature, ozone, co2), self._sky.solar(temperature, ozone, phase, co2)
