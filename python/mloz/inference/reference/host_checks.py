"""What the NumPy engine refuses at set-up, as the library does."""

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.errors import MlozError
from mloz.inference.interface import MOST_LEVELS, Host
from mloz.storage import StoredSet

CALENDARS = {"365_day": "noleap", "noleap": "noleap", "360_day": "360_day"} | dict.fromkeys(
    ("proleptic_gregorian", "gregorian", "standard"), "proleptic_gregorian"
)
MOST_HECTOPASCALS = 1100.0
"""No air has more hPa than this, and a host or its ozone layer does not begin at so few Pa, near 30 km."""
_SMALL_GRID = 100.0  # square degrees; radians that are taken for degrees lie in a box of 40


def check_host(coefficients: StoredSet, host: Host) -> None:
    header = coefficients.header
    if host.calendar not in CALENDARS:
        raise MlozError(f"the calendar {host.calendar!r} is not proleptic_gregorian, 365_day or 360_day")
    if host.ozone_units not in ("mol/mol", "kg/kg"):
        raise MlozError(f"ozone_units {host.ozone_units!r} is not mol/mol or kg/kg")
    if host.mode not in ("coupled", "passive", "climatology"):
        raise MlozError(f"the mode {host.mode!r} is not coupled, passive or climatology")
    if host.vertical != coefficients.vertical:
        raise MlozError(
            f"the host's levels are given as {host.vertical!r}, but the set was trained on {coefficients.vertical}"
        )
    timing = (header.time_step, header.lag)
    if timing != ("day", 1) and (header.scheme, *timing) != ("stable", "month", 0):
        raise MlozError(
            f"the set is by the {header.time_step} with lag {header.lag}; a host needs a day and a lag of 1, "
            "or a stable set of months with a lag of 0"
        )
    if header.unseen_months:
        raise MlozError(
            f"the set has never seen the months {header.unseen_months}; train it on every month of the year"
        )
    if header.forcings and not header.forcings.scenario:
        raise MlozError("the set needs a series of its forcings; give it one with `mloz scenario`")
    if not 2 <= len(host.levels) <= MOST_LEVELS:
        raise MlozError(f"the host has {len(host.levels)} levels, and needs at least 2; the limit is {MOST_LEVELS}")
    if host.native_levels and len(host.levels) != coefficients.dataset.sizes["level"]:
        raise MlozError(f"native_levels is set, but the host has {len(host.levels)} levels")
    _check_limits(host.bottom, host.top, host.vertical == "pressure")


def _check_limits(bottom: float | None, top: float | None, pressure: bool) -> None:
    if not all(-1e4 <= limit < np.inf for limit in (bottom, top) if limit is not None):
        raise MlozError(f"bottom {bottom} or top {top} is impossible")
    if bottom is not None and top is not None and (bottom > top) != pressure:
        raise MlozError(f"bottom {bottom} lies above top {top}")
    if not pressure and ((top is not None and top < 1000) or (bottom is not None and 0 < bottom < 100)):
        raise MlozError(f"a limit of {bottom} to {top} looks like km, but bottom and top are in m")
    if pressure and bottom is not None and bottom <= MOST_HECTOPASCALS:
        raise MlozError(f"a bottom of {bottom} looks like hPa, but bottom and top are in Pa")


def check_degrees(names: Ints, lon: Floats, lat: Floats) -> None:
    """Refuse positions that look like radians. Taken for degrees, they all lie in a small box on the equator.

    One rank of a fine grid may truly lie there, but its cells are then too many for the whole grid to fit in it.
    """
    in_box = (np.abs(lon) <= 6.3) & (np.abs(lat) <= 1.58)
    if not in_box.all() or not (lon.any() or lat.any()):
        return
    width, height, cells = np.ptp(lon), np.ptp(lat), len(lon)
    cell_area = max(width * height / cells, (max(width, height) / cells) ** 2)  # of a patch, or of a single row
    if cells == 1:
        cell_area = 1.0
    if cell_area * names.max() < _SMALL_GRID:
        raise MlozError(
            f"lon and lat look like radians: the latitudes run from {lat.min()} to {lat.max()}. "
            "Give degrees; if they are degrees, set in_degrees=True"
        )


def check_coupling(coefficients: StoredSet, host: Host, wanted: Ints, nearest: Ints) -> None:
    """Refuse to couple an unsafe set, or an untransferred one to another model.

    `wanted` are the set's columns that the host draws on, and `nearest` is the one for each of the host's.
    """
    if host.mode != "coupled":
        return
    if "gain_over_limit" in coefficients.dataset and not host.allow_unsafe:
        unsafe = wanted[coefficients.array("gain_over_limit", wanted) >= 1]
        if len(unsafe):
            raise MlozError(
                f"the set is not safe to couple: in its column {unsafe[0] + 1}, ozone's feedback may run away. "
                "`mloz check` says why. Train with the default scheme; allow_unsafe=True couples it all the same"
            )
    on_other_latitudes = (np.abs(coefficients.grid.lat[nearest] - np.asarray(host.lat)) > 0.01).any()
    if on_other_latitudes and not (coefficients.transferred or host.extrapolate):
        raise MlozError(
            "the set was never transferred, and this host is not its source model: it has other latitudes. Run in "
            "mode climatology, and give that run to `mloz transfer`; extrapolate=True couples it all the same"
        )
