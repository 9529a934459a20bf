"""The paper's measures of error, for each scheme in the coupled experiments."""

from dataclasses import dataclass

import numpy as np

from mloz.arrays import Floats
from mloz.evaluation.dobson import PPMV, dobson_per_ppmv
from mloz.testbed.atmosphere.world import World
from mloz.testbed.experiments.running import Folder

_TOP = 50.0  # km


@dataclass(frozen=True)
class Errors:
    """A run against the first host's full chemistry, in the run's own world. Fields are (level, column)."""

    world: World
    ozone: Floats  # ppmv
    reference: Floats  # ppmv
    temperature: Floats
    yearly_column: Floats  # (year,) DU, the global mean

    @classmethod
    def of(cls, folder: Folder, run: str, reference: str) -> "Errors":
        second = run.startswith("host2")
        world, last = folder.scale.world(second), slice(-folder.scale.compared_years, None)
        temperature, ozone = (field.mean(axis=1) for field in folder.read(run))
        truth = folder.on_levels_of(world, folder.read(reference)[1][last].mean(axis=(0, 1)))
        # The second host starts in equilibrium, so all of its years count.
        years = slice(None) if second else last
        yearly = (PPMV * ozone * _dobson(world)).sum(axis=1) @ world.grid.weights()
        return cls(world, PPMV * ozone[years].mean(axis=0), PPMV * truth, temperature[years].mean(axis=0), yearly)

    @property
    def bias(self) -> Floats:
        return 100 * (self.ozone / self.reference - 1)

    def largest_stratospheric_bias(self) -> float:
        return _largest(self.bias, self.world, above=self.world.tropopause)

    def largest_column_bias(self) -> float:
        own, truth = ((field * _dobson(self.world)).sum(axis=0) for field in (self.ozone, self.reference))
        return float(np.abs(100 * (own / truth - 1)).max())

    def drift(self) -> tuple[float, float]:
        """The trend of the global column in DU per decade, and its standard error."""
        decades = np.arange(len(self.yearly_column)) / 10
        if len(decades) < 4:
            return np.nan, np.nan
        line, covariance = np.polyfit(decades, self.yearly_column, 1, cov=True)
        return float(line[0]), float(np.sqrt(covariance[0, 0]))


@dataclass(frozen=True)
class Scheme:
    """One source of ozone in both climates. The responses are errors: its own minus the reference's."""

    control: Errors
    forced: Errors
    ozone_response: Floats
    temperature_response: Floats
    warming: Floats
    """Its own temperature response."""

    @classmethod
    def of(cls, folder: Folder, control_run: str, forced_run: str) -> "Scheme":
        control = Errors.of(folder, control_run, "chemistry-control")
        forced = Errors.of(folder, forced_run, "chemistry-4xco2")
        # The second host's temperature is judged against its own runs with the first host's ozone prescribed.
        stem = "host2-prescribed" if control_run.startswith("host2") else "chemistry"
        before, after = (Errors.of(folder, f"{stem}-{c}", f"chemistry-{c}").temperature for c in ("control", "4xco2"))
        warming = forced.temperature - control.temperature
        ozone_error = (forced.ozone - control.ozone) - (forced.reference - control.reference)
        return cls(control, forced, ozone_error, warming - (after - before), warming)

    def largest_warming_difference(self, other: "Scheme") -> float:
        return _largest(self.warming - other.warming, self.control.world)

    def figures(self) -> dict[str, float]:
        world = self.control.world
        return {
            "control_percent": self.control.largest_stratospheric_bias(),
            "forced_percent": self.forced.largest_stratospheric_bias(),
            "column_percent": max(self.control.largest_column_bias(), self.forced.largest_column_bias()),
            "ozone_response_ppmv": _largest(self.ozone_response, world),
            "temperature_response_K": _largest(self.temperature_response, world),
            "drift_du_per_decade": self.control.drift()[0],
            "drift_standard_error": self.control.drift()[1],
        }


def _dobson(world: World) -> Floats:
    return dobson_per_ppmv(world.levels, world.mean_temperature)


def _largest(field: Floats, world: World, above: Floats | float = 0.0) -> float:
    return float(np.abs(field[(world.km > above) & (world.km <= _TOP)]).max())
