"""How the host's temperature differs from the source model's in the same climate."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from mloz.arrays import Floats, Mask
from mloz.errors import MlozError
from mloz.geometry.levels import position_label
from mloz.geometry.timeline import Timeline, month_starts
from mloz.io.reading import Field
from mloz.runtime.progress import Progress, share_of
from mloz.statistics.climatology import calendar_means
from mloz.statistics.weighting import weighted_mean
from mloz.storage import ColumnSet, StoredSet
from mloz.storage.time_terms import forcing_inputs, time_terms, with_constant
from mloz.transferring.host_record import HostRecord
from mloz.transferring.regridding import blend_where

# Two models' annual cycles differ smoothly. Further harmonics would copy the weather of the host's few years into
# the set, and gain next to nothing even from ten years.
_SHIFTED_TERMS = 1 + 2 * 3
_LEAST_RATIO = 0.1
_OTHER_ROUTES = (
    "Or give --is-control if the host ran with about the mean forcings of the training data, "
    "or --control with a set that was trained on the host's"
)


@dataclass(frozen=True)
class Calibration:
    """For each of the host's columns."""

    shift: Floats
    """(column, term, predictor) K: host minus source, as the mean and then up to three pairs of harmonics."""
    ratio: Floats | None
    """(column, predictor): the host's standard deviation over the source's, if that is recalibrated."""
    forced: Floats
    """(column, predictor) K: the mean change that the forcings of the host's dates explain. `shift` leaves it out."""
    measured: Mask
    """(column, predictor): where both models have the level. Elsewhere the nearest such level stands in."""

    def applied_to(self, columns: ColumnSet, places: slice) -> ColumnSet:
        """`columns` are the host's at `places`, with the source's temperature scalings."""
        used = columns.predictor_used != 0
        shift = self.shift[places] * used[:, None]
        harmonics = columns.temperature_harmonics
        if harmonics is not None:
            harmonics = harmonics.copy()
            harmonics[:, : shift.shape[1] - 1] += shift[:, 1:]
        return replace(
            columns,
            temperature_mean=columns.temperature_mean + shift[:, 0],
            temperature_harmonics=harmonics,
            temperature_scale=columns.temperature_scale * (1 if self.ratio is None else self.ratio[places]),
        )


def forced_change(source: StoredSet, host: Field) -> Floats:
    """Return (source column, month, predictor) K: how far the forcings of the host's dates move the set's temperature.

    A calibration run follows the set's series, so that much of its difference from the set is no bias.
    """
    forcings = source.header.forcings
    assert forcings is not None
    if "temperature_response" not in source.dataset:
        raise MlozError(
            f"{source} is from an earlier release, and does not say how its forcings move temperature; "
            f"train it again. {_OTHER_ROUTES}"
        )
    if host.is_climatology:
        raise MlozError(
            f"{host} is a climatology, whose dates do not tell its forcings; give the run's own months. {_OTHER_ROUTES}"
        )
    if forcings.scenario is None:
        raise MlozError(
            f"{source} has no series of its forcings, whose effect on temperature could pass for a bias; "
            f"store those of the calibration run with `mloz scenario`. {_OTHER_ROUTES}"
        )
    response, offset = source.array("temperature_response"), source.array("reference_offset")
    months = Timeline(host.times.calendar, "month", np.unique(host.times.months))
    try:
        inputs = forcing_inputs(forcings, response.shape[1], months)
    except MlozError as error:
        raise MlozError(
            f"{source}: {error}; store those of the calibration run with `mloz scenario`. {_OTHER_ROUTES}"
        ) from error
    seasons = with_constant(months.mean_harmonics(offset.shape[1] - 1))
    return np.asarray(
        calendar_means(inputs, months.months) @ response + calendar_means(seasons, months.months) @ offset
    )


def calibrate(
    source: StoredSet,
    control: StoredSet,
    host: HostRecord,
    matrix: sparse.csr_array,
    scale: bool,
    forced: Floats | None,
    progress: Progress,
) -> Calibration:
    """Compare the host with `control`, for use in `source`. `matrix` takes their columns to the host's.

    `forced` is any `forced_change` of the control.
    """
    used = control.array("predictor_used") != 0
    host_means = host.monthly_means(share_of(progress, 0, 1 + scale))  # this pass also finds what is `reached`
    measured = host.reached & (matrix @ used > 0)
    cycle = blend_where(matrix, _temperature_cycle(control), used[:, None]).transpose(1, 2, 0)
    calendar = host.field.times.calendar

    # Weighted least squares through the twelve monthly differences.
    control_terms, _ = _monthly_terms(control, calendar)
    source_terms, weights = _monthly_terms(source, calendar)
    source_terms, root = source_terms[:, :_SHIFTED_TERMS], np.sqrt(weights)
    fit = np.linalg.pinv(root[:, None] * source_terms) * root
    difference = host_means - np.tensordot(control_terms, cycle, 1)
    shift = np.tensordot(fit, difference, 1).astype(np.float32)

    ratio: Floats | None = None
    if scale:
        host_cycle = np.concatenate([cycle, shift]).astype(np.float32)
        terms = np.hstack([_terms(control, host.field.times), _terms(source, host.field.times)[:, : len(shift)]])
        variance = np.tensordot(weights, host.monthly_variances(host_cycle, terms, share_of(progress, 1, 2)), 1)
        ratio = np.sqrt(variance.T) / blend_where(matrix, control.array("temperature_scale"), used)
        ratio = _from_nearest_level(ratio, measured)
        _refuse_a_host_without_weather(ratio, host)

    shift = shift.transpose(2, 0, 1)
    forced_shift = np.zeros_like(shift)
    if forced is not None:
        forced_shift = blend_where(matrix, (fit @ forced).astype(np.float32), used[:, None])
    bias = _from_nearest_level(shift - forced_shift, measured[:, None])
    return Calibration(bias, ratio, forced_shift[:, 0], measured)


def layer_means(values: Floats, measured: Mask, host: HostRecord) -> dict[str, float]:
    """Of (column, predictor): the mean over the area and the levels of each named layer that was measured."""
    weights = host.field.grid.weights()[:, None] * measured
    return {
        name: float(weighted_mean(values[:, levels], weights[:, levels], axis=None))
        for name, levels in host.predictors.layers().items()
        if measured[:, levels].any()
    }


def _temperature_cycle(coefficients: StoredSet) -> Floats:
    """(column, term, predictor): the mean, then any harmonics."""
    harmonics = [coefficients.array("temperature_harmonics")] if coefficients.seasonal else []
    return np.concatenate([coefficients.array("temperature_mean")[:, None], *harmonics], axis=1)


def _terms(coefficients: StoredSet, times: Timeline) -> Floats:
    """(time, term): what multiplies the set's temperature cycle at these steps of temperature."""
    header, harmonics = replace(coefficients.header, forcings=None), coefficients.dataset.sizes.get("harmonic", 0)
    return with_constant(time_terms(header, harmonics, 0, times).temperature)


def _monthly_terms(coefficients: StoredSet, calendar: str) -> tuple[Floats, Floats]:
    """(12, term): the mean of `_terms` in each calendar month; and (12,) the months' shares of the set's steps."""
    step, januaries = coefficients.header.time_step, 12 * np.array([2001, 2002])
    year = Timeline(calendar, step, np.arange(*(month_starts(januaries, calendar) if step == "day" else januaries)))
    return calendar_means(_terms(coefficients, year), year.months), np.bincount(year.months % 12) / len(year)


def _from_nearest_level(values: Floats, measured: Mask) -> Floats:
    """Along the last axis, each level that was not measured takes the one below it, or else the lowest.

    A host on pressure levels reaches some of them only on some days.
    """
    below = np.maximum.accumulate(np.where(measured, np.arange(measured.shape[-1]), 0), axis=-1)
    return np.take_along_axis(values, np.maximum(below, measured.argmax(axis=-1, keepdims=True)), axis=-1)


def _refuse_a_host_without_weather(ratio: Floats, host: HostRecord) -> None:
    column, level = np.unravel_index(ratio.argmin(), ratio.shape)
    if ratio[column, level] < _LEAST_RATIO:
        place = position_label(host.predictors.positions[column, level], host.predictors.vertical)
        raise MlozError(
            f"at {place} the host varies only {ratio[column, level]:.2g} times as much as the source, and dividing "
            "by so small a scale would magnify every anomaly; leave out --recalibrate both"
        )
