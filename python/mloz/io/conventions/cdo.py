"""Any model's output, after the Climate Data Operators have been through it."""

import xarray as xr

from mloz.io import cf
from mloz.io.conventions.editing import global_text, time_axes

_COMMANDS_THAT_MOVE_TIMES = ("shifttime", "settaxis", "settime", "setdate")


def is_cdo(dataset: xr.Dataset) -> bool:
    """Return whether CDO wrote the dataset, or an earlier version of it."""
    return "CDO" in dataset.attrs or "cdo " in global_text(dataset, "history")


def cdo_to_cf(dataset: xr.Dataset) -> None:
    """State how CDO counts months, and that the model's way of dating a mean may no longer hold."""
    history = global_text(dataset, "history")
    were_moved = any(command in history for command in _COMMANDS_THAT_MOVE_TIMES)
    for time in time_axes(dataset).values():
        time.attrs[cf.MONTHS_HAVE_31_DAYS] = "yes"
        if were_moved and cf.text(time, cf.TIMESTAMP_MARKS) == "end":
            time.attrs[cf.TIMESTAMP_MARKS] = "unknown"
