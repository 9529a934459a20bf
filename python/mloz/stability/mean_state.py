"""A set's own mean atmosphere in one column, completed from the ground to the mesosphere so that it can radiate."""

from dataclasses import dataclass

import numpy as np

from mloz.arrays import Floats
from mloz.constants import SEA_LEVEL_PRESSURE
from mloz.geometry.levels import Vertical
from mloz.geometry.timeline import Timeline
from mloz.geometry.vertical import hydrostatic_pressure, interpolate
from mloz.storage import ColumnSet, Status

MONTHS = Timeline("360_day", "month", np.array([0, 3, 6, 9]))
"""January, April, July and October stand for the year."""

_SCALE_HEIGHT = 7.0  # km
_TOP = 80.0  # km; RRTMG assumes local thermodynamic equilibrium, which fails higher up
_FILLING = np.arange(0.5, 70, 2.0)  # km; levels for wherever the set has none
_SAME_LEVEL = 0.15  # km
# Round mid-latitude values by height in km. They only give a shape to what lies beyond a set's own levels.
_TYPICAL_KELVIN = {0: 288, 11: 217, 20: 217, 32: 229, 47: 271, 51: 271, 71: 215, 85: 187}
_TYPICAL_PPMV = {0: 0.03, 10: 0.1, 15: 0.6, 20: 2.6, 25: 5, 30: 6.6, 35: 7.8, 40: 7.3, 50: 3.1, 60: 1.1, 70: 0.3}
_LEAST_OZONE = 1e-9  # mol/mol; retrievals can average to zero


@dataclass(frozen=True)
class MeanState:
    """Fields are (level, month), from the bottom up, for `MONTHS`."""

    km: Floats  # (level,)
    pressure: Floats  # Pa
    temperature: Floats  # K
    ozone: Floats  # mol/mol
    troposphere: Floats
    """1 where convection sets the temperature, falling to 0 at the tropopause."""


def kilometres(positions: Floats, vertical: Vertical) -> Floats:
    """Heights, or the log-pressure heights of pressures."""
    return positions / 1000 if vertical == "height" else _SCALE_HEIGHT * np.log(SEA_LEVEL_PRESSURE / positions)


def mean_state(column: ColumnSet) -> MeanState:
    """For a set of one column, which must predict some of its ozone."""
    used, observed = column.predictor_used[0] != 0, column.status[0] != Status.NEVER_OBSERVED
    temperature_km = kilometres(column.temperature_levels[0, used], column.vertical)
    ozone_km = kilometres(column.ozone_levels[0, observed], column.vertical)
    km = _merge(_merge(temperature_km, ozone_km, _SAME_LEVEL), _FILLING, 1.0)
    km = km[km <= _TOP]

    cycle = column.temperature_cycle[0][:, used]
    own_temperature = cycle[0] + MONTHS.mean_harmonics(len(cycle) - 1) @ cycle[1:]
    departure = own_temperature - _typical(_TYPICAL_KELVIN, temperature_km)
    temperature = _typical(_TYPICAL_KELVIN, km) + interpolate(departure, temperature_km, km, hold_ends=True)
    ratio = column.climatology[0, MONTHS.index][:, observed] / _typical(_TYPICAL_PPMV, ozone_km)
    ozone = _typical(_TYPICAL_PPMV, km) * interpolate(ratio, ozone_km, km, hold_ends=True)
    temperature, ozone = (np.ascontiguousarray(field.T) for field in (temperature, np.maximum(ozone, _LEAST_OZONE)))

    heights = np.tile(km[:, None], len(MONTHS))
    if column.vertical == "height":
        pressure = hydrostatic_pressure(1000 * heights, temperature)
    else:
        pressure = SEA_LEVEL_PRESSURE * np.exp(-heights / _SCALE_HEIGHT)
    troposphere = 0.5 - 0.5 * np.tanh(heights - (_tropopause(km, temperature) - 1.5))
    return MeanState(km, pressure, temperature, ozone, troposphere)


def _merge(levels: Floats, more: Floats, apart: float) -> Floats:
    """`levels`, with those of `more` that lie further than `apart` from all of them."""
    return np.sort(np.r_[levels, more[np.abs(more[:, None] - levels).min(axis=1) > apart]])


def _typical(profile: dict[int, int] | dict[int, float], km: Floats) -> Floats:
    return np.asarray(np.interp(km, list(profile), list(profile.values())))


def _tropopause(km: Floats, temperature: Floats) -> Floats:
    """(month,) km: the lowest height from 7 to 18 km where temperature falls by less than 2 K/km over 2 km."""
    heights = np.arange(7, 18.01, 0.1)
    below, above = (interpolate(temperature.T, km, heights + offset) for offset in (-1, 1))
    stable = (below - above) / 2 < 2
    return np.asarray(np.where(stable.any(axis=1), heights[stable.argmax(axis=1)], heights[-1]))
