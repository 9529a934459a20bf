"""Clear-sky heating rates from RRTMG, as climt wraps it. Fields are (level, column), from the bottom up."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.runtime.extras import needing
from mloz.stability.air import interface_pressure, sun, typical_humidity

_PREINDUSTRIAL_CO2 = 285e-6
_CONSTANTS = {
    "mole_fraction_of_methane_in_air": 8e-7,
    "mole_fraction_of_nitrous_oxide_in_air": 2.7e-7,
    "mole_fraction_of_oxygen_in_air": 0.21,
    "surface_longwave_emissivity": 1.0,
    "cloud_ice_particle_size": 20.0,
    "cloud_water_droplet_radius": 10.0,
    "flux_adjustment_for_earth_sun_distance": 1.0,
}
_SPECTRAL_SIZES = {"num_longwave_bands": 16, "num_shortwave_bands": 14, "num_ecmwf_aerosols": 6}
_ALBEDO = 0.3  # stands for the clouds too


class ClearSky:
    """Columns with fixed pressures and a typical humidity. Heating is in K/day, and ozone in mol/mol."""

    def __init__(self, pressure: Floats, lat: Floats, troposphere: Floats) -> None:
        """`pressure` is in Pa. `troposphere` is 1 where the air is moist, and 0 in the stratosphere."""
        self._lat = lat
        self._longwave, self._shortwave = load_rrtmg()
        levels, columns = pressure.shape
        sizes = {"*": columns, "mid_levels": levels, "interface_levels": levels + 1, **_SPECTRAL_SIZES}
        # Plain arrays for `array_call`, which skips the unit handling that takes most of a call's time.
        self._state: dict[str, Any] = {"time": None}
        for name, wanted in (self._longwave.input_properties | self._shortwave.input_properties).items():
            value = _ALBEDO if "surface_albedo" in name else _CONSTANTS.get(name, 0.0)
            self._state[name] = np.full([sizes[dim] for dim in wanted["dims"]], value)
        self._state |= {
            "air_pressure": pressure / 100,
            "air_pressure_on_interface_levels": interface_pressure(pressure) / 100,
            "specific_humidity": typical_humidity(pressure, lat, troposphere),
        }

    def longwave(self, temperature: Floats, ozone: Floats, co2: float = 1.0) -> Floats:
        """Return the longwave heating. `co2` is a multiple of the preindustrial amount."""
        return self._heating(self._longwave, temperature, ozone, co2, {})

    def solar(
        self, temperature: Floats, ozone: Floats, phase: float | Floats, co2: float = 1.0, sun_factor: float = 1.0
    ) -> Floats:
        """Return the solar heating under the day's mean sun, with the cosine of its zenith angle times `sun_factor`.

        `phase` is the elapsed fraction of the year.
        """
        daylight, cosine = sun(self._lat, phase)
        angle = {"zenith_angle": np.arccos(sun_factor * cosine)}
        return daylight * self._heating(self._shortwave, temperature, ozone, co2, angle)

    def solar_jacobian(self, temperature: Floats, ozone: Floats, phase: Floats, step: Floats) -> Floats:
        """Return the `jacobian` of the solar heating by ozone.

        RRTMG's two-stream solution is singular at some angles of the sun, where one level's heating can even turn
        negative. Differences magnify that, so this is the median over three suns too close to differ otherwise.
        """
        jacobians = []
        for sun_factor in (0.99, 0.995, 1):
            heating = partial(self.solar, temperature, phase=phase, sun_factor=sun_factor)
            jacobians.append(jacobian(heating, ozone, step))
        return np.asarray(np.median(jacobians, axis=0))

    def _heating(self, code: Any, temperature: Floats, ozone: Floats, co2: float, more: dict[str, Floats]) -> Floats:
        air = {
            "air_temperature": temperature,
            "surface_temperature": temperature[0].copy(),
            "mole_fraction_of_ozone_in_air": ozone,
            "mole_fraction_of_carbon_dioxide_in_air": np.full_like(temperature, co2 * _PREINDUSTRIAL_CO2),
        }
        tendencies, _ = code.array_call(self._state | air | more)
        return np.asarray(tendencies["air_temperature"])


@cache
def load_rrtmg() -> tuple[Any, Any]:
    """Return climt's longwave and shortwave codes, or say why this machine has none."""
    with needing("testbed"):
        import climt
    try:
        return climt.RRTMGLongwave(), climt.RRTMGShortwave(ignore_day_of_year=True)
    except ImportError as error:  # where pip finds no compiled wheel, it installs a climt in pure Python
        raise MlozError(
            "the coupled test atmosphere needs RRTMG, but this climt was installed without its compiled radiation; "
            "use Python 3.11 or 3.12 on x86-64 Linux, for which climt has it"
        ) from error


def jacobian(heating: Callable[[Floats], Floats], field: Floats, step: float | Floats) -> Floats:
    """Return the derivative of `heating`, (changed level, heated level, column), by adding `step` to each level."""
    steps = np.broadcast_to(step, field.shape)
    one_level_at_a_time = np.eye(len(field))[:, :, None]
    changed = np.array([heating(field + steps * is_changed) for is_changed in one_level_at_a_time])
    return np.asarray((changed - heating(field)) / steps[:, None])
