"""`mloz.transfer`."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Unpack

import numpy as np

from mloz.arrays import Ints
from mloz.coefficients import Coefficients, collect
from mloz.errors import MlozError
from mloz.geometry.levels import Levels
from mloz.geometry.regrid import interpolation_matrix
from mloz.io.output import PathLike, check_output
from mloz.io.reading import Archive, Inputs, ReadKeywords, ReadOptions
from mloz.runtime.progress import Progress, silent
from mloz.statistics.seasonal import SEASONAL_TERMS
from mloz.storage import ColumnSet
from mloz.transferring.host_scaling import Scaling, host_scaling, whole_years
from mloz.transferring.regridding import regrid_columns, regrid_positions, regrid_scaling, scaling_of

_PART_COLUMNS = 512
_LEAST_SAFE_RATIO = 0.85  # in the coupled experiments, 0.82 at the tropopause upset a column


def transfer(
    coefficients: Coefficients | PathLike,
    host: Inputs,
    output: PathLike | None = None,
    *,
    is_control: bool = False,
    control: Coefficients | PathLike | None = None,
    recalibrate: str | None = None,
    progress: Progress = silent,
    **reading: Unpack[ReadKeywords],
) -> Coefficients:
    """Put a set on the columns of `host`, the temperature of its control run, and in its temperature scaling.

    Say either that the set `is_control`, or which set is its `control`. `recalibrate` is "both" or "mean".
    """
    source = Coefficients.given(coefficients)
    baseline = _baseline(source, is_control, control)
    if recalibrate is None:
        recalibrate = "mean" if int(source.header.provenance.get("runs", 1)) > 1 else "both"
    if recalibrate not in ("both", "mean"):
        raise MlozError(f"--recalibrate is both or mean, not {recalibrate!r}")
    archive = Archive(host, ReadOptions(**reading))
    if output is not None:
        check_output(output, archive.paths + source.paths + baseline.paths)
    field = archive.temperature()
    if field.times.step != source.header.time_step:
        raise MlozError(
            f"{source} was trained on {source.header.time_step}s, but {field} has {field.times.step}s, "
            "whose standard deviation is another; give the host's output at the same time step"
        )
    field = whole_years(field.on(field.grid.in_standard_order(), "the host"))
    grid = field.grid
    matrix = interpolation_matrix(source.grid, grid.lon, grid.lat, source.label)
    training = Levels(source.vertical, regrid_positions(matrix, source.temperature_levels.positions))
    own = host_scaling(field, training, source.header.lag, source.seasonal, progress)
    base = regrid_scaling(scaling_of(baseline), matrix)
    known = own.known & base.known
    shift = np.where(known[:, None], own.cycle[:, : base.cycle.shape[1]] - base.cycle, 0)
    ratio = np.where(known, own.scale / base.scale, np.nan)
    del own, base
    set_scaling, whole = scaling_of(source), source.columns()

    def parts() -> Iterator[tuple[Ints, ColumnSet]]:
        for start in range(0, len(grid), _PART_COLUMNS):
            part = slice(start, min(start + _PART_COLUMNS, len(grid)))
            scaling = regrid_scaling(set_scaling, matrix[part])
            scale = scaling.scale * (np.nan_to_num(ratio[part], nan=1) if recalibrate == "both" else 1)
            moved = Scaling(scaling.cycle + shift[part], scale, scaling.known)
            columns = regrid_columns(whole, matrix[part], grid.lon[part], grid.lat[part])
            yield np.arange(part.start, part.stop), _with_scaling(columns, moved)

    if recalibrate == "both" and (ratio < _LEAST_SAFE_RATIO).any():
        warnings.warn(
            f"the host varies as little as {np.nanmin(ratio):.2f} times as much as the source, and recalibrating the "
            "scale there strengthens ozone's feedback on temperature; --recalibrate mean is safer",
            stacklevel=2,
        )
    ratios = [
        f"{name} {np.nanmedian(ratio[:, levels]):.3f} (lowest {np.nanmin(ratio[:, levels]):.2f})"
        for name, levels in training.layers().items()
        if known[:, levels].any()
    ]
    record = {
        "transferred_from": source.name,
        "transfer_control": "itself" if is_control else baseline.name,
        "transfer_recalibrate": recalibrate,
        "transfer_host": "\n  ".join(field.describe()),
        "transfer_scale_ratios": "; ".join(ratios),
    }
    return collect(
        replace(source.header, provenance={**source.header.provenance, **record}), len(grid), parts(), output
    )


def _baseline(source: Coefficients, is_control: bool, control: Coefficients | PathLike | None) -> Coefficients:
    """The source model's control set, whose scalings the host's are measured against."""
    if is_control == (control is not None):
        raise MlozError(
            "give either --is-control, if the set was trained on a control run, or --control CONTROL_COEFFS.nc: "
            "with the host's control scalings alone, a forced set would count its response twice"
        )
    baseline = source if control is None else Coefficients.given(control)
    for candidate in (source, baseline):
        if candidate.transferred:
            raise MlozError(f"{candidate} is already transferred; start from the set that was trained")
    order = baseline.grid.find(source.grid, baseline.label, source.label)
    alike = (
        np.array_equal(order, np.arange(len(order)))
        and baseline.temperature_levels.matches(source.temperature_levels)
        and (baseline.seasonal, baseline.header.time_step) == (source.seasonal, source.header.time_step)
    )
    if not alike:
        raise MlozError(f"{baseline} and {source} must have the same columns, levels, time step and --seasonal")
    return baseline


def _with_scaling(columns: ColumnSet, scaling: Scaling) -> ColumnSet:
    harmonics = scaling.cycle[:, 1:].astype(np.float32) if scaling.cycle.shape[1] > SEASONAL_TERMS else None
    return replace(
        columns, temperature_mean=scaling.cycle[:, 0], temperature_scale=scaling.scale, temperature_harmonics=harmonics
    )
