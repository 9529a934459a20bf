"""Pairing a model's samples with the reference: in one table, on a grid, or at stations."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.geometry.regrid import blend, interpolation_matrix
from mloz.geometry.timeline import Timeline
from mloz.io.reading import Archive, ReadOptions
from mloz.io.reading.period import Period
from mloz.io.reading.sources import Source
from mloz.surface.data.gridded import Gridded
from mloz.surface.data.inputs import Sorted
from mloz.surface.data.samples import GEOGRAPHY, Predictor, Samples, geographic
from mloz.surface.data.stations import Stations
from mloz.surface.data.table import key
from mloz.surface.data.units import conversion, ozone_units

_SUSPECT_RATIO = 1.7  # µg m-3 and ppb differ by 2


@dataclass(frozen=True)
class Request:
    model: str
    reference: str
    predictors: Sequence[str] | None
    categorical: Sequence[str]
    reference_units: str | None
    with_station: bool
    reading: ReadOptions


@dataclass(frozen=True)
class Matched:
    ozone: Predictor
    predictors: list[Predictor]
    samples: Samples
    """Only those with nothing missing."""
    reference_gaps: int
    predictor_gaps: int


def match(inputs: Sorted, reference_inputs: Sorted | None, request: Request) -> Matched:
    model: Stations | Gridded
    if not inputs.gridded:
        if reference_inputs:
            raise MlozError("a table must hold the model and the reference; --reference-file goes with gridded output")
        model = inputs.stations([request.model, request.reference])
        defaults = model.default_predictors(request.reference, request.with_station)
    else:
        own, others = _separate(inputs, reference_inputs, request)
        model = Gridded(Archive([source.origin for source in own], request.reading), request.model)
        defaults = model.default_predictors(request.reference if own == others else None)
    names = list(dict.fromkeys(request.predictors or defaults))
    if key(request.reference) in map(key, names) and (not inputs.gridded or own == others):
        raise MlozError(f"the reference {request.reference} cannot be a predictor, nor the model itself")
    if strays := set(map(key, request.categorical)) - set(map(key, names)):
        raise MlozError(f"--categorical names {', '.join(sorted(strays))}, which is not among the predictors")
    ozone = model.describe(request.model, categorical=False)
    if ozone.categories:
        raise MlozError(f"{request.model} must hold numbers")
    ozone = replace(ozone, units=ozone_units(ozone.units))
    described = (model.describe(name, key(name) in map(key, request.categorical)) for name in names)
    predictors = [ozone if each.name == ozone.name else each for each in described]

    if isinstance(model, Stations):
        values, stated = _table_reference(model, ozone, request)
        parts = iter([_in_period(replace(model.samples(ozone, predictors), reference=values), request.reading.period)])
    elif others:
        reference = Gridded(Archive([source.origin for source in others], request.reading), request.reference)
        stated = bool(request.reference_units or reference.units(request.reference))
        parts = _on_grid(model, reference, ozone, predictors, request)
    else:
        stations = (reference_inputs or inputs).stations([request.reference])
        values, stated = _table_reference(stations, ozone, request)
        parts = _at_stations(model, stations, values, ozone, predictors)
    matched = _keep_complete(parts, ozone, predictors)
    _check_magnitudes(matched, request, assumed=stated != bool(ozone.units))
    return matched


def _separate(inputs: Sorted, reference_inputs: Sorted | None, request: Request) -> tuple[list[Source], list[Source]]:
    """The model's files, and the reference's. They are the same list where one file holds both."""
    if reference_inputs or inputs.table is not None:
        return inputs.gridded, reference_inputs.gridded if reference_inputs else []
    if request.model == request.reference:
        raise MlozError(f"the model and the reference are both {request.model}; give the latter with --reference-file")
    holds = {}
    for source in inputs.gridded:
        with source.open() as dataset:
            holds[source] = {request.model, request.reference} & set(dataset.variables)
    separate = [source for source, names in holds.items() if names == {request.reference}]
    own = [source for source in holds if source not in separate]
    return (own, separate) if own and separate else (inputs.gridded, inputs.gridded)


def _table_reference(stations: Stations, ozone: Predictor, request: Request) -> tuple[Floats, bool]:
    """The values in the model's units, and whether their own were stated."""
    units = request.reference_units or stations.table.units(request.reference)
    factor = conversion(units, ozone.units, request.reference, is_ozone=True)[0]
    return stations.table.numbers(request.reference) * factor, bool(units)


def _in_period(samples: Samples, period: str | None) -> Samples:
    if period is None:
        return samples
    if samples.month is None:
        raise MlozError("--period needs a table with dates")
    return samples[Period.parse(period).rows(Timeline("standard", "month", samples.month))]


def _on_grid(
    model: Gridded, reference: Gridded, ozone: Predictor, predictors: list[Predictor], request: Request
) -> Iterator[Samples]:
    months = np.intersect1d(
        model.months([each.name for each in (ozone, *predictors)]), reference.months([request.reference])
    )
    stored = reference.units(request.reference)
    factor = conversion(request.reference_units or stored, ozone.units, request.reference, is_ozone=True)[0]
    matrix = interpolation_matrix(reference.grid, model.grid.lon, model.grid.lat, None)
    observed = reference.series(Predictor(request.reference, stored), months)
    for samples, values in zip(model.samples(ozone, predictors, months), observed, strict=True):
        present = ~np.isnan(values)
        # A cell that lies mostly in a gap, or outside a regional reference, is a gap.
        yield replace(
            samples, reference=np.where(blend(matrix, present) > 0.5, blend(matrix, values, present) * factor, np.nan)
        )


def _at_stations(
    model: Gridded, stations: Stations, values: Floats, ozone: Predictor, predictors: list[Predictor]
) -> Iterator[Samples]:
    rows = stations.monthly_means(values)
    places, site = np.unique(rows["lat"].to_numpy() + 1j * rows["lon"].to_numpy(), return_inverse=True)
    matrix = interpolation_matrix(model.grid, places.imag, places.real, None)
    nearest, inside = model.grid.nearest(places.imag, places.real), np.asarray(matrix.sum(axis=1)) > 0
    months = np.intersect1d(model.months([each.name for each in (ozone, *predictors)]), rows["month"])
    for month, samples in zip(months, model.samples(ozone, predictors, months), strict=True):
        chosen = np.flatnonzero(rows["month"] == month)
        here, when = site[chosen], np.full(len(chosen), month)
        lat, lon = places.real[here], places.imag[here]
        at_places = blend(matrix[here], samples.values.T).T
        for row, each in enumerate(predictors):
            if each.name in GEOGRAPHY:
                at_places[row] = geographic(each.name, lat, lon, when)
            elif each.categories:
                at_places[row] = samples.values[row, nearest[here]]
        own = np.where(inside[here], blend(matrix[here], samples.ozone), np.nan)
        yield Samples(at_places, own, here, when, lat, lon, rows["value"].to_numpy()[chosen])


def _keep_complete(parts: Iterator[Samples], ozone: Predictor, predictors: list[Predictor]) -> Matched:
    kept, reference_gaps, predictor_gaps = [], 0, 0
    for part in parts:
        assert part.reference is not None
        observed, complete = ~np.isnan(part.reference), part.complete
        reference_gaps += int((~observed).sum())
        predictor_gaps += int((observed & ~complete).sum())
        kept.append(part if (observed & complete).all() else part[observed & complete])
    if not sum(map(len, kept)):
        raise MlozError(
            f"the model and the reference have no sample in common ({reference_gaps:,} gaps in the reference, "
            f"{predictor_gaps:,} in the predictors); check their dates and places"
        )
    return Matched(ozone, predictors, Samples.join(kept), reference_gaps, predictor_gaps)


def _check_magnitudes(matched: Matched, request: Request, assumed: bool) -> None:
    """`assumed` says that only one of the two states its units."""
    assert matched.samples.reference is not None
    model, reference = (float(np.mean(values)) for values in (matched.samples.ozone, matched.samples.reference))
    limit = _SUSPECT_RATIO if assumed else 10
    if not (model > 0 and 1 / limit < reference / model < limit):
        raise MlozError(
            f"{request.model} averages {model:.4g} {matched.ozone.units} and {request.reference} {reference:.4g}, "
            "so their units seem to differ; state the reference's with --reference-units"
        )
    if assumed:
        warnings.warn(
            "only one of the model and the reference states its units; they are taken as the same", stacklevel=4
        )
