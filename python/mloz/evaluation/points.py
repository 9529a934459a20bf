"""The places that a report looks at closely."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple, TypeAlias, cast

import numpy as np

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.evaluation.zones import Zones
from mloz.geometry.grid import Grid
from mloz.geometry.levels import Levels, position_label, upward
from mloz.io.units import parse_position

Place: TypeAlias = str | Sequence[float | str]
"""Such as "45,10,50hPa", or its parts: (45, 10, "50hPa")."""

_MOST_POINTS = 12
_DEFAULTS = {
    "height": ("0,180,40", "0,180,25", "45,180,20", "-75,180,20"),
    "pressure": ("0,180,3", "0,180,30", "45,180,50", "-75,180,50"),
}


class Point(NamedTuple):
    lon: Floats  # (1,)
    lat: Floats  # (1,)
    position: float
    """m or Pa"""
    label: str


def choose_points(texts: Sequence[Place], zones: Zones, grid: Grid, levels: Levels) -> list[Point]:
    """Each text is `LAT,LON,LEVEL`, which moves to the nearest compared place and the reference's nearest level.

    With none: the nearest to the tropics at two heights, to the middle latitudes and to the Antarctic.
    """
    texts = [texts] if isinstance(texts, str) else texts
    if not isinstance(texts, Collection):
        raise MlozError(f"cannot read --point {texts}; write it as text: LAT,LON,LEVEL")
    texts = [_as_text(text) for text in texts]
    if len(texts) > _MOST_POINTS:
        raise MlozError(f"a report takes at most {_MOST_POINTS} points, not {len(texts)}")
    points = {}
    for text in texts or _DEFAULTS[levels.vertical]:
        place, _, level = text.rpartition(",")
        lon, lat = parse_place(place, f"--point {text}", "LAT,LON,LEVEL")
        wanted = upward(np.array(parse_position(level, levels.vertical, "--point")), levels.vertical)
        if texts and not zones.reach(lon, lat).all():
            raise MlozError(f"--point {text} lies outside the data, which has {zones.places.describe()}")
        nearest = zones.places.nearest(lon, lat)
        lon, lat = zones.places.lon[nearest], zones.places.lat[nearest]
        positions = levels.positions[grid.nearest(lon, lat)[0]]
        heights = upward(positions, levels.vertical)
        if texts and np.abs(heights - wanted).min() > np.diff(heights).max(initial=0) / 2 + 1e-3:
            raise MlozError(f"--point {text} lies outside the data, which has {levels.describe()}")
        position = float(positions[np.abs(heights - wanted).argmin()])
        label = f"{zones.place_label(lat[0], lon[0])}, {position_label(position, levels.vertical)}"
        points[label] = Point(lon, lat, position, label)
    return list(points.values())


def _as_text(place: object) -> str:
    """A place as the command line has it. What is no place at all becomes text that cannot be read as one."""
    has_parts = isinstance(place, tuple | list) or (isinstance(place, np.ndarray) and place.ndim == 1)
    return ",".join(map(str, cast(Iterable[object], place))) if has_parts else str(place)


def parse_place(place: Place, option: str, form: str = "LAT,LON") -> tuple[Floats, Floats]:
    """Longitude and latitude, each (1,)."""
    try:
        lat, lon = map(float, _as_text(place).split(","))
    except ValueError:
        lat = lon = np.nan
    if not (abs(lat) <= 90 and abs(lon) <= 360):
        raise MlozError(f"cannot read {option}; write it as {form}, in degrees north and east")
    return np.array([lon % 360]), np.array([lat])
