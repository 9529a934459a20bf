"""What holds for a whole coefficient set, and how that is written as attributes and small variables."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, Literal, TypeAlias

import numpy as np
import xarray as xr

from mloz.arrays import Floats
from mloz.geometry.timeline import Step

FORMAT_NAME = "mloz coefficients"
FORMAT_VERSION = 3
Scheme: TypeAlias = Literal["stable", "paper"]

REQUIRED_ATTRIBUTES = {"format", "format_version", "mloz_version", "time_step", "lag", "vertical", "first_target"}
_OWN_ATTRIBUTES = REQUIRED_ATTRIBUTES | {"scheme", "unseen_months", "forcing_names", "scenario_start"}
_FORCING_RANGES = ("reference", "lowest", "highest")


@dataclass(frozen=True, eq=False)
class Scenario:
    """The forcings in consecutive months. Each value holds at its month's middle."""

    start: int
    """`12 * year + month - 1` of the first month."""
    values: Floats  # (month, forcing), in the units that the set was trained with


@dataclass(frozen=True, eq=False)
class Forcings:
    """Global series, such as CO2 or chlorine, that the set responds to. The arrays are (forcing,)."""

    names: tuple[str, ...]
    reference: Floats
    """The values at which they have no effect."""
    lowest: Floats
    highest: Floats
    """The range of the training data."""
    scenario: Scenario | None = None


@dataclass(frozen=True)
class Header:
    time_step: Step
    lag: int
    provenance: Mapping[str, str | int]
    """Where the set came from; stored as global attributes."""
    scheme: Scheme = "paper"
    """A stable set is stored in 16 bits, and its harmonics allow for the averaging over a month."""
    unseen_months: tuple[int, ...] = ()
    """Calendar months, from 1, that the training data never held."""
    forcings: Forcings | None = None

    @property
    def is_pooled(self) -> bool:
        """Whether the set was trained on several runs."""
        return int(self.provenance.get("runs", 1)) > 1

    def to_dataset(self) -> xr.Dataset:
        attributes: dict[str, Any] = {
            **self.provenance,
            "format": FORMAT_NAME,
            "format_version": FORMAT_VERSION,
            "mloz_version": version("mloz"),
            "time_step": self.time_step,
            "lag": self.lag,
            "scheme": self.scheme,
        }
        variables: dict[str, Any] = {}
        if self.unseen_months:
            attributes["unseen_months"] = " ".join(map(str, self.unseen_months))
        if self.forcings:
            attributes["forcing_names"] = json.dumps(self.forcings.names)
            for name in _FORCING_RANGES:
                variables[f"forcing_{name}"] = ("forcing", np.asarray(getattr(self.forcings, name), float))
            if scenario := self.forcings.scenario:
                attributes["scenario_start"] = scenario.start
                variables["scenario"] = (("scenario_month", "forcing"), np.asarray(scenario.values, float))
        typed = {name: np.int32(value) if isinstance(value, int) else value for name, value in attributes.items()}
        return xr.Dataset(variables, attrs=typed)

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> "Header":
        """Format 1 has none of the optional attributes, and always the paper's scheme."""
        attributes, forcings = dataset.attrs, None
        if "forcing_names" in attributes:
            scenario = None
            if "scenario" in dataset:
                scenario = Scenario(int(attributes["scenario_start"]), dataset["scenario"].values)
            reference, lowest, highest = (dataset[f"forcing_{name}"].values for name in _FORCING_RANGES)
            forcings = Forcings(tuple(json.loads(attributes["forcing_names"])), reference, lowest, highest, scenario)
        return cls(
            attributes["time_step"],
            int(attributes["lag"]),
            {name: value for name, value in attributes.items() if name not in _OWN_ATTRIBUTES},
            attributes.get("scheme", "paper"),
            tuple(map(int, attributes.get("unseen_months", "").split())),
            forcings,
        )
