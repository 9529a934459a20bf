"""What the NumPy engine refuses at set-up, as the library does."""

import numpy as np

from mloz.errors import MlozError
from mloz.inference.interface import MOST_LEVELS, Host
from mloz.storage import StoredSet

CALENDARS = {"365_day": "noleap", "noleap": "noleap", "360_day": "360_day"} | dict.fromkeys(
    ("proleptic_gregorian", "gregorian", "standard"), "proleptic_gregorian"
)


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
