"""`mloz.surface.correct`."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import xarray as xr
from threadpoolctl import threadpool_limits

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.geometry.timeline import Timeline
from mloz.io.authorship import stamp
from mloz.io.output import PathLike, claim_file, replacing
from mloz.io.reading.period import PeriodLike
from mloz.io.writing import Axes, FieldWriter
from mloz.runtime.keywords import public
from mloz.runtime.progress import Progress, share_of, silent
from mloz.runtime.threads import read_ahead
from mloz.surface.data.gridded import Gridded
from mloz.surface.data.inputs import SortedInputs, SurfaceInputs
from mloz.surface.data.options import InputOptions, SurfaceKeywords
from mloz.surface.data.samples import RESULTS, Samples
from mloz.surface.data.stations import StationTable
from mloz.surface.data.table_files import TEXT_SUFFIXES, is_table
from mloz.surface.data.table_output import TableWriter, is_corrected_table
from mloz.surface.data.units import ozone_factor
from mloz.surface.model.application import each_part, months_of, open_output, refuse_other_units
from mloz.surface.model.bias_model import BiasModel, as_model
from mloz.surface.seasons import SeasonalMeans, regional_changes

_COMMAND = "surface correct"


@dataclass(frozen=True)
class Correction:
    """What `correct` returns.

    Parameters
    ----------
    data
        `ozone_bias`, `ozone_corrected` and `outside_training_range`, on the grid or along a table's rows.
    notes
        How many samples were corrected, and how many lay outside the training range.
    changes
        Given a future run: under "change", each region's and season's raw and corrected change.

    Examples
    --------
    >>> import pandas as pd
    >>> rows = pd.DataFrame({"o3 (ppb)": np.linspace(30, 60, 80), "obs (ppb)": np.linspace(25, 45, 80)})
    >>> model = mloz.surface.train(rows, model="o3", reference="obs").model
    >>> mloz.surface.correct(model, rows).notes[0]
    'Corrected 80 of 80 samples'
    """

    data: xr.Dataset
    notes: list[str]
    changes: dict[str, Any] | None = None


@public
def correct(
    model: BiasModel | PathLike,
    inputs: SurfaceInputs,
    output: PathLike | None = None,
    *,
    future: SurfaceInputs | None = None,
    future_period: PeriodLike | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    **reading: Unpack[SurfaceKeywords],
) -> Correction:
    """Take the learned bias off a model's ozone. Results are in the units of the input.

    Parameters
    ----------
    model
        From `train`, or its file.
    inputs
        Gridded output or tables, with the model's ozone and every predictor.
    output
        NetCDF for gridded input, or CSV for tables. Without one, the results stay in memory.
    future
        A later gridded run, whose changes are reported. With the output OUT.nc it goes to OUT.future.nc, and a
        report into OUT.changes/.
    future_period
        The part of that run to use.
    overwrite
        Whether to replace outputs that this function did not write.
    progress
        Is called with the finished share.
    **reading
        How to read the inputs, such as `period`, `where`, `columns` and `stations`; see docs/surface.md.

    Examples
    --------
    >>> import pandas as pd
    >>> rows = pd.DataFrame({"o3 (ppb)": np.linspace(30, 60, 80), "obs (ppb)": np.linspace(25, 45, 80)})
    >>> model = mloz.surface.train(rows, model="o3", reference="obs").model
    >>> data = mloz.surface.correct(model, pd.DataFrame({"o3 (ppb)": [45, 90]})).data
    >>> round(float(data["ozone_corrected"][0])), data["outside_training_range"].values.tolist()
    (35, [0.0, 1.0])
    """
    learned, runs = as_model(model), [SortedInputs.of(run) for run in (inputs, future) if run is not None]
    if future is None and future_period is not None:
        raise MlozError("--future-period needs --future")
    if future is not None and any(run.tables for run in runs):
        raise MlozError("--future needs two gridded runs")
    options = InputOptions.of(reading, bool(runs[0].tables), bool(runs[0].gridded))
    paths = [*(path for run in runs for path in run.paths), *options.paths, *filter(None, [learned.path])]
    target = None if output is None else _of_right_kind(Path(output), as_table=bool(runs[0].tables))
    present = open_output(learned, runs[0], options)
    if isinstance(present, StationTable):
        with claim_file(target, _COMMAND, paths, overwrite=overwrite, is_own=is_corrected_table):
            return _correct_table(learned, present, target)
    with ExitStack() as claims:
        claims.enter_context(claim_file(target, _COMMAND, paths, overwrite=overwrite))
        if future is None:
            return _correct_grid(learned, present, target, progress)

        later_options = InputOptions.of({**reading, "period": future_period}, has_tables=False, has_grids=True)
        later = open_output(learned, runs[1], later_options)
        assert isinstance(later, Gridded)
        seasons = [SeasonalMeans(run.grid, months_of(learned, run)) for run in (present, later)]
        SeasonalMeans.check(*seasons)
        later_target = target and target.with_suffix(f".future{target.suffix}")
        claims.enter_context(claim_file(later_target, _COMMAND, paths, overwrite=overwrite))
        if target:
            # Imported here, since Matplotlib would slow down every correction.
            from mloz.report import claim_report
            from mloz.surface.pages.changes import report_changes

            folder = claims.enter_context(
                claim_report(target.with_suffix(".changes"), _COMMAND, paths, overwrite=overwrite)
            )
        result = _correct_grid(learned, present, target, share_of(progress, 0, 2), seasons[0])
        notes = result.notes + _correct_grid(learned, later, later_target, share_of(progress, 1, 2), seasons[1]).notes
        changes = {"units": learned.ozone.units, "change": regional_changes(*seasons)}
        if target:
            changes = report_changes(changes, seasons[0], seasons[1], notes, folder)
            notes.append(f"Wrote the report on the changes into {folder}")
        return Correction(result.data, notes, changes)


def _of_right_kind(output: Path, as_table: bool) -> Path:
    is_text = output.suffix.lower() in TEXT_SUFFIXES
    names_a_format = is_table(output.name) or output.suffix.lower() == ".nc"
    if names_a_format and not (is_text if as_table else output.suffix.lower() == ".nc"):
        raise MlozError(f"the output for this input is {'CSV' if as_table else 'NetCDF'}, so not {output.name}")
    return output


class _Corrector:
    """Applies the model part by part, and keeps count."""

    def __init__(self, model: BiasModel) -> None:
        self._model = model
        self._total = self._corrected = self._flagged = 0
        self._outside = np.zeros(len(model.predictors), int)

    def apply(self, samples: Samples) -> tuple[Floats, Floats, Floats]:
        """In the order of RESULTS, and in the learned units."""
        bias = self._model.bias(samples.values)
        corrected = np.maximum(samples.ozone - bias, 0)
        outside = self._model.ranges.outside(samples.values)
        flags = np.asarray(outside.any(axis=0))
        self._total += len(samples)
        self._corrected += len(samples) - int(np.isnan(corrected).sum())
        self._flagged += int(flags.sum())
        self._outside += np.count_nonzero(outside[:, flags], axis=1)
        return bias, corrected, flags.astype(np.float32)

    def notes(self, output: Path | None) -> list[str]:
        """Refuses a result with nothing in it."""
        if not self._corrected:
            raise MlozError("every sample lacks a predictor or the ozone, or lies in a month with too few days")
        worst = [
            f"{self._model.predictors[row].name} {self._outside[row]:,}"
            for row in np.argsort(-self._outside)[:5]
            if self._outside[row]
        ]
        return [
            f"Corrected {self._corrected:,} of {self._total:,} samples" + (f" into {output}" if output else ""),
            f"  {self._flagged:,} lie outside the training range"
            + (f", and were held to it ({', '.join(worst)})" if worst else ""),
        ]


def _correct_table(model: BiasModel, table: StationTable, output: Path | None) -> Correction:
    """Rows that are not selected stay in the table, with no results."""
    corrector, blocks, encoding = _Corrector(model), [], table.options.encoding or "utf-8"
    with ExitStack() as stack:
        if output:
            partial = stack.enter_context(replacing(output))
            writer = TableWriter(stack.enter_context(partial.open("w", encoding=encoding, newline="")))
        for sheet, chosen in table.sheets():
            results = np.full((len(RESULTS), len(sheet)), np.nan, np.float32)
            if chosen.any():
                samples, factors = table.rows(sheet[chosen]).samples(model.ozone, model.predictors)
                refuse_other_units(model, samples)
                bias, corrected, flags = corrector.apply(samples)
                results[:, chosen] = bias / factors, corrected / factors, flags
            if output:
                writer.write(sheet, dict(zip(RESULTS, results, strict=True)))
            blocks.append(results)
        notes = corrector.notes(output)
    joined = np.concatenate(blocks, axis=1)
    return Correction(xr.Dataset({name: ("row", row) for name, row in zip(RESULTS, joined, strict=True)}), notes)


def _correct_grid(
    model: BiasModel, run: Gridded, output: Path | None, progress: Progress, seasons: SeasonalMeans | None = None
) -> Correction:
    corrector, times = _Corrector(model), Timeline(run.calendar, "month", months_of(model, run))
    factor = ozone_factor(run.ozone_units, model.ozone.units, str(run.ozone), "--model-units")
    units = {"units": run.ozone_units} if run.ozone_units else {}
    variables = {name: {"long_name": text} | (units if "ozone" in name else {}) for name, text in RESULTS.items()}
    stamps = run.ozone.records.stamps if run.ozone.times.step == "month" else None
    attributes = {"title": "Surface ozone corrected by mloz", "measure": model.measure, **stamp(_COMMAND)}
    writer = FieldWriter(Axes(run.grid, times, stamps), variables, attributes)
    with writer.open(output), threadpool_limits(1, "blas"):
        for row, samples in enumerate(read_ahead(each_part(model, run))):
            bias, corrected, flags = corrector.apply(samples)
            for name, values in zip(RESULTS, (bias / factor, corrected / factor, flags), strict=True):
                writer.write(name, slice(row, row + 1), values[None, None])
            if seasons:
                seasons.add(int(times.index[row]), samples.ozone, corrected)
            progress((row + 1) / len(times))
        notes = corrector.notes(output)
    return Correction(writer.result(), notes)
