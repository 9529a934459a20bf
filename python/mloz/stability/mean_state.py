"""A set's own mean atmosphere, completed from the ground to the mesosphere so that it can radiate."""

from typing import NamedTuple

import numpy as np

from mloz.arrays import Floats
from mloz.constants import SEA_LEVEL_PRESSURE, TEMPERATURE_RANGE
from mloz.geometry.timeline import Timeline
from mloz.geometry.vertical import hydrostatic_pressure, interpolate
from mloz.stability.air import sun, typical_humidity
from mloz.stability.kernels import Atmosphere
from mloz.stability.levels import SCALE_HEIGHT, observed_heights, predictor_heights
from mloz.storage import ColumnSet

MONTHS = Timeline("360_day", "month", np.array([0, 3, 6, 9]))
"""January, April, July and October stand for the year."""

# Round mid-latitude values by height in km. They only give a shape to what lies beyond a set's own levels.
_TYPICAL_KELVIN = {0: 288, 11: 217, 20: 217, 32: 229, 47: 271, 51: 271, 71: 215, 85: 187}
_TYPICAL_PPMV = {0: 0.03, 10: 0.1, 15: 0.6, 20: 2.6, 25: 5, 30: 6.6, 35: 7.8, 40: 7.3, 50: 3.1, 60: 1.1, 70: 0.3}
_LEAST_OZONE = 1e-9  # mol/mol; retrievals can average to zero


class MeanState(NamedTuple):
    """Fields are (column, month, level), from the bottom up, for `MONTHS`."""

    air: Atmosphere
    troposphere: Floats
    """1 where convection sets the temperature, falling to 0 at the tropopause."""


def mean_state(columns: ColumnSet, km: Floats) -> MeanState:
    """Return the state at the heights `km` (column, level). Each column must predict some of its ozone."""
    heights = np.repeat(km[:, None], len(MONTHS), axis=1)
    temperature = _temperature(columns, km)
    if columns.vertical == "height":
        pressure = np.ascontiguousarray(hydrostatic_pressure(1000 * heights.T, temperature.T).T)
    else:
        pressure = SEA_LEVEL_PRESSURE * np.exp(-heights / SCALE_HEIGHT)
    convection_top = _tropopause(km, temperature)[..., None] - 1.5
    troposphere = 0.5 - 0.5 * np.tanh(heights - convection_top)

    lat = columns.lat[:, None, None]
    humidity = typical_humidity(pressure, lat, troposphere)
    daylight, cosine = sun(lat, MONTHS.season().phase[:, None])
    return MeanState(Atmosphere(pressure, temperature, _ozone(columns, km), humidity, daylight, cosine), troposphere)


def _temperature(columns: ColumnSet, km: Floats) -> Floats:
    """Return K. Beyond the set's levels, the departure from the typical profile is that of the nearest one."""
    cycle, own_km = columns.temperature_cycle, predictor_heights(columns)
    own = cycle[:, :1] + MONTHS.mean_harmonics(cycle.shape[1] - 1) @ cycle[:, 1:]
    departure = _across_gaps(own - _typical(_TYPICAL_KELVIN, own_km), own_km, km)
    return np.clip(_typical(_TYPICAL_KELVIN, km) + departure, *TEMPERATURE_RANGE)


def _ozone(columns: ColumnSet, km: Floats) -> Floats:
    """Return mol/mol. Beyond the set's levels, the ratio to the typical profile is that of the nearest one."""
    own, own_km = columns.climatology[:, MONTHS.index], observed_heights(columns)
    ratio = _across_gaps(own / _typical(_TYPICAL_PPMV, own_km), own_km, km)
    return np.maximum(_typical(_TYPICAL_PPMV, km) * ratio, _LEAST_OZONE)


def _typical(profile: dict[int, int] | dict[int, float], km: Floats) -> Floats:
    """Return (column, 1, level) the profile's values at `km` (column, level)."""
    return np.asarray(np.interp(km[:, None], list(profile), list(profile.values())))


def _across_gaps(values: Floats, own_km: Floats, km: Floats) -> Floats:
    """Interpolate (column, month, own level) to `km`, leaving out the levels whose `own_km` is `ABSENT`."""
    order = np.argsort(own_km, axis=1, kind="stable")[:, None]
    values, own_km = np.take_along_axis(values, order, -1), np.take_along_axis(own_km[:, None], order, -1)
    return np.ascontiguousarray(interpolate(values, own_km, km[:, None], clamp=True))


def _tropopause(km: Floats, temperature: Floats) -> Floats:
    """Return (column, month) km: the lowest height from 7 to 18 km with a lapse rate below 2 K/km over 2 km."""
    heights = np.linspace(6, 19, 131)  # every 0.1 km
    profile = interpolate(temperature, km[:, None], heights, clamp=True)
    middles, lapse_rate = heights[10:-10], (profile[..., :-20] - profile[..., 20:]) / 2
    stable = lapse_rate < 2
    return np.asarray(np.where(stable.any(axis=-1), middles[stable.argmax(axis=-1)], middles[-1]))
