"""Where the experiments keep their runs and sets."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mloz.arrays import Floats
from mloz.geometry.timeline import Timeline
from mloz.io.reading import Archive, Reader
from mloz.testbed.atmosphere.world import World
from mloz.testbed.experiments.climates import HostClimate, Scale
from mloz.testbed.experiments.design import Recipe
from mloz.testbed.synth import record

KEPT_FILES = ["runs/*.monthly.nc", "coefficients/*.nc"]
CALIBRATION_RUN = "calibration-host2-control"


@dataclass(frozen=True)
class Folder:
    """The files of the runs and the sets, by their names."""

    path: Path
    scratch: Path
    """For the daily fields, which take gigabytes and are not kept."""
    scale: Scale

    def monthly(self, run: str) -> Path:
        return self.path / "runs" / f"{run}.monthly.nc"

    def daily(self, run: str) -> Path:
        return self.scratch / f"{run}.daily.nc"

    def coefficients(self, recipe: Recipe, second_host: bool = False) -> Path:
        prefix = "host2-" if second_host else ""
        return self.path / "coefficients" / f"{prefix}{recipe.name}.nc"

    def save(self, run: str, world: World, days: Timeline, fields: Floats, keep_days: bool) -> None:
        """Write a run's monthly means, and perhaps its days. `fields` is (day, temperature or ozone, level, column)."""
        attributes = {"title": f"The mloz test atmosphere: {run}"}
        if keep_days:
            record(world, days, iter(fields), self.daily(run), attributes).close()
        months, starts = np.unique(days.months, return_index=True)
        means = (month.mean(axis=0, dtype=float) for month in np.split(fields, starts[1:]))
        record(world, Timeline(world.calendar, "month", months), means, self.monthly(run), attributes).close()

    def read_months(self, run: str) -> tuple[Floats, Floats]:
        """Return a run's monthly temperature and ozone, each (year, month, level, column)."""
        temperature, ozone = read_run(self.monthly(run))
        by_year = (-1, 12, *ozone.shape[1:])
        return temperature.reshape(by_year).astype(float), ozone.reshape(by_year).astype(float)


def read_run(path: Path) -> tuple[Floats, Floats]:
    """Return a file's temperature and ozone, each (time, level, column)."""
    archive = Archive(path)
    with Reader(archive.temperature()) as temperature, Reader(archive.ozone()) as ozone:
        return temperature.read(), ozone.read()


def training_run(climate: HostClimate) -> str:
    """Return the name of the run of full chemistry that sets are trained on."""
    return f"training-{climate.name}"


def reference_run(climate: HostClimate) -> str:
    """Return the name of the run of full chemistry that trials are scored against."""
    return f"chemistry-{climate.name}"
