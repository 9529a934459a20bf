"""How far a run's ozone and temperature lie from those of full chemistry."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mloz.arrays import Floats, Mask
from mloz.evaluation.dobson import PPMV, dobson_per_ppmv
from mloz.geometry.vertical import interpolate
from mloz.testbed.atmosphere.world import World
from mloz.testbed.experiments.folder import Folder

_TOP = 50.0  # km, the highest level that sets predict
_SPRING = {"south": (0, slice(8, 11)), "north": (-1, slice(2, 5))}  # the column nearest the pole, and its months


@dataclass(frozen=True)
class Means:
    """A run's means over the compared years. Fields are (level, column)."""

    world: World
    ozone: Floats  # ppmv
    temperature: Floats  # K
    columns: Floats  # (year, month, column) DU, for the whole run

    @classmethod
    def of(cls, folder: Folder, run: str, world: World) -> Self:
        temperature, ozone = folder.read_months(run)
        columns = (PPMV * ozone * dobson_per_ppmv(world.levels, world.mean_temperature)).sum(axis=2)
        last = slice(-folder.scale.compared_years, None)
        return cls(world, PPMV * ozone[last].mean(axis=(0, 1)), temperature[last].mean(axis=(0, 1)), columns)

    def ozone_in(self, world: World) -> Floats:
        """On another host's levels."""
        return interpolate(self.ozone, self.world.height, world.height, axis=-2, clamp=True)

    @property
    def global_column(self) -> Floats:
        """(year,) DU"""
        return np.asarray(self.columns.mean(axis=1) @ self.world.grid.weights())

    def spring_column(self, pole: str) -> Floats:
        """(year,) DU"""
        column, months = _SPRING[pole]
        return np.asarray(self.columns[:, months, column].mean(axis=1))


def daily_rmse(world: World, ozone: Floats, reference: Floats) -> float:
    """ppmv, over all days and stratospheric points of (day, level, column) fields in mol/mol."""
    return float(PPMV * np.sqrt(np.square(ozone - reference).mean(axis=0, dtype=float)[_stratosphere(world)].mean()))


def bias(run: Means, reference: Means) -> Floats:
    """(level, column) %"""
    return 100 * (run.ozone / reference.ozone_in(run.world) - 1)


def time_mean_errors(run: Means, reference: Means) -> dict[str, float]:
    error, world = np.abs(bias(run, reference)), run.world
    dobson = dobson_per_ppmv(world.levels, world.mean_temperature)
    column_ratio = (dobson * run.ozone).sum(axis=0) / (dobson * reference.ozone_in(world)).sum(axis=0)
    return {
        "worst_percent": float(error[_stratosphere(world)].max()),
        "ninth_decile_percent": float(np.percentile(error[_stratosphere(world)], 90)),
        "above_50_km_percent": float(error[world.km > _TOP].max()),
        "column_percent": float(100 * np.abs(column_ratio - 1).max()),
    }


def drift(run: Means, reference: Means) -> float:
    """DU per decade: the trend of the error in the global column."""
    error = run.global_column - reference.global_column
    return float(np.polyfit(np.arange(len(error)) / 10, error, 1)[0])


def ozone_response_error(runs: tuple[Means, Means], references: tuple[Means, Means]) -> Floats:
    """(level, column) ppmv. Each pair is a control and a forced run."""
    before, after = (each.ozone_in(runs[0].world) for each in references)
    return (runs[1].ozone - runs[0].ozone) - (after - before)


def warming(runs: tuple[Means, Means]) -> Floats:
    """(level, column) K"""
    return runs[1].temperature - runs[0].temperature


def largest(field: Floats, world: World) -> float:
    """In size, up to 50 km."""
    return float(np.abs(field[world.km <= _TOP]).max())


def spring_change(run: Means, pole: str) -> float:
    """DU, from the first fifth of the run to the last."""
    series = run.spring_column(pole)
    years = max(1, len(series) // 5)
    return float(series[-years:].mean() - series[:years].mean())


def _stratosphere(world: World) -> Mask:
    return (world.km > world.tropopause) & (world.km <= _TOP)
