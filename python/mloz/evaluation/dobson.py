"""Column ozone in Dobson units."""

import numpy as np

from mloz.arrays import Floats
from mloz.constants import GRAVITY, OZONE_MASS_PER_DOBSON, OZONE_TO_AIR_MOLAR_MASS
from mloz.geometry.levels import Levels
from mloz.geometry.vertical import hydrostatic_pressure

PPMV = 1e6  # per mol/mol
# The corners of the US Standard Atmosphere 1976, in m and K.
_STANDARD_HEIGHTS = (0, 11e3, 20e3, 32e3, 47e3, 51e3, 71e3, 85e3)
_STANDARD_TEMPERATURES = (288.15, 216.65, 216.65, 228.65, 270.65, 270.65, 214.65, 186.65)
_LEVELS_BELOW = 16  # that stand in for the air between sea level and the lowest level


def dobson_per_ppmv(levels: Levels, temperature: Floats | None) -> Floats:
    """(level, column): what 1 ppmv in each layer adds to the column.

    Layers meet half-way between levels, in the logarithm of pressure. The column starts at the lowest level, and ends
    half a spacing above the highest. `temperature` is the mean on the same levels, which only heights need.
    """
    if len(levels) == 1:
        return np.full(levels.positions.T.shape, np.nan)
    pressure = levels.positions.T if levels.vertical == "pressure" else _pressure(levels.positions.T, temperature)
    between = np.sqrt(pressure[1:] * pressure[:-1])
    edges = np.vstack([pressure[0], between, pressure[-1] ** 2 / between[-1]])
    air_mass = -np.diff(edges, axis=0) / GRAVITY  # kg m-2
    return np.asarray(air_mass * OZONE_TO_AIR_MOLAR_MASS / OZONE_MASS_PER_DOBSON / PPMV)


def _pressure(height: Floats, temperature: Floats | None) -> Floats:
    """Hydrostatic, with the standard atmosphere below the lowest level and wherever temperature is missing."""
    heights = np.vstack([np.linspace(0, height[0], _LEVELS_BELOW, endpoint=False), height])
    kelvin = np.interp(heights, _STANDARD_HEIGHTS, _STANDARD_TEMPERATURES)
    if temperature is not None:
        np.copyto(kelvin[_LEVELS_BELOW:], temperature, where=~np.isnan(temperature))
    layer_mean = np.vstack([kelvin[0], (kelvin[1:] + kelvin[:-1]) / 2])
    return hydrostatic_pressure(heights, layer_mean)[_LEVELS_BELOW:]
