"""How far a run's ozone and temperature lie from those of full chemistry."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from mloz.arrays import Floats, Mask
from mloz.evaluation.dobson import PPMV, dobson_per_ppmv
from mloz.geometry.vertical import interpolate
from mloz.testbed.atmosphere.world import World
from mloz.testbed.experiments.folder import Folder

_TOP = 50.0  # km, the highest level that sets predict
_SPRING = {"south": (0, slice(8, 11)), "north": (-1, slice(2, 5))}  # the column nearest the pole, and its months


@dataclass(frozen=True)
class RunMeans:
    """A run's means over the compared years. Fields are (level, column)."""

    world: World
    ozone: Floats  # ppmv
    temperature: Floats  # K
    columns: Floats  # (year, month, column) DU, for the whole run

    @classmethod
    def of(cls, folder: Folder, run: str, world: World) -> Self:
        """Return the means of a run in the folder."""
        temperature, ozone = folder.read_months(run)
        columns = (PPMV * ozone * dobson_per_ppmv(world.levels, world.mean_temperature)).sum(axis=2)
        last = slice(-folder.scale.compared_years, None)
        return cls(world, PPMV * ozone[last].mean(axis=(0, 1)), temperature[last].mean(axis=(0, 1)), columns)

    def ozone_in(self, world: World) -> Floats:
        """Return the ozone on another host's levels."""
        return interpolate(self.ozone, self.world.height, world.height, axis=-2, clamp=True)

    @property
    def global_column(self) -> Floats:
        """Each year's global mean column in DU."""
        return np.asarray(self.columns.mean(axis=1) @ self.world.grid.weights())

    def spring_column(self, pole: str) -> Floats:
        """Return each year's column in DU in the spring of the `south` or `north` pole."""
        column, months = _SPRING[pole]
        return np.asarray(self.columns[:, months, column].mean(axis=1))


class ControlAndForced(NamedTuple):
    """Two runs whose difference is a response to 4xCO2."""

    control: RunMeans
    forced: RunMeans

    @property
    def warming(self) -> Floats:
        """The response of temperature (level, column) in K."""
        return self.forced.temperature - self.control.temperature

    def ozone_response(self, world: World) -> Floats:
        """Return the response of ozone (level, column) in ppmv, on a host's levels."""
        return self.forced.ozone_in(world) - self.control.ozone_in(world)


def daily_rmse(world: World, ozone: Floats, reference: Floats) -> float:
    """Return the RMSE in ppmv over all days and stratospheric points of (day, level, column) fields in mol/mol."""
    mean_square = np.square(ozone - reference).mean(axis=0, dtype=float)
    return float(PPMV * np.sqrt(mean_square[_stratosphere(world)].mean()))


def bias(run: RunMeans, reference: RunMeans) -> Floats:
    """Return the error (level, column) of the mean ozone in %."""
    return 100 * (run.ozone / reference.ozone_in(run.world) - 1)


def time_mean_errors(run: RunMeans, reference: RunMeans) -> dict[str, float]:
    """Return the errors of the mean ozone and of its column in %, by their names in metrics.json."""
    world = run.world
    error = np.abs(bias(run, reference))
    dobson = dobson_per_ppmv(world.levels, world.mean_temperature)
    column_ratio = (dobson * run.ozone).sum(axis=0) / (dobson * reference.ozone_in(world)).sum(axis=0)
    return {
        "worst_percent": float(error[_stratosphere(world)].max()),
        "ninth_decile_percent": float(np.percentile(error[_stratosphere(world)], 90)),
        "above_50_km_percent": float(error[world.km > _TOP].max()),
        "column_percent": float(100 * np.abs(column_ratio - 1).max()),
    }


def drift(run: RunMeans, reference: RunMeans) -> float:
    """Return the trend of the error in the global column, in DU per decade."""
    error = run.global_column - reference.global_column
    decades = np.arange(len(error)) / 10
    slope, _ = np.polyfit(decades, error, 1)
    return float(slope)


def ozone_response_error(runs: ControlAndForced, references: ControlAndForced) -> Floats:
    """Return the error (level, column) of ozone's response in ppmv, on the levels of the runs."""
    response = runs.forced.ozone - runs.control.ozone
    return response - references.ozone_response(runs.control.world)


def largest(field: Floats, world: World) -> float:
    """Return the largest absolute value up to 50 km."""
    return float(np.abs(field[world.km <= _TOP]).max())


def spring_change(run: RunMeans, pole: str) -> float:
    """Return the change of a pole's spring column in DU, from the first fifth of the run to the last."""
    series = run.spring_column(pole)
    years = max(1, len(series) // 5)
    return float(series[-years:].mean() - series[:years].mean())


def _stratosphere(world: World) -> Mask:
    return (world.km > world.tropopause) & (world.km <= _TOP)
