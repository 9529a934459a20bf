"""Everything that a worker needs to train some columns."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.io.reading import Field
from mloz.training.climates import number_years
from mloz.training.runs import Block, Run
from mloz.training.settings import Settings


@dataclass(frozen=True, eq=False)
class Job:
    runs: tuple[Run, ...]
    climatology_run: int
    targets: slice
    """The trained levels among the ozone levels."""
    settings: Settings
    forcing_scale: Floats
    """(forcing term,): what the runs' terms are divided by, to stand beside standardised temperatures."""
    departures: Floats
    """(step, forcing): the forcings less their reference, at every step of the main run's ozone."""

    def __len__(self) -> int:
        return len(self.main.ozone.grid)

    @property
    def main(self) -> Run:
        """The run that supplies the climatology and the levels' positions."""
        return self.runs[self.climatology_run]

    @property
    def fields(self) -> list[Field]:
        return [field for run in self.runs for field in (run.temperature, run.ozone)]

    @cached_property
    def basis_terms(self) -> int:
        return int(self.settings.climatology_model.basis(self.main.times[:2], 0, len(self.runs)).shape[1])

    @cached_property
    def years(self) -> list[Ints]:
        """For each run, the year of each pair, counted through all the runs."""
        return number_years([run.times for run in self.runs])

    @property
    def year_count(self) -> int:
        return int(self.years[-1][-1]) + 1

    @property
    def forcing_count(self) -> int:
        return int(self.departures.shape[1])

    @property
    def forcing_terms(self) -> int:
        return len(self.forcing_scale)

    @property
    def predictor_count(self) -> int:
        return len(self.main.temperature.levels)

    @property
    def input_count(self) -> int:
        """The width of X: the seasonal basis, the forcing terms and the temperatures."""
        return self.basis_terms + self.forcing_terms + self.predictor_count

    @property
    def target_count(self) -> int:
        return int(self.targets.stop - self.targets.start)

    @property
    def summed_levels(self) -> slice:
        """The ozone levels that make up Y: the targets or, since forcings move the climatology too, all of them."""
        return slice(0, len(self.main.ozone.levels)) if self.forcing_terms else self.targets

    @property
    def summed_count(self) -> int:
        return int(self.summed_levels.stop - self.summed_levels.start)

    def at_columns(self, columns: Ints) -> Self:
        return replace(self, runs=tuple(run.at_columns(columns) for run in self.runs))

    def blocks(self) -> list[Block]:
        """Those of each run in turn."""
        blocks: list[Block] = []
        for number, run in enumerate(self.runs):
            basis = self.settings.climatology_model.basis(run.times, number, len(self.runs))
            time_terms = np.column_stack([basis, run.forcing / self.forcing_scale])
            blocks += run.blocks(number, self.settings, self.years[number], time_terms)
        return blocks
