"""The places that a report looks at closely."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.evaluation.zones import Zones
from mloz.geometry.grid import Grid
from mloz.geometry.levels import Levels, position_label, upward
from mloz.io.units import parse_position

Place: TypeAlias = str | Sequence[float | str]
"""Such as "45,10,50hPa", or its parts: (45, 10, "50hPa")."""

_MAX_POINTS = 12
_LEVEL_ROUNDING = 1e-3  # in m, or in the logarithm of pressure
# The tropics at two heights, the middle latitudes and the Antarctic.
_DEFAULTS = {
    "height": ("0,180,40", "0,180,25", "45,180,20", "-75,180,20"),
    "pressure": ("0,180,3", "0,180,30", "45,180,50", "-75,180,50"),
}


class Point(NamedTuple):
    """A place and a level at which a whole series is kept."""

    lon: Floats  # (1,)
    lat: Floats  # (1,)
    position: float
    """m or Pa"""
    label: str


def choose_points(places: Sequence[Place], zones: Zones, grid: Grid, levels: Levels) -> list[Point]:
    """Return the distinct points nearest to places `LAT,LON,LEVEL`, or to the default ones if there are none.

    `grid` and `levels` are the reference's. A place that the user gave must lie within the data.
    """
    if isinstance(places, str):
        places = [places]
    if not isinstance(places, Collection):
        raise MlozError(f"cannot read --point {places}; write it as text: LAT,LON,LEVEL")
    texts = [_as_text(place) for place in places]
    if len(texts) > _MAX_POINTS:
        raise MlozError(f"a report takes at most {_MAX_POINTS} points, not {len(texts)}")
    by_label = {}
    for text in texts or _DEFAULTS[levels.vertical]:
        point = _nearest_point(text, zones, grid, levels, must_be_inside=bool(texts))
        by_label[point.label] = point
    return list(by_label.values())


def _nearest_point(text: str, zones: Zones, grid: Grid, levels: Levels, must_be_inside: bool) -> Point:
    """Return the compared place that is nearest to `LAT,LON,LEVEL`, on the reference's nearest level."""
    vertical = levels.vertical
    place, _, level = text.rpartition(",")
    lon, lat = parse_place(place, f"--point {text}", "LAT,LON,LEVEL")
    wanted = upward(np.array(parse_position(level, vertical, "--point")), vertical)
    if must_be_inside and not zones.covers(lon, lat).all():
        raise MlozError(f"--point {text} lies outside the data, which has {zones.places.describe()}")
    nearest = zones.places.nearest(lon, lat)
    lon = zones.places.lon[nearest]
    lat = zones.places.lat[nearest]

    positions = levels.positions[grid.nearest(lon, lat)[0]]
    heights = upward(positions, vertical)
    distance = np.abs(heights - wanted)
    widest_spacing = np.diff(heights).max(initial=0)
    if must_be_inside and distance.min() > widest_spacing / 2 + _LEVEL_ROUNDING:
        raise MlozError(f"--point {text} lies outside the data, which has {levels.describe()}")
    position = float(positions[distance.argmin()])
    label = f"{zones.place_label(lat[0], lon[0])}, {position_label(position, vertical)}"
    return Point(lon, lat, position, label)


def _as_text(place: object) -> str:
    """Return a place as the command line has it. What is no place at all becomes text that cannot be read as one."""
    if isinstance(place, np.ndarray):
        place = place.tolist()
    if isinstance(place, tuple | list):
        return ",".join(map(str, place))
    return str(place)


def parse_place(place: Place, option: str, form: str = "LAT,LON") -> tuple[Floats, Floats]:
    """Return the longitude and the latitude of `LAT,LON`, each (1,)."""
    try:
        lat, lon = map(float, _as_text(place).split(","))
    except ValueError:
        lat = lon = np.nan
    if not (abs(lat) <= 90 and abs(lon) <= 360):
        raise MlozError(f"cannot read {option}; write it as {form}, in degrees north and east")
    return np.array([lon % 360]), np.array([lat])
