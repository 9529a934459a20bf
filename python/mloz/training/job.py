"""Everything that a worker needs to train some columns."""

from dataclasses import dataclass, replace
from typing import Self

from mloz.arrays import Ints
from mloz.io.reading import Field
from mloz.statistics.seasonal import basis
from mloz.training.runs import Block, Run
from mloz.training.settings import Settings


@dataclass(frozen=True, eq=False)
class Job:
    runs: tuple[Run, ...]
    climatology_run: int
    targets: slice
    """The trained levels among the ozone levels."""
    settings: Settings

    def __len__(self) -> int:
        return len(self.main.ozone.grid)

    @property
    def main(self) -> Run:
        """The run that supplies the climatology and the levels' positions."""
        return self.runs[self.climatology_run]

    @property
    def fields(self) -> list[Field]:
        return [field for run in self.runs for field in (run.temperature, run.ozone)]

    @property
    def term_count(self) -> int:
        return int(basis(self.main.ozone.times[:2], self.settings.seasonal, 0, len(self.runs)).shape[1])

    @property
    def predictor_count(self) -> int:
        return len(self.main.temperature.levels)

    @property
    def target_count(self) -> int:
        return int(self.targets.stop - self.targets.start)

    def at_columns(self, columns: Ints) -> Self:
        return replace(self, runs=tuple(run.at_columns(columns) for run in self.runs))

    def blocks(self) -> list[tuple[int, Block]]:
        """Each with the number of its run."""
        return [
            (number, block)
            for number, run in enumerate(self.runs)
            for block in run.blocks(
                self.settings,
                basis(run.ozone.times[run.ozone_rows], self.settings.seasonal, number, len(self.runs)),
            )
        ]
