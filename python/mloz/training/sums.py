"""The sums of products that ridge regression needs, for each column and segment of the record.

X is the terms of time (a constant, any seasonal terms and any forcings) followed by temperature; Y is ozone. The
means are removed afterwards. In double precision that costs no accuracy, since the data is single. In single
precision each level is first shifted by a typical value, its origin, and the blocks' products are added in double.
"""

import threading
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mloz.arrays import Floats, Ints, Mask
from mloz.io.reading.ground import may_be_underground
from mloz.training.batches import BATCH_COLUMNS, batch_count
from mloz.training.job import Job
from mloz.training.runs import BLOCK_STEPS, Block

_SAVED = (
    *("xx", "xy", "yy", "predictor_used", "months_seen", "_groups_in_batch"),
    *("temperature_origin", "ozone_origin", "ozone_least", "ozone_most"),
)
_LEAST_STEPS_TO_JUDGE = 4


@dataclass
class LevelGroups:
    """A column whose ozone levels have different gaps. Levels with the same gaps so far share their XᵀX."""

    label: Ints  # (target,)
    xx: list[Floats]  # for each label, (segment, x, x)

    def add(self, segment: int, x: Floats, block_xx: Floats, missing: Mask) -> None:
        """x is (time, x), and missing (time, target)."""
        keys = [(label, pattern.tobytes()) for label, pattern in zip(self.label.tolist(), missing.T, strict=True)]
        first_target = {key: target for target, key in reversed(list(enumerate(keys)))}
        new_label: dict[tuple[int, bytes], int] = {}
        kept: set[int] = set()
        for key in first_target:
            new_label[key] = len(self.xx) if key[0] in kept else key[0]
            if key[0] in kept:
                self.xx.append(self.xx[key[0]].copy())
            kept.add(key[0])
        self.label = np.array([new_label[key] for key in keys])
        for key, target in first_target.items():
            gaps, total = missing[:, target], self.xx[new_label[key]][segment]
            mostly_there = 2 * np.count_nonzero(gaps) < len(gaps)
            rows = x[gaps if mostly_there else ~gaps]
            if mostly_there:
                total += block_xx
            if len(rows):
                total += (-rows.T if mostly_there else rows.T) @ rows


class Sums:
    def __init__(self, job: Job, spare_bytes: int) -> None:
        """`spare_bytes` is the room for level groups. Beyond it the sums are `outgrown`, and useless."""
        self.outgrown = False
        self._scratch = threading.local()
        self._spare_bytes = spare_bytes if len(job) > 1 else np.inf
        self._precision = np.float32 if job.settings.single_precision else np.float64
        self._time_terms = job.basis_terms + job.forcing_terms
        columns, segments, width = len(job), job.settings.segment_count, job.input_count
        self.xx = np.zeros((segments, columns, width, width))
        self.xy = np.zeros((segments, columns, width, job.summed_count))
        self.yy = np.zeros((segments, columns, job.summed_count))
        self.predictor_used = np.ones((columns, job.predictor_count), bool)
        self.groups: dict[int, LevelGroups] = {}
        self._groups_in_batch = np.zeros(batch_count(columns), int)  # threads never share a batch
        self.months_seen = np.zeros(12, bool)
        # NaN until the level's first value has come.
        origin = np.nan if job.settings.single_precision else 0
        self.temperature_origin = np.full((columns, job.predictor_count), origin, np.float32)
        self.ozone_origin = np.full((columns, job.summed_count), origin, np.float32)
        self.ozone_least = np.full((BATCH_COLUMNS * batch_count(columns), job.target_count), np.nan, np.float32)
        self.ozone_most = self.ozone_least.copy()
        self._may_be_buried = may_be_underground(job.main.temperature.levels).T

    @staticmethod
    def column_bytes(job: Job) -> int:
        return 8 * job.settings.segment_count * (job.input_count + 2) * (job.input_count + job.summed_count)

    def group_bytes(self) -> int:
        return self.xx[:, 0].nbytes * int(self._groups_in_batch.sum())

    def _work_arrays(self, steps: int, columns: int) -> list[Floats]:
        """X and Y (column, time, level), XᵀX and XᵀY. Each thread keeps its own, since fresh pages are slow."""
        width, targets = self.xy.shape[2:]
        if not hasattr(self._scratch, "arrays"):
            shapes = [(BLOCK_STEPS, BATCH_COLUMNS, n) for n in (width, targets)]
            self._scratch.arrays = [
                np.zeros(shape, self._precision)
                for shape in (*shapes, *((BATCH_COLUMNS, width, n) for n in (width, targets)))
            ]
        x, y, xx, xy = self._scratch.arrays
        return [
            x[:steps, :columns].transpose(1, 0, 2),
            y[:steps, :columns].transpose(1, 0, 2),
            xx[:columns],
            xy[:columns],
        ]

    def note_extremes(self, ozone: Floats, first: int) -> None:
        """Of the targets (time, level, column of the batch), paired or not."""
        least, most = (extreme[first : first + BATCH_COLUMNS] for extreme in (self.ozone_least, self.ozone_most))
        np.fmin(least, np.fmin.reduce(ozone).T, out=least)
        np.fmax(most, np.fmax.reduce(ozone).T, out=most)

    def add(self, block: Block, temperature: Floats, ozone: Floats, first: int) -> None:
        """Add the batch of columns from `first` on. Both fields are (time, level, column of the batch)."""
        if self.outgrown:
            return
        columns = min(BATCH_COLUMNS, len(self.predictor_used) - first)
        batch = slice(first, first + columns)
        x, y, xx, xy = self._work_arrays(len(temperature), columns)
        x[:, :, : self._time_terms] = block.time_terms
        _copy_shifted(temperature[:, :, :columns], self.temperature_origin[batch], x)
        _copy_shifted(ozone[:, :, :columns], self.ozone_origin[batch], y)
        if np.isnan(temperature.max()):
            self._drop_missing_temperature(x, y, batch)
        missing = _drop_missing_ozone(x, y, ozone[:, :, :columns]) if np.isnan(ozone.max()) else None
        self.months_seen[block.months[x[:, :, 0].any(axis=0)]] = True

        transposed = x.transpose(0, 2, 1)
        np.matmul(transposed, x, out=xx)
        if missing is not None or self._groups_in_batch[first // BATCH_COLUMNS]:
            self._add_to_groups(block.segment, x, xx, np.zeros(y.shape, bool) if missing is None else missing, first)
        self.xx[block.segment, batch] += xx
        self.xy[block.segment, batch] += np.matmul(transposed, y, out=xy)
        self.yy[block.segment, batch] += np.einsum("ctk,ctk->ck", y, y)

    def _add_to_groups(self, segment: int, x: Floats, xx: Floats, missing: Mask, first: int) -> None:
        """For a batch's columns whose levels have, or have had, different gaps. Call it before `self.xx` grows."""
        for column, has_gaps in enumerate(np.atleast_1d(missing.any(axis=(1, 2))), first):
            known = len(self.groups[column].xx) if column in self.groups else 0
            if has_gaps and not known:
                self.groups[column] = LevelGroups(np.zeros(missing.shape[2], int), [self.xx[:, column].copy()])
            if has_gaps or known:
                self.groups[column].add(segment, x[column - first], xx[column - first], missing[column - first])
                if new := len(self.groups[column].xx) - known:
                    self._groups_in_batch[first // BATCH_COLUMNS] += new
                    if self.group_bytes() > self._spare_bytes:
                        self.outgrown = True
                        return

    def _drop_missing_temperature(self, x: Floats, y: Floats, batch: slice) -> None:
        """A level that is ever below ground, or has no data at all, is no predictor. Other holes cost the step."""
        temperature, used = x[:, :, self._time_terms :], self.predictor_used[batch]
        missing = np.isnan(temperature)
        live = np.asarray(~missing.all(axis=2))
        used &= ~(missing.all(axis=1) & (live.sum(axis=1) >= _LEAST_STEPS_TO_JUDGE)[:, None])
        buried = np.logical_and.accumulate(missing, axis=2) & self._may_be_buried[batch, None]
        live &= ~(missing & ~buried & used[:, None]).any(axis=2)
        used &= ~(buried & live[:, :, None]).any(axis=1)
        temperature[missing] = 0
        x[~live] = 0
        y[~live] = 0

    def level_groups(self, column: int) -> Iterator[tuple[Ints, Floats]]:
        """Levels of Y that share their samples, each with its XᵀX (segment, x, x)."""
        if column not in self.groups:
            yield np.arange(self.yy.shape[2]), self.xx[:, column]
            return
        groups = self.groups[column]
        for label, xx in enumerate(groups.xx):
            yield np.flatnonzero(groups.label == label), xx

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {name: getattr(self, name) for name in _SAVED}
        for column, groups in self.groups.items():
            arrays |= {f"label_{column}": groups.label, f"groups_{column}": np.stack(groups.xx)}
        return arrays

    def restore(self, arrays: dict[str, np.ndarray]) -> None:
        for name in _SAVED:
            setattr(self, name, arrays[name])
        columns = [int(name.removeprefix("label_")) for name in arrays if name.startswith("label_")]
        self.groups = {c: LevelGroups(arrays[f"label_{c}"], list(arrays[f"groups_{c}"])) for c in columns}


def _copy_shifted(values: Floats, origin: Floats, out: Floats) -> None:
    """(time, level, column) less its origin (column, level), as the last levels of `out` (column, time, level).

    It sets any origin that is NaN.
    """
    if (unset := np.isnan(origin)).any():
        origin[unset] = ((np.fmin.reduce(values) + np.fmax.reduce(values)) / 2).T[unset]
    first = out.shape[2] - values.shape[1]
    out[:, :, first:] = values.transpose(2, 0, 1)
    shift = np.zeros_like(out[:, :1])  # as wide as `out`, which NumPy then passes over in one piece
    shift[:, 0, first:] = origin
    out -= shift


def _drop_missing_ozone(x: Floats, y: Floats, ozone: Floats) -> Mask | None:
    """Zero the gaps. Returns those, (column, time, target), that are not shared by a column's levels."""
    gaps = np.isnan(ozone)
    if (gaps == gaps[:, :1]).all():
        x[gaps[:, 0].T] = y[gaps[:, 0].T] = 0
        return None
    missing = np.isnan(y)
    shared = missing.all(axis=2)
    x[shared] = y[missing] = 0
    missing[shared] = False
    return missing
