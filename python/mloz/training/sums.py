"""The sums of products that ridge regression needs, for each column and segment of the record.

X is the terms of time (a constant, any seasonal terms and any forcings) followed by temperature; Y is ozone. The
means are removed afterwards. In double precision that costs no accuracy, since the data is single. In single
precision each level is first shifted by a typical value, its origin, and the blocks' products are added in double.

A sample that is missing becomes a row of zeros, and so adds nothing.
"""

import threading
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from mloz.arrays import Floats, Mask
from mloz.io.reading.ground import may_be_underground
from mloz.training.batches import BATCH_COLUMNS, columns_of
from mloz.training.job import BLOCK_STEPS, Job, TimeBlock

_MIN_STEPS_TO_JUDGE = 4  # a level that is missing in all the steps of a shorter block may only be unlucky


class LevelGroup(NamedTuple):
    """Levels of one column's Y that have had the same gaps so far, and so share their XᵀX."""

    levels: list[int]
    xx: Floats  # (segment, x, x)

    def split(self, missing: Mask) -> list["LevelGroup"]:
        """Return the groups of these levels that also have the same gaps in a new block, (time, level of Y)."""
        levels_by_gaps = defaultdict(list)
        for level in self.levels:
            levels_by_gaps[missing[:, level].tobytes()].append(level)
        first, *others = levels_by_gaps.values()
        groups = [LevelGroup(first, self.xx)]
        for levels in others:
            groups.append(LevelGroup(levels, self.xx.copy()))
        return groups

    def add(self, segment: int, x: Floats, block_xx: Floats, missing: Mask) -> None:
        """Add the products of the rows of x (time, x) that these levels have. `block_xx` holds those of all rows."""
        gaps = missing[:, self.levels[0]]
        total = self.xx[segment]
        # Multiply out whichever rows are fewer: those that are there, or those to take away again.
        if 2 * np.count_nonzero(gaps) < len(gaps):
            total += block_xx
            absent = x[gaps]
            if len(absent):
                total += -absent.T @ absent
        else:
            present = x[~gaps]
            total += present.T @ present


class GappyColumns:
    """The level groups of the columns whose ozone levels have different gaps.

    Their memory cannot be known beforehand. If it passes `spare_bytes`, `outgrown` is set and the sums are of no
    further use; the caller then starts again with fewer columns.
    """

    def __init__(self, spare_bytes: float) -> None:
        self.groups: dict[int, list[LevelGroup]] = {}
        self.nbytes = 0
        self._spare_bytes = spare_bytes
        self._lock = threading.Lock()  # threads never share a column, but they share `nbytes`

    @property
    def outgrown(self) -> bool:
        return self.nbytes > self._spare_bytes

    def start(self, column: int, levels: int, xx: Floats) -> None:
        """Give a column one group of all its levels, with their sums so far."""
        self._replace(column, [LevelGroup(list(range(levels)), xx.copy())])

    def add(self, column: int, segment: int, x: Floats, block_xx: Floats, missing: Mask) -> None:
        """Add one column's block: x (time, x), its XᵀX, and the gaps (time, level of Y)."""
        groups = []
        for group in self.groups[column]:
            groups += group.split(missing)
        for group in groups:
            group.add(segment, x, block_xx, missing)
        self._replace(column, groups)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the groups in a form that can be saved: for each column, their sums and the group of each level."""
        arrays = {}
        for column, groups in self.groups.items():
            group_of_level = np.empty(sum(len(group.levels) for group in groups), int)
            for number, group in enumerate(groups):
                group_of_level[group.levels] = number
            arrays[f"group_of_level_{column}"] = group_of_level
            arrays[f"group_xx_{column}"] = np.stack([group.xx for group in groups])
        return arrays

    def restore(self, arrays: dict[str, np.ndarray], column_count: int) -> None:
        """Take up the groups that `to_arrays` gave."""
        for column in range(column_count):
            groups = []
            for number, xx in enumerate(arrays.get(f"group_xx_{column}", [])):
                levels = np.flatnonzero(arrays[f"group_of_level_{column}"] == number)
                groups.append(LevelGroup(levels.tolist(), xx))
            if groups:
                self._replace(column, groups)

    def _replace(self, column: int, groups: list[LevelGroup]) -> None:
        added = len(groups) - len(self.groups.get(column, []))
        self.groups[column] = groups
        with self._lock:
            self.nbytes += added * groups[0].xx.nbytes


class _WorkArrays(threading.local):
    """Room for one batch's X, Y, XᵀX and XᵀY. Each thread gets its own and keeps it, since fresh pages are slow."""

    def __init__(self, inputs: int, outputs: int, dtype: type) -> None:
        self.x: Floats = np.zeros((BLOCK_STEPS, BATCH_COLUMNS, inputs), dtype)
        self.y: Floats = np.zeros((BLOCK_STEPS, BATCH_COLUMNS, outputs), dtype)
        self.xx: Floats = np.zeros((BATCH_COLUMNS, inputs, inputs), dtype)
        self.xy: Floats = np.zeros((BATCH_COLUMNS, inputs, outputs), dtype)


class RegressionSums:
    """Accumulates XᵀX, XᵀY and the diagonal of YᵀY, block by block. Threads may add different batches at once."""

    def __init__(self, job: Job, spare_bytes: float) -> None:
        """`spare_bytes` is the memory for the columns whose levels have different gaps."""
        columns = len(job)
        segments = job.settings.segment_count
        self.xx = np.zeros((segments, columns, job.input_count, job.input_count))
        self.xy = np.zeros((segments, columns, job.input_count, job.summed_count))
        self.yy = np.zeros((segments, columns, job.summed_count))
        self.gappy = GappyColumns(spare_bytes)
        self.predictor_used = np.ones((columns, job.predictor_count), bool)
        self.months_seen = np.zeros(12, bool)

        # In single precision, an origin is NaN until its level's first value has come.
        origin = np.nan if job.settings.single_precision else 0
        self.temperature_origin = np.full((columns, job.predictor_count), origin, np.float32)
        self.ozone_origin = np.full((columns, job.summed_count), origin, np.float32)

        precision = np.float32 if job.settings.single_precision else np.float64
        self._work = _WorkArrays(job.input_count, job.summed_count, precision)
        self._time_terms = job.time_term_count
        self._may_be_buried = may_be_underground(job.main.temperature.levels).T  # (column, predictor)

    @staticmethod
    def column_bytes(job: Job) -> int:
        """Return the memory for one column whose levels have the same gaps."""
        rows = job.input_count + 2  # the two allow for YᵀY and the origins
        return 8 * job.settings.segment_count * rows * (job.input_count + job.summed_count)

    def sample_counts(self, columns: np.ndarray) -> Floats:
        """Return (column, segment) the numbers of samples, which are the sums of the constant's square."""
        return self.xx[:, columns, 0, 0].T

    def level_groups(self, column: int) -> list[LevelGroup]:
        """Return a column's levels of Y, in groups that share their samples."""
        if column in self.gappy.groups:
            return self.gappy.groups[column]
        return [LevelGroup(list(range(self.yy.shape[2])), self.xx[:, column])]

    def add(self, block: TimeBlock, temperature: Floats, ozone: Floats, batch: int) -> None:
        """Add one batch of a block's pairs. Both fields are (time, level, column of the batch)."""
        if self.gappy.outgrown:
            return
        columns = columns_of(batch)
        count = len(self.predictor_used[columns])  # without the padding
        steps = len(temperature)

        # These are (column, time, term or level).
        x = self._work.x[:steps, :count].swapaxes(0, 1)
        y = self._work.y[:steps, :count].swapaxes(0, 1)
        x[:, :, : self._time_terms] = block.time_terms
        _copy_shifted(temperature[:, :, :count], self.temperature_origin[columns], x)
        _copy_shifted(ozone[:, :, :count], self.ozone_origin[columns], y)

        if np.isnan(temperature.max()):
            self._drop_missing_temperature(x, y, columns)
        missing: Mask = np.zeros(y.shape, bool)
        if np.isnan(ozone.max()):
            missing = _drop_missing_ozone(x, y)
        has_sample = x[:, :, 0].any(axis=0)
        self.months_seen[block.months[has_sample]] = True

        block_xx = np.matmul(x.mT, x, out=self._work.xx[:count])
        self._add_to_gappy_columns(block.segment, x, block_xx, missing, columns.start)
        self.xx[block.segment, columns] += block_xx
        self.xy[block.segment, columns] += np.matmul(x.mT, y, out=self._work.xy[:count])
        self.yy[block.segment, columns] += np.einsum("ctk,ctk->ck", y, y)

    def _add_to_gappy_columns(self, segment: int, x: Floats, block_xx: Floats, missing: Mask, first: int) -> None:
        """Add to the groups of each column, from `first` on, whose levels have or have had different gaps.

        `self.xx` must not hold this block yet.
        """
        level_has_gaps = np.asarray(missing.any(axis=1))  # time first, since that is the order in memory
        for place, has_gaps in enumerate(np.asarray(level_has_gaps.any(axis=1))):
            column = first + place
            if has_gaps and column not in self.gappy.groups:
                self.gappy.start(column, missing.shape[2], self.xx[:, column])
            if column in self.gappy.groups:
                self.gappy.add(column, segment, x[place], block_xx[place], missing[place])
            if self.gappy.outgrown:
                return

    def _drop_missing_temperature(self, x: Floats, y: Floats, columns: slice) -> None:
        """Zero the gaps in temperature, and give up the predictors or the samples that they spoil.

        A level that is ever below ground, or has no data in a whole block, is no predictor. Other holes cost the step.
        """
        temperature = x[:, :, self._time_terms :]
        missing = np.isnan(temperature)  # (column, time, predictor)
        used = self.predictor_used[columns]  # (column, predictor), changed in place
        is_sample = np.asarray(~missing.all(axis=2))  # (column, time)

        can_judge = is_sample.sum(axis=1, keepdims=True) >= _MIN_STEPS_TO_JUDGE
        used &= ~(missing.all(axis=1) & can_judge)

        missing_from_the_ground_up = np.logical_and.accumulate(missing, axis=2)
        buried = missing_from_the_ground_up & self._may_be_buried[columns, None]
        holes = missing & ~buried & used[:, None]
        is_sample &= ~holes.any(axis=2)
        used &= ~(buried & is_sample[:, :, None]).any(axis=1)

        temperature[missing] = 0
        x[~is_sample] = 0
        y[~is_sample] = 0


def _copy_shifted(values: Floats, origin: Floats, out: Floats) -> None:
    """Copy (time, level, column) less its origin (column, level) into the last levels of `out` (column, time, level).

    An origin that is NaN is first set to the middle of its values' range.
    """
    unset = np.isnan(origin)
    if unset.any():
        middle = (np.fmin.reduce(values) + np.fmax.reduce(values)) / 2
        origin[unset] = middle.T[unset]
    first = out.shape[2] - values.shape[1]
    out[:, :, first:] = values.transpose(2, 0, 1)
    shift = np.zeros_like(out[:, :1])  # as wide as `out`, which NumPy then passes over in one piece
    shift[:, 0, first:] = origin
    out -= shift


def _drop_missing_ozone(x: Floats, y: Floats) -> Mask:
    """Zero the gaps in ozone, and return (column, time, level) those that only some of a column's levels have."""
    missing = np.isnan(y)
    in_all_levels = missing.all(axis=2)
    y[missing] = 0
    x[in_all_levels] = 0
    missing[in_all_levels] = False
    return missing
