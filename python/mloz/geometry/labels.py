"""Latitudes and longitudes as people write them."""


def latitude_label(lat: float) -> str:
    """Return a latitude as `5°S`."""
    return _degrees(lat, "N", "S")


def longitude_label(lon: float) -> str:
    """Return a longitude as `109.4°W`."""
    east = (lon + 180) % 360 - 180
    return "180°" if round(abs(east), 2) == 180 else _degrees(east, "E", "W")


def _degrees(angle: float, positive: str, negative: str) -> str:
    rounded = round(float(angle), 2)
    if rounded == 0:
        return "0°"
    return f"{abs(rounded):.4g}°{positive if rounded > 0 else negative}"
