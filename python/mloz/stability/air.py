"""What the check assumes about the air and the sun, which a set does not record. The test atmosphere shares it."""

import numpy as np

from mloz.arrays import Floats

CONVECTION_RATE = 1 / 4
"""Per day. In the troposphere, relaxation at this rate takes the place of radiation."""

_STRATOSPHERIC_HUMIDITY = 2.8e-6  # kg/kg
_EQUATORIAL_HUMIDITY = 0.016  # kg/kg at the surface
_OBLIQUITY = 23.44  # degrees
_SOLSTICE_TO_NEW_YEAR = 0.028  # years
_MIN_COSINE = 0.03  # the earth's curvature limits the path of a low sun


def interface_pressure(pressure: Floats) -> Floats:
    """Return the pressures (level + 1, ...) at the edges of the layers round levels (level, ...), bottom first."""
    # Edges lie halfway between levels in the logarithm of pressure. The ground lies 0.4 of a spacing below the lowest.
    ground = pressure[:1] * (pressure[:1] / pressure[1:2]) ** 0.4
    between = np.sqrt(pressure[1:] * pressure[:-1])
    top = pressure[-1:] * np.sqrt(pressure[-1:] / pressure[-2:-1])
    return np.concatenate([ground, between, top])


def typical_humidity(pressure: Floats, lat: Floats, troposphere: Floats) -> Floats:
    """Return specific humidity in kg/kg at pressures in Pa. `troposphere` is 1 in moist air, and 0 above it."""
    at_the_surface = _EQUATORIAL_HUMIDITY * np.exp(-2.8 * np.sin(np.radians(lat)) ** 2)
    return np.asarray(_STRATOSPHERIC_HUMIDITY + at_the_surface * (pressure / 1e5) ** 3.5 * troposphere)


def sun(lat: Floats, phase: float | Floats) -> tuple[Floats, Floats]:
    """Return the daylit share of the day, and the mean cosine of the zenith angle while it lasts.

    `phase` is the elapsed share of the year.
    """
    declination = -np.radians(_OBLIQUITY) * np.cos(2 * np.pi * (phase + _SOLSTICE_TO_NEW_YEAR))
    north = np.radians(lat)
    sunset = np.arccos(np.clip(-np.tan(north) * np.tan(declination), -1, 1))  # its hour angle
    cosine = np.sin(north) * np.sin(declination) + np.cos(north) * np.cos(declination) * np.sinc(sunset / np.pi)
    return sunset / np.pi, np.maximum(cosine, _MIN_COSINE)
