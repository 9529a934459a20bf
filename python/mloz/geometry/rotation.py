"""Grids whose pole has been moved, as regional models have them."""

from typing import NamedTuple

import numpy as np

from mloz.arrays import Floats
from mloz.geometry.grid import on_sphere


class RotatedPole(NamedTuple):
    """CF's grid mapping `rotated_latitude_longitude`. All angles are degrees."""

    lat: float
    lon: float
    """Where the grid's north pole truly lies."""
    true_pole_lon: float
    """The longitude of the true north pole on the grid."""

    def unrotate(self, lat: Floats, lon: Floats) -> tuple[Floats, Floats]:
        """Return the true latitudes and longitudes of rotated ones."""
        x, y, z = on_sphere(lon - self.true_pole_lon, lat).T
        # Tilt the sphere about the y axis until its pole lies at the right latitude, then turn it into place.
        tilt = np.radians(self.lat)
        tilted_x = np.sin(tilt) * x - np.cos(tilt) * z
        tilted_z = np.cos(tilt) * x + np.sin(tilt) * z
        true_lat = np.degrees(np.arctan2(tilted_z, np.hypot(tilted_x, y)))
        true_lon = np.degrees(np.arctan2(y, tilted_x)) + self.lon + 180
        return true_lat, true_lon
