"""The places that a report looks at closely."""

from collections.abc import Sequence

import numpy as np

from mloz.errors import MlozError
from mloz.evaluation.statistics import Point
from mloz.geometry.levels import Vertical
from mloz.io.reading.units import parse_position

_MOST_POINTS = 12
_DEFAULTS = {
    "height": ("0,180,40", "0,180,25", "45,180,20", "-75,180,20"),
    "pressure": ("0,180,3", "0,180,30", "45,180,50", "-75,180,50"),
}


def parse_points(texts: Sequence[str], vertical: Vertical) -> list[Point]:
    """Each is `LAT,LON,LEVEL`. With none: the tropics at two heights, the middle latitudes and the Antarctic."""
    if len(texts) > _MOST_POINTS:
        raise MlozError(f"a report takes at most {_MOST_POINTS} points, not {len(texts)}")
    points = []
    for text in texts or _DEFAULTS[vertical]:
        place, _, level = text.rpartition(",")
        lat, lon = parse_place(place, f"--point {text}", "LAT,LON,LEVEL")
        points.append(Point(lon, lat, parse_position(level, vertical, "--point")))
    return points


def parse_place(text: str, option: str, form: str = "LAT,LON") -> tuple[float, float]:
    try:
        lat, lon = map(float, text.split(","))
    except ValueError:
        lat = lon = np.nan
    if not (abs(lat) <= 90 and abs(lon) <= 360):
        raise MlozError(f"cannot read {option}; write it as {form}, in degrees north and east")
    return lat, lon
