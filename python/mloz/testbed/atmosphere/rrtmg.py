"""Real radiation, from climt's RRTMG, so that ozone heats the air that predicts it."""

from typing import Any

import numpy as np

from mloz.arrays import Floats
from mloz.runtime.extras import needing
from mloz.testbed.atmosphere.radiation import NewtonianCooling
from mloz.testbed.atmosphere.simulation import FIRST_YEAR, FullChemistry, days_of, simulate
from mloz.testbed.atmosphere.world import World, ramp

CALL_EVERY = 5  # days; in between, the heating follows temperature and ozone linearly
_CONTROL_CO2 = 285e-6
_CONSTANTS = {
    "mole_fraction_of_methane_in_air": 8e-7,
    "mole_fraction_of_nitrous_oxide_in_air": 2.7e-7,
    "mole_fraction_of_oxygen_in_air": 0.21,
    "surface_longwave_emissivity": 1.0,
    "cloud_ice_particle_size": 20.0,
    "cloud_water_droplet_radius": 10.0,
    "flux_adjustment_for_earth_sun_distance": 1.0,
}
_ALBEDO = 0.3  # stands for the clouds too


class Rrtmg:
    """The flow is held to supply whatever heating keeps the seasonal cycle of the control climate in place."""

    def __init__(self, world: World) -> None:
        with needing("testbed"):
            import climt
        self._world, self._newtonian = world, NewtonianCooling(world)
        self._longwave, self._shortwave = climt.RRTMGLongwave(), climt.RRTMGShortwave(ignore_day_of_year=True)
        self._state = self._fixed_state()
        # RRTMG assumes local thermodynamic equilibrium, which fails in the upper mesosphere.
        self.trusted = 1 - ramp(world.km, 68, 3)
        year = days_of(world.calendar, FIRST_YEAR, 1)
        self.calm_year = list(simulate(world, year, self._newtonian, FullChemistry(world), lambda _: 1, seed=None))
        # Thin layers relax ten times faster than deep ones.
        self._per_kelvin = self.jacobian(world.mean_temperature, self.calm_year[0][1], 0, kelvin=1)
        self._control: dict[int, tuple[Floats, Floats]] = {}
        self._last_call: tuple[Floats, ...] = ()

    def heating(self, temperature: Floats, ozone: Floats, co2: float, day: int, phase: float) -> Floats:
        calm_temperature, calm_ozone = self.calm_year[day - 1]
        warmth, excess = temperature - calm_temperature, ozone / calm_ozone
        if day % CALL_EVERY == 0 or not self._last_call:
            if day not in self._control:
                self._control[day] = self._call(calm_temperature, calm_ozone, 1, phase)
            change = np.sum(self._call(temperature, ozone, co2, phase), axis=0) - sum(self._control[day])
            self._last_call = (change, self._control[day][1], warmth, excess)
        change, solar, warmth_then, excess_then = self._last_call
        real = self._newtonian.heating(calm_temperature, ozone, 1, day, phase) + change
        real += np.einsum("jkc,jc->kc", self._per_kelvin, warmth - warmth_then) + solar * (excess - excess_then)
        simple = self._newtonian.heating(temperature, ozone, co2, day, phase)
        return simple + self.trusted * (real - simple)

    def jacobian(self, temperature: Floats, ozone: Floats, phase: float, kelvin: float = 0, share: float = 0) -> Floats:
        """(changed level, heated level, column): the K/day from adding `kelvin`, or a `share` more ozone."""
        changed = [
            sum(self._call(temperature + kelvin * level, ozone * (1 + share * level), 1, phase))
            for level in np.eye(len(temperature))[:, :, None]
        ]
        return np.asarray(np.array(changed) - sum(self._call(temperature, ozone, 1, phase)))

    def _fixed_state(self) -> dict[str, Any]:
        """Plain arrays for `array_call`, which skips the unit handling that takes most of a call's time."""
        world = self._world
        levels, columns = world.height.shape
        sizes = {"*": columns, "mid_levels": levels, "interface_levels": levels + 1}
        sizes |= {"num_longwave_bands": 16, "num_shortwave_bands": 14, "num_ecmwf_aerosols": 6}
        wanted = self._longwave.input_properties | self._shortwave.input_properties
        state = {
            name: np.full(
                [sizes[dim] for dim in wanted[name]["dims"]],
                _ALBEDO if "surface_albedo" in name else _CONSTANTS.get(name, 0.0),
            )
            for name in wanted
        }
        surface_humidity = 0.016 * np.exp(-2.8 * world.sin_lat**2)
        return state | {
            "time": None,
            "air_pressure": world.pressure / 100,
            "air_pressure_on_interface_levels": world.interface_pressure / 100,
            "specific_humidity": 2.8e-6 + surface_humidity * (world.pressure / 1e5) ** 3.5 * world.troposphere,
        }

    def _call(self, temperature: Floats, ozone: Floats, co2: float, phase: float) -> tuple[Floats, Floats]:
        """Longwave and solar heating in K/day, for a clear sky and the day's mean sun."""
        daylight, cosine = self._world.sun(phase)
        state = self._state | {
            "air_temperature": temperature,
            "surface_temperature": temperature[0].copy(),
            "mole_fraction_of_ozone_in_air": ozone,
            "mole_fraction_of_carbon_dioxide_in_air": np.full_like(temperature, co2 * _CONTROL_CO2),
            "zenith_angle": np.arccos(cosine),
        }
        longwave, shortwave = (
            code.array_call(state)[0]["air_temperature"] for code in (self._longwave, self._shortwave)
        )
        return longwave, daylight * shortwave
