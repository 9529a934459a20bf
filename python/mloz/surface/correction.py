"""`mloz.surface.correct`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from threadpoolctl import threadpool_limits

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.geometry.timeline import Timeline
from mloz.io.output import PathLike, check_output, replacing
from mloz.io.reading import ReadOptions
from mloz.io.writing import Axes, FieldWriter
from mloz.runtime.progress import Progress, share_of, silent
from mloz.runtime.threads import read_ahead
from mloz.surface.data.gridded import Gridded
from mloz.surface.data.inputs import Sorted, SurfaceInputs
from mloz.surface.data.samples import Samples
from mloz.surface.data.stations import Stations
from mloz.surface.data.table import SUFFIXES
from mloz.surface.data.units import conversion
from mloz.surface.model.application import Source, each_part, months_of, open_source
from mloz.surface.model.bias_model import BiasModel, as_model
from mloz.surface.seasons import SeasonalMeans

_LONG_NAMES = {
    "ozone_bias": "learned bias of surface ozone, model minus reference",
    "ozone_corrected": "surface ozone less its learned bias",
    "outside_training_range": "1 where a predictor lies outside the range of the training data",
}


@dataclass(frozen=True)
class Correction:
    data: xr.Dataset
    """`ozone_bias`, `ozone_corrected` and `outside_training_range`, on the grid or along a table's rows."""
    notes: list[str]
    changes: dict[str, Any] | None = None
    """Given a future run: the metrics of the report on its changes."""


def correct(
    model: BiasModel | PathLike,
    inputs: SurfaceInputs,
    output: PathLike | None = None,
    *,
    future: SurfaceInputs | None = None,
    future_period: str | None = None,
    period: str | None = None,
    grid: PathLike | Sequence[PathLike] | None = None,
    stamp: str | None = None,
    progress: Progress = silent,
) -> Correction:
    """Results are in the units of the input's ozone.

    With `future` and the output OUT.nc, that run goes to OUT.future.nc and the report into OUT.changes/.
    """
    learned = as_model(model)
    runs = [Sorted.of(run) for run in ([inputs] if future is None else [inputs, future])]
    outputs = [None if output is None else Path(output)]
    if future is not None:
        if outputs[0] is None or any(run.table is not None for run in runs):
            raise MlozError("--future needs two gridded runs, and an output file")
        outputs.append(outputs[0].with_suffix(f".future{outputs[0].suffix}"))
    for target in filter(None, outputs):
        check_output(target, [path for run in runs for path in run.paths] + ([learned.path] if learned.path else []))
        if target.suffix.lower() in (SUFFIXES if runs[0].gridded else (".nc",)):
            raise MlozError(
                f"the output is {'NetCDF' if runs[0].gridded else 'CSV'}, like the input, so not {target.name}"
            )
    readings = [ReadOptions(period=span, grid=grid, stamp=stamp, lone_step="month") for span in (period, future_period)]
    sources = [open_source(learned, run, reading) for run, reading in zip(runs, readings, strict=False)]
    appliers = [_Applier(learned, source, keep_seasons=future is not None) for source in sources]
    if future is not None:
        SeasonalMeans.check(*(applier.seasons for applier in appliers))
    results = [
        applier.run(target, share_of(progress, number, len(runs)))
        for number, (applier, target) in enumerate(zip(appliers, outputs, strict=True))
    ]
    notes = [note for applier, target in zip(appliers, outputs, strict=True) for note in applier.notes(target)]
    if outputs[0] is None or future is None:
        return Correction(results[0], notes)
    from mloz.surface.pages.changes import report_changes

    folder = outputs[0].with_suffix(".changes")
    changes = report_changes(appliers[0].seasons, appliers[1].seasons, learned.ozone.units, notes, folder)
    return Correction(results[0], [*notes, f"Wrote the report on the changes into {folder}"], changes)


class _Applier:
    def __init__(self, model: BiasModel, source: Source, keep_seasons: bool) -> None:
        self._model, self._source = model, source
        self._units = (source.table if isinstance(source, Stations) else source).units(model.ozone.name)
        self._to_input = conversion(model.ozone.units, self._units, model.ozone.name, is_ozone=True)[0]
        self._total = self._missing = self._flagged = 0
        self._outside = np.zeros(len(model.predictors), int)
        self._keep_seasons = keep_seasons
        if isinstance(source, Gridded):
            self._months = months_of(model, source)
            self.seasons = SeasonalMeans(source.grid, self._months)

    def _apply(self, samples: Samples) -> dict[str, Floats]:
        bias = self._model.bias(samples.values)
        corrected = np.maximum(samples.ozone - bias, 0)
        outside = self._model.scaling.outside(samples.values)
        flags = np.asarray(outside.any(axis=0))
        self._total += len(samples)
        self._missing += int(np.isnan(corrected).sum())
        self._flagged += int(flags.sum())
        self._outside += np.count_nonzero(outside[:, flags], axis=1)
        if self._keep_seasons and samples.month is not None:
            self.seasons.add(int(samples.month[0]), samples.ozone, corrected)
        results = (bias * self._to_input, corrected * self._to_input, flags.astype(np.float32))
        return dict(zip(_LONG_NAMES, results, strict=True))

    def run(self, output: Path | None, progress: Progress) -> xr.Dataset:
        source, parts = self._source, each_part(self._model, self._source)
        if isinstance(source, Stations):
            results = self._apply(next(parts))
            if output:
                with replacing(output) as partial:
                    source.table.write(partial, results)
            return xr.Dataset({name: ("row", values) for name, values in results.items()})
        units = {"units": self._units} if self._units else {}
        variables = {
            name: {"long_name": text} | (units if "ozone" in name else {}) for name, text in _LONG_NAMES.items()
        }
        times, own = Timeline(source.calendar, "month", self._months), source.field(self._model.ozone.name)
        stamps = own.records.stamps if own.times.step == "month" else None
        writer = FieldWriter(Axes(source.grid, times, stamps), variables, {"title": "Surface ozone corrected by mloz"})
        with writer.open(output), threadpool_limits(1, "blas"):
            for row, samples in enumerate(read_ahead(parts)):
                for name, values in self._apply(samples).items():
                    writer.write(name, slice(row, row + 1), values[None, None])
                progress((row + 1) / len(times))
        return writer.result()

    def notes(self, output: Path | None) -> list[str]:
        worst = [
            f"{self._model.predictors[row].name} {self._outside[row]:,}"
            for row in np.argsort(-self._outside)[:5]
            if self._outside[row]
        ]
        return [
            f"Corrected {self._total - self._missing:,} of {self._total:,} samples"
            + (f" into {output}" if output else ""),
            f"  {self._flagged:,} lie outside the training range" + (f" ({', '.join(worst)})" if worst else ""),
        ]
