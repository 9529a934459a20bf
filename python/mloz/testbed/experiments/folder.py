"""Where the experiments keep their runs and sets."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mloz.arrays import Floats
from mloz.geometry.timeline import Timeline
from mloz.io.reading import Archive, Reader
from mloz.testbed.atmosphere.world import World
from mloz.testbed.experiments.climates import Climate, Scale
from mloz.testbed.experiments.design import Recipe
from mloz.testbed.synth import record

KEPT_FILES = ["runs/*.monthly.nc", "coefficients/*.nc"]


@dataclass(frozen=True)
class Folder:
    path: Path
    scratch: Path
    """For the daily fields, which take gigabytes and are not kept."""
    scale: Scale

    def monthly(self, run: str) -> Path:
        return self.path / "runs" / f"{run}.monthly.nc"

    def daily(self, run: str) -> Path:
        return self.scratch / f"{run}.daily.nc"

    def coefficients(self, recipe: Recipe, second_host: bool = False) -> Path:
        return self.path / "coefficients" / f"{'host2-' if second_host else ''}{recipe.name}.nc"

    def save(self, run: str, world: World, days: Timeline, fields: Floats, keep_days: bool) -> None:
        """`fields` is (day, 2, level, column): temperature and ozone."""
        attributes = {"title": f"The mloz test atmosphere: {run}"}
        if keep_days:
            record(world, days, iter(fields), self.daily(run), attributes).close()
        months, starts = np.unique(days.months, return_index=True)
        means = (month.mean(axis=0, dtype=float) for month in np.split(fields, starts[1:]))
        record(world, Timeline(world.calendar, "month", months), means, self.monthly(run), attributes).close()

    def read_months(self, run: str) -> tuple[Floats, Floats]:
        """Temperature and ozone, (year, month, level, column)."""
        temperature, ozone = (field.reshape(-1, 12, *field.shape[1:]) for field in read(self.monthly(run)))
        return temperature.astype(float), ozone.astype(float)


def read(path: Path) -> tuple[Floats, Floats]:
    """Temperature and ozone, (time, level, column)."""
    archive = Archive(path)
    with Reader(archive.temperature()) as temperature, Reader(archive.ozone()) as ozone:
        return temperature.read(), ozone.read()


def training_run(climate: Climate) -> str:
    return f"training-{climate.name}"


def reference_run(climate: Climate) -> str:
    return f"chemistry-{climate.name}"


CALIBRATION_RUN = "calibration-host2-control"
