"""A coefficient set matched to a temperature record, and run through it block by block."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mloz.arrays import Floats, Ints, Mask
from mloz.errors import MlozError
from mloz.geometry.levels import THERMOSPHERE, TOP_MARGIN, LevelAxis, Levels, upward
from mloz.inference.engines import uses_fortran
from mloz.inference.factory import make_map
from mloz.inference.host_columns import FollowingMap, HostColumns, return_to_ground, start_at_ground
from mloz.io.reading import Field, LevelReader, Reader
from mloz.io.reading.ground import buried_levels, fill_below_ground
from mloz.io.reading.level_reader import StepLevels
from mloz.runtime.memory import columns_that_fit, return_freed_memory
from mloz.runtime.progress import Progress, share_of
from mloz.runtime.threads import read_ahead
from mloz.storage import Status, StoredSet

_LEAST_STEPS = 32  # for which a column's coefficients are fetched from memory once
_BLOCK_VALUES = 2 << 20
_STAND_IN = 250.0  # K, for missing temperature, whose results are then masked


class Predicted(NamedTuple):
    """One block of steps in one band of columns. The fields are (time, level, column)."""

    rows: slice
    temperature: Floats
    """As it was read, with its gaps."""
    ozone: Floats
    levels: StepLevels
    """All the levels of the input."""
    given: HostColumns
    """What the engine was given."""
    lost: Mask | None
    """(time, column): where a level that the prediction needs was missing. None if nothing was."""
    anomaly: Floats
    """(time, column) K, in the upper stratosphere. It is NaN where the step is `lost`."""


class RecordRunner:
    """The record may hold any of the set's columns, in any order.

    A transferred set takes the record's own levels, as in a host, and gives ozone on them. Any other needs its
    predictor levels, and gives ozone on its ozone levels. Only the needed levels are read, unless `all_levels`.
    Those are matched by number, so where they move, their positions are read only for `output_positions`.
    """

    def __init__(
        self,
        coefficients: StoredSet,
        temperature: Field,
        engine: str | None,
        all_levels: bool = False,
        output_positions: bool = False,
    ) -> None:
        uses_fortran(engine)
        self.coefficients, self.engine = coefficients, engine
        self.terms = coefficients.time_terms(temperature.times)
        self.times = self.terms.times
        """When each prediction is valid."""
        self.order = _places_in_set(coefficients, temperature)
        """For each of the input's columns, its place in the set."""
        self.predictors = coefficients.temperature_levels.select(self.order)
        self.host: Levels | None = None
        """The input's levels, if it is interpolated from them."""
        self.level_axis: LevelAxis | None
        self.moving_levels: slice | None = None
        """Which of the input's levels the ozone is on, if those move."""
        self._needed = slice(None)
        readable = below_thermosphere(temperature, self.predictors)
        if coefficients.transferred and temperature.levels.vertical == coefficients.vertical:
            self.temperature, self.host = readable, temperature.levels
            self.levels, self.level_axis = temperature.levels, temperature.level_axis
            self.moving_levels = slice(None) if temperature.motion else None
        elif run := temperature.levels.locate(self.predictors):
            self.temperature = readable if all_levels else temperature.at_levels(run)
            self._needed = run if all_levels else slice(None)
            self.levels, self.level_axis = coefficients.ozone_levels.select(self.order), coefficients.ozone_axis
            if temperature.motion and output_positions:
                self.moving_levels = temperature.levels.locate(self.levels)
        else:
            raise MlozError(
                f"the levels differ: {coefficients} needs {self.predictors.describe()}, but {temperature} has "
                f"{temperature.levels.describe()}; `mloz transfer` adapts a set to another model's levels"
            )
        self._input = temperature if self.moving_levels else replace(temperature, motion=None)
        self._depth = len(self.temperature.levels) + len(self.levels)
        self.steps = min(len(self.times), max(_LEAST_STEPS, _BLOCK_VALUES // (self._depth * len(self.order))))
        """In each block."""

    def observed_range(self, columns: slice = slice(None)) -> tuple[Floats, Floats]:
        """(column,) the lowest and highest level where the set has ozone, as `upward` positions; NaN for none."""
        chosen, own = self.order[columns], self.coefficients.ozone_levels
        observed = self.coefficients.array("status", chosen) != Status.NEVER_OBSERVED
        positions = np.where(observed, upward(own.positions[chosen], own.vertical), np.nan)
        return np.fmin.reduce(positions, axis=1), np.fmax.reduce(positions, axis=1)

    def bands(
        self, memory: int, progress: Progress, column_bytes: int = 0, fixed_bytes: int = 0
    ) -> Iterator[tuple[slice, Iterator[Predicted]]]:
        """Bands of whole rows of the grid, each with its blocks of time. The bytes are the caller's own needs."""
        grid, sizes = self.temperature.grid, self.coefficients.dataset.sizes
        # Bytes for each column: its share of the set in the engine, and three blocks (read, predicted and written).
        cycles = sizes.get("harmonic", 0) * (sizes["predictor"] + sizes["target"])
        climatology = (12 + sizes.get("forcing_term", 0)) * sizes["level"]
        in_engine = 4 * ((sizes["predictor"] + 12) * (sizes["target"] + 8) + cycles + climatology + 6 * self._depth)
        blocks = 4 * (3 * self.steps * self._depth + self.temperature.held_steps * len(self.temperature.levels))
        if self.host:
            # Any block may have gaps below the ground, and then needs copies of itself with positions.
            blocks += 24 * self.steps * len(self.host)
        if self.moving_levels:
            blocks += self._input.level_bytes(self.steps) + 16 * self.steps * len(self._input.levels)
        # The whole grid's levels are held throughout, and the set is loaded 512 columns at a time.
        fixed = fixed_bytes + 32 * self._depth * len(grid) + 3 * in_engine * min(len(grid), 512)
        most_rows = columns_that_fit(memory, (in_engine + blocks + column_bytes) * grid.row_length, fixed)
        bands = even_bands(len(grid), grid.row_length, most_rows)
        for number, columns in enumerate(bands):
            yield columns, self._run_band(columns, share_of(progress, number, len(bands)))
            return_freed_memory()

    def _run_band(self, columns: slice, progress: Progress) -> Iterator[Predicted]:
        field = self.temperature.at_columns(columns)
        band = _HostBand(self, columns) if self.host else _NativeBand(self, columns, self._needed)
        with Reader(field) as reader, LevelReader(self._input.at_columns(columns)) as level_reader:
            blocks = ((rows, values, level_reader.read(rows)) for rows, values in reader.blocks(self.steps))
            for rows, temperature, levels in read_ahead(blocks):
                yield band.predict(rows, temperature, levels)
                progress(rows.stop / len(self.times))


class _NativeBand:
    """Predicts one band of columns from temperature on the set's own levels, which are the input's `predictors`."""

    def __init__(self, runner: RecordRunner, columns: slice, predictors: slice) -> None:
        coefficients, chosen = runner.coefficients, runner.order[columns]
        self._terms, self._predictors = runner.terms, predictors
        self._positions = runner.predictors.positions[columns].T[None]
        self._map = make_map(coefficients, chosen, None, runner.engine)
        # These masks are (level, column).
        status = coefficients.array("status", chosen).T
        self._no_ozone, self._regression = status == Status.NEVER_OBSERVED, status == Status.REGRESSION
        self._needed = coefficients.array("predictor_used", chosen).T != 0

    def predict(self, rows: slice, temperature: Floats, levels: StepLevels) -> Predicted:
        complete, lost = _without_gaps(temperature[:, self._predictors], self._needed)
        ozone, anomaly = self._map.predict(complete, self._terms[rows])
        if lost is not None:
            ozone[lost[:, None] & self._regression] = np.nan
            anomaly[lost] = np.nan
        if self._no_ozone.any():
            np.copyto(ozone, np.float32("nan"), where=self._no_ozone)
        return Predicted(rows, temperature, ozone, levels, HostColumns(complete, self._positions), lost, anomaly)


class _HostBand:
    """Predicts one band of columns as a host would: on each step's own levels, from the ground up."""

    def __init__(self, runner: RecordRunner, columns: slice) -> None:
        assert runner.host is not None
        self._terms, self._engine, self._host = runner.terms, runner.engine, runner.host.select(columns)
        self._read_levels = runner.temperature.levels.select(columns)
        column_map = make_map(runner.coefficients, runner.order[columns], self._host, runner.engine)
        self._map = FollowingMap(column_map, self._host)
        self._highest = runner.observed_range(columns)[1] + TOP_MARGIN[self._host.vertical]

    def predict(self, rows: slice, temperature: Floats, levels: StepLevels) -> Predicted:
        temperature = levels.blank(temperature)
        complete, buried, lost = temperature, None, None
        if np.isnan(temperature.max()):
            buried = buried_levels(temperature, self._read_levels)
            complete, lost = _without_gaps(fill_below_ground(temperature, buried), np.ones(1, bool))
        if unread := len(self._host) - len(self._read_levels):
            complete = np.pad(complete, ((0, 0), (0, unread), (0, 0)), mode="edge")
        given = HostColumns(complete, levels.positions)
        if buried is not None:
            given = start_at_ground(given, buried, self._host.vertical, self._engine)

        ozone, anomaly = self._map.predict(given, self._terms[rows])

        if buried is not None:
            return_to_ground(ozone, buried)
        if lost is not None:
            np.copyto(ozone, np.float32("nan"), where=lost[:, None])
            anomaly[lost] = np.nan
        no_ozone = ~(upward(levels.positions, self._host.vertical) <= self._highest)
        if no_ozone.any():
            np.copyto(ozone, np.float32("nan"), where=no_ozone)
        return Predicted(rows, temperature, ozone, levels, given, lost, anomaly)


def even_bands(columns: int, row_length: int, most_rows: int) -> list[slice]:
    """As few bands of whole rows as will do, of about equal width."""
    rows = columns // row_length
    count = -(-rows // most_rows)
    width = -(-rows // count) * row_length
    return [slice(start, min(start + width, columns)) for start in range(0, columns, width)]


def _places_in_set(coefficients: StoredSet, temperature: Field) -> Ints:
    grid, own = temperature.grid, coefficients.grid
    # Zonal means are read as lying at 0 degrees east, but are not that meridian's columns.
    lacks_longitudes = len(grid.coords) == 1 and own.lon.any()
    if len(grid) < len(own) and not lacks_longitudes:
        return own.find_part(grid, coefficients.label, str(temperature))
    return own.find(grid, coefficients.label, str(temperature))


def below_thermosphere(temperature: Field, predictors: Levels) -> Field:
    """A thermosphere is too hot to pass for valid temperature, and too far above the predictors to matter."""
    levels = temperature.levels
    limit = upward(np.array(THERMOSPHERE[levels.vertical]), levels.vertical)
    if levels.vertical == predictors.vertical:
        limit = max(limit, upward(predictors.typical[-1], levels.vertical) + TOP_MARGIN[levels.vertical])
    return temperature.at_levels(slice(max(1, int((upward(levels.typical, levels.vertical) <= limit).sum()))))


def _without_gaps(temperature: Floats, needed: Mask) -> tuple[Floats, Mask | None]:
    """Temperature without NaN, and (time, column) where a needed level was missing."""
    if not np.isnan(temperature.max()):
        return temperature, None
    missing = np.isnan(temperature)
    lost = np.asarray((missing & needed).any(axis=1))
    return np.where(missing, np.float32(_STAND_IN), temperature), lost if lost.any() else None
