"""Which variable is the temperature, and which the ozone."""

from collections.abc import Mapping
from dataclasses import dataclass

import xarray as xr

from mloz.errors import MlozError
from mloz.io.reading import spellings
from mloz.io.reading.attributes import is_called


@dataclass(frozen=True)
class Quantity:
    noun: str
    names: tuple[str, ...]


TEMPERATURE = Quantity("temperature", spellings.TEMPERATURE)
OZONE = Quantity("ozone", spellings.OZONE)


def candidates(quantity: Quantity, variables: Mapping[str, xr.Variable]) -> list[str]:
    """The variables that could be meant. A field on levels goes before one at the surface."""
    found = {
        name: sum(size > 1 for size in variable.shape[1:]) + variable.ndim
        for name, variable in variables.items()
        if variable.ndim > 1 and is_called(name, variable, quantity.names)
    }
    return sorted(name for name, rank in found.items() if rank == max(found.values()))


def choose(quantity: Quantity, name: str | None, variables: Mapping[str, xr.Variable], where: str) -> str:
    found = candidates(quantity, variables) if name is None else [name] * (name.split("/")[-1] in variables)
    if len(found) == 1:
        return found[0]
    option = f"--{quantity.noun} NAME"
    if found:
        raise MlozError(f"{' and '.join(found)} in {where} could each be the {quantity.noun}; use {option}")
    fields = ", ".join(sorted(name for name, variable in variables.items() if variable.ndim > 1)) or "none"
    wanted = quantity.noun if name is None else f"variable {name!r}"
    raise MlozError(f"found no {wanted} in {where} (its fields: {fields}); add its file or use {option}")
