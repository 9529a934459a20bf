"""A coefficient set matched to a temperature record, and run through it block by block."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mloz.arrays import Floats, Mask
from mloz.errors import MlozError
from mloz.geometry.levels import LevelAxis, Levels
from mloz.inference.engines import uses_fortran
from mloz.inference.factory import make_map
from mloz.io.reading import Field, Reader
from mloz.runtime.memory import columns_that_fit, return_freed_memory
from mloz.runtime.progress import Progress, share_of
from mloz.runtime.threads import read_ahead
from mloz.storage import Status, StoredSet

_LEAST_STEPS = 32  # for which a column's coefficients are fetched from memory once
_BLOCK_VALUES = 2 << 20
_STAND_IN = 250.0  # K, for missing temperature, whose results are then masked


class Predicted(NamedTuple):
    rows: slice
    temperature: Floats  # (time, level, column) as read; overwritten once the next block is asked for
    ozone: Floats  # (time, level, column); overwritten two blocks later


class RecordRunner:
    def __init__(self, coefficients: StoredSet, temperature: Field, engine: str | None) -> None:
        uses_fortran(engine)
        header = coefficients.header
        if temperature.times.step != header.time_step:
            raise MlozError(
                f"{coefficients} was trained on {header.time_step}s, but {temperature} has {temperature.times.step}s"
            )
        self.coefficients, self._engine = coefficients, engine
        self.order = coefficients.grid.find(temperature.grid, coefficients.label, str(temperature))
        """For each of the input's columns, its place in the set."""
        predictors = coefficients.temperature_levels.select(self.order)
        self.host: Levels | None = None
        """The input's levels, if it is interpolated from them."""
        self.level_axis: LevelAxis | None
        if coefficients.transferred and temperature.levels.vertical == coefficients.vertical:
            self.temperature, self.host = temperature, temperature.levels
            self.levels, self.level_axis = temperature.levels, temperature.level_axis
        elif run := temperature.levels.locate(predictors):
            self.temperature = temperature.at_levels(run)
            self.levels, self.level_axis = coefficients.ozone_levels.select(self.order), coefficients.ozone_axis
        else:
            raise MlozError(
                f"the levels differ: {coefficients} needs {predictors.describe()}, but {temperature} has "
                f"{temperature.levels.describe()}; `mloz transfer` adapts a set to another model's levels"
            )
        self.times = temperature.times.shifted(header.lag)
        """When each prediction is valid."""
        self._depth = len(self.temperature.levels) + len(self.levels)
        self.steps = min(len(self.times), max(_LEAST_STEPS, _BLOCK_VALUES // (self._depth * len(self.order))))
        """In each block."""

    def bands(
        self, memory: int, progress: Progress, column_bytes: int = 0, fixed_bytes: int = 0
    ) -> Iterator[tuple[slice, Iterator[Predicted]]]:
        """Bands of whole rows of the grid, each with its blocks of time. The bytes are the caller's own needs."""
        grid, sizes = self.temperature.grid, self.coefficients.dataset.sizes
        depth, steps = self._depth, self.steps
        packed = 4 * (sizes["predictor"] + 24) * (sizes["target"] + 8) + 48 * sizes["level"] + 24 * depth
        blocks = 4 * (3 * steps * depth + self.temperature.held_steps * len(self.temperature.levels))
        row_bytes = (packed + blocks + column_bytes) * grid.row_length
        fixed = fixed_bytes + 32 * depth * len(grid) + 3 * packed * min(len(grid), 512)
        most = columns_that_fit(memory, row_bytes, fixed) * grid.row_length
        bands = -(-len(grid) // most)
        width = -(-len(grid) // (bands * grid.row_length)) * grid.row_length
        starts = range(0, len(grid), width)
        for number, start in enumerate(starts):
            columns = slice(start, min(start + width, len(grid)))
            yield columns, self._run_band(columns, share_of(progress, number, len(starts)))
            return_freed_memory()

    def _run_band(self, columns: slice, progress: Progress) -> Iterator[Predicted]:
        chosen, data = self.order[columns], self.coefficients.dataset
        column_map = make_map(self.coefficients, chosen, self.host and self.host.select(columns), self._engine)
        status = data["status"].values[chosen].T
        never_observed, regression = status == Status.NEVER_OBSERVED, status == Status.REGRESSION
        used = data["predictor_used"].values[chosen].T != 0
        if self.host:
            never_observed = np.broadcast_to(never_observed.all(axis=0), (len(self.host), len(chosen)))
            regression = used = np.ones_like(never_observed)
        terms = self.coefficients.time_terms(self.temperature.times)
        field = self.temperature.at_columns(columns)
        with Reader(field) as reader:
            for rows, temperature in read_ahead(reader.blocks(self.steps)):
                complete, lost = complete_columns(temperature, used, extend_down=self.host is not None)
                ozone = column_map.predict(complete, terms[rows])
                if lost is not None:
                    ozone[lost[:, None] & regression] = np.nan
                if never_observed.any():
                    ozone[:, never_observed] = np.nan
                yield Predicted(rows, temperature, ozone)
                progress(rows.stop / len(self.times))


def complete_columns(temperature: Floats, needed: Mask, extend_down: bool) -> tuple[Floats, Mask | None]:
    """Temperature without NaN, and (time, column) where a needed level was missing.

    With `extend_down`, levels below ground take the lowest level that has a value.
    """
    if not np.isnan(temperature.max()):
        return temperature, None
    missing = np.isnan(temperature)
    if extend_down:
        lowest = np.take_along_axis(temperature, missing.argmin(axis=1)[:, None], axis=1)
        temperature = np.where(np.logical_and.accumulate(missing, axis=1), lowest, temperature)
        missing = np.isnan(temperature)
    return np.where(missing, np.float32(_STAND_IN), temperature), np.asarray((missing & needed).any(axis=1))
