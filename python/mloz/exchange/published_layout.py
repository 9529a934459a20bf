"""The four files that the paper's UM code reads. They hold no grid, units or climatology."""

from collections.abc import Iterator

from mloz.io.units import ozone_conversion

FILES = {
    "coefs.nc": {"coefs": "coefficient"},
    "x_scaling.nc": {"x_mean": "temperature_mean", "x_scale": "temperature_scale"},
    "y_scaling.nc": {"y_mean": "ozone_mean", "y_scale": "ozone_scale"},
    "alphas.nc": {"alphas": "alpha"},
}
"""For each file, its variables with their names in mloz. `coefs` is (c, z, lat, lon), and the rest (z, lat, lon)."""
NAMES = {published: own for variables in FILES.values() for published, own in variables.items()}
_BAND_COLUMNS = 2048


def unit_factors(ozone_units: str) -> dict[str, float]:
    """From each published variable to mloz's."""
    factor = ozone_conversion(ozone_units, "", ozone_units, "--units").factor
    return {name: factor if name.startswith("y_") else 1.0 for name in NAMES}


def row_bands(rows: int, row_length: int) -> Iterator[slice]:
    """A few latitudes at a time, since a whole set in double precision takes gigabytes."""
    step = max(1, _BAND_COLUMNS // row_length)
    return (slice(start, start + step) for start in range(0, rows, step))
