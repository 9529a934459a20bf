"""`--attribute`: the user's own corrections, for what no convention knows."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from mloz.errors import MlozError

_NUMERIC = ("_FillValue", "missing_value", "scale_factor", "add_offset", "valid_min", "valid_max", "valid_range")
_USAGE = "--attribute takes VARIABLE:NAME=VALUE, such as lev:units=hPa"


class Override(NamedTuple):
    """One attribute that files are to be read with."""

    variable: str
    """Empty for a global attribute."""
    name: str
    value: Any
    """None removes the attribute."""


def parse_overrides(given: str | Sequence[str] | Mapping[str, Any] | None) -> list[Override]:
    """Return the overrides in texts such as `lev:units=hPa`, or in a mapping such as `{"lev:units": "hPa"}`."""
    if given is None:
        return []
    if isinstance(given, Mapping):
        texts = [f"{key}={'' if value is None else value}" for key, value in given.items()]
    else:
        texts = [given] if isinstance(given, str) else list(given)
    return [_parse(text) for text in texts]


def _parse(text: str) -> Override:
    match = re.fullmatch(r"([^:=]*):([^:=]+)=(.*)", text)
    if match is None:
        raise MlozError(f"{_USAGE}; not {text!r}")
    variable, name, value = (part.strip() for part in match.groups())
    if not value:
        return Override(variable, name, None)
    if name not in _NUMERIC:
        return Override(variable, name, value)
    try:
        numbers = np.array(value.strip("[]()").split(","), float)
    except ValueError as error:
        raise MlozError(f"--attribute {variable}:{name} takes numbers, not {value!r}") from error
    return Override(variable, name, numbers[0] if len(numbers) == 1 else numbers)


def apply_overrides(overrides: Sequence[Override], datasets: Collection[xr.Dataset]) -> None:
    """Set the attributes in each dataset that has the variable. A variable that none of them has is refused."""
    for override in overrides:
        holders: list[xr.Dataset | xr.Variable] = list(datasets)
        if override.variable:
            holders = [each.variables[override.variable] for each in datasets if override.variable in each.variables]
        if not holders:
            raise MlozError(f"--attribute names the variable {override.variable!r}, which is in none of the files")
        for holder in holders:
            holder.attrs.pop(override.name, None)
            holder.encoding.pop(override.name, None)  # where xarray keeps some attributes after decoding
            if override.value is not None:
                holder.attrs[override.name] = override.value
