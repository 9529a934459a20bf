"""Pairing a model's samples with the reference: in one table, on a grid, or at stations."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.errors import MlozError
from mloz.geometry.coverage import covers
from mloz.geometry.grid import Grid
from mloz.io.reading import Archive
from mloz.io.reading.sources import Input, find_sources
from mloz.surface.data import screening
from mloz.surface.data.collocation import at_stations, on_cells
from mloz.surface.data.gridded import Gridded
from mloz.surface.data.inputs import SortedInputs
from mloz.surface.data.options import InputOptions
from mloz.surface.data.readings import StationMonths, readings_of
from mloz.surface.data.reference import Reference, choose_measure
from mloz.surface.data.samples import GEOGRAPHY, Samples, SurfaceVariable
from mloz.surface.data.spellings import key, name_key
from mloz.surface.data.stations import StationTable
from mloz.surface.data.survey import Survey
from mloz.surface.data.units import ozone_units


@dataclass(frozen=True)
class Request:
    model: str
    reference: Reference
    options: InputOptions
    predictors: Sequence[str] | None = None
    categorical: Sequence[str] = ()
    measure: str | None = None
    with_station: bool = True
    """Whether a table's station may be a predictor."""


@dataclass(frozen=True)
class Matched:
    ozone: SurfaceVariable
    predictors: list[SurfaceVariable]
    samples: Samples
    measure: str = "mean"
    notes: list[str] = field(default_factory=list)

    def without(self, names: Sequence[str], reason: str) -> "Matched":
        if not names:
            return self
        kept = [row for row, each in enumerate(self.predictors) if each.name not in names]
        return replace(
            self,
            predictors=[self.predictors[row] for row in kept],
            samples=replace(self.samples, values=self.samples.values[kept]),
            notes=[*self.notes, f"Left out {', '.join(names)}, {reason}; --predictors overrules this"],
        )


def match(inputs: SortedInputs, separate: SortedInputs | None, request: Request) -> Matched:
    """Only samples with nothing missing. The first note counts them. `separate` holds the reference's files."""
    if inputs.gridded:
        matched = _from_grid(inputs, separate, request)
    elif separate or request.measure == "mda8":
        raise MlozError("--reference-file and --measure go with gridded output; a table holds both sides")
    else:
        matched = _from_table(
            StationTable(inputs.tables, [request.model, request.reference.name], request.options), request
        )
    samples = matched.samples
    assert samples.reference is not None
    observed, complete = ~np.isnan(samples.reference), samples.complete
    gaps = f"{(~observed).sum():,} gaps in the reference and {(observed & ~complete).sum():,} in the predictors"
    if not (kept := observed & complete).any():
        told = "".join(f". {note}" for note in matched.notes)
        raise MlozError(f"the model and the reference have no sample in common ({gaps}); check dates and places{told}")
    means = float(samples.ozone[kept].mean()), float(samples.reference[kept].mean())
    samples = samples if kept.all() else samples[kept]
    assumed = request.reference.check_units(request.model, matched.ozone.units, *means)
    notes = [f"Samples: {len(samples):,}; skipped {gaps}", *matched.notes, *filter(None, [assumed])]
    return replace(matched, samples=samples, notes=notes)


def _from_table(table: StationTable, request: Request) -> Matched:
    survey, reference = Survey(table, request.model), request.reference
    defaults = survey.default_predictors(reference.name, request.with_station)
    ozone, predictors = _variables(survey.describe, defaults, request, shares_file=True)
    parts = []
    for rows in table.blocks():
        stamp = rows.fingerprint(rows.date_columns)
        observed = reference.of_rows(rows, ozone.units, table.selection)
        parts.append(replace(rows.samples(ozone, predictors)[0], reference=observed, stamp=stamp))
    samples = screening.without_codes(Samples.join(parts), predictors)
    if samples.site is not None:
        samples = replace(samples, site=np.unique(samples.site, return_inverse=True)[1])
    matched = Matched(ozone, predictors, samples)
    if not request.predictors:
        numbered = [
            each.name for each, row in zip(predictors, samples.values, strict=True) if screening.counts_rows(row)
        ]
        matched = matched.without([name for name in numbered if name != ozone.name], "which only counts the rows")
        matched = _without_give_aways(matched, reference.name)
    distinct = screening.without_repeats(matched.samples)
    repeats = [f"Dropped {len(samples) - len(distinct):,} repeated rows"] if len(distinct) < len(samples) else []
    return replace(matched, samples=distinct, notes=matched.notes + repeats)


def _from_grid(inputs: SortedInputs, separate: SortedInputs | None, request: Request) -> Matched:
    options, reference = request.options, request.reference
    own, others = _separate(inputs, separate, request)
    archive = Archive(own, options.reading)
    model = Gridded(archive, request.model, options.model_units, options.coverage)
    defaults = model.default_predictors(reference.name if own is others else None)
    ozone, predictors = _variables(model.describe, defaults, request, shares_file=own is others)
    months, notes = model.months([each.name for each in predictors]), []
    if others:
        archive = Archive(others, options.reference_reading)
        source = Gridded(archive, reference.name, reference.units, options.coverage)
        measure = choose_measure(request.measure, model, source.ozone_description)
        months, places = np.intersect1d(months, source.months()), source.grid
        fields = reference.of_grid(source, ozone.units, months, measure == "mda8")
        reports: Iterable[tuple[Ints, Floats]] = ((np.arange(len(places)), values) for values in fields)
    else:
        if options.reference_reading != options.reading:
            raise MlozError("--reference-grid and the like are for a gridded reference, and this one is a table")
        table = StationTable((separate or inputs).tables, [reference.name], options)
        measure = choose_measure(request.measure, model, key(reference.name))
        blocks = (readings_of(rows, reference.of_rows(rows, ozone.units, table.selection)) for rows in table.blocks())
        means = StationMonths(table, blocks, measure == "mda8")
        months, places, notes = np.intersect1d(months, means.months), Grid(means.lon, means.lat), means.notes
        reports = map(means.of_month, months)
    if len(months) == 0:
        raise MlozError(f"{model.ozone} has {model.ozone.times.describe()}, and the reference none of those months")
    monthly = model.samples(ozone, predictors, months, measure == "mda8")
    # A list of places with no areas may be stations, which stand for no cell; so the model goes to them.
    if places.is_list and len(places.sizes) <= 1 and places.area is None:
        parts = at_stations(monthly, model.grid, predictors, reports, places)
        if outside := int((~covers(model.grid, places.lon, places.lat)).sum()):
            notes = [*notes, f"Left out {outside:,} of {len(places):,} stations, which lie outside the model"]
    else:
        parts = on_cells(monthly, model.grid, fields, places)
    matched = Matched(ozone, predictors, Samples.join(list(parts)), measure, notes)
    return _without_give_aways(matched, reference.name) if own is others and not request.predictors else matched


def _separate(inputs: SortedInputs, separate: SortedInputs | None, request: Request) -> tuple[list[Input], list[Input]]:
    """The model's gridded files, and the reference's. They are the same list where one file holds both."""
    if separate and (inputs.tables or (separate.tables and separate.gridded)):
        raise MlozError("the reference is either tables or gridded files, and --reference-file names all of it")
    if separate or inputs.tables:
        return inputs.gridded, separate.gridded if separate else []
    model, reference = request.model, request.reference.name
    if model == reference:
        raise MlozError(f"the model and the reference are both {model}; give the latter with --reference-file")
    own: list[Input] = []
    others: list[Input] = []
    for file in find_sources(inputs.gridded):
        with file.open() as dataset:
            (others if reference in dataset.variables and model not in dataset.variables else own).append(file.origin)
    return (own, others) if own and others else (inputs.gridded, inputs.gridded)


def _variables(
    describe: Callable[[str, bool], SurfaceVariable], defaults: list[str], request: Request, shares_file: bool
) -> tuple[SurfaceVariable, list[SurfaceVariable]]:
    """The model's ozone, and the predictors."""
    names, categorical = list(dict.fromkeys(request.predictors or defaults)), set(map(name_key, request.categorical))
    if shares_file and name_key(request.reference.name) in map(name_key, [request.model, *names]):
        raise MlozError(f"the reference {request.reference.name} cannot be a predictor, nor the model itself")
    if strays := categorical - set(map(name_key, names)):
        raise MlozError(f"--categorical names {', '.join(sorted(strays))}, which is not among the predictors")
    ozone = describe(request.model, False)
    if ozone.categories:
        raise MlozError(f"{request.model} must hold numbers")
    ozone = replace(ozone, units=ozone_units(request.options.model_units or ozone.units))
    described = (describe(name, name_key(name) in categorical) for name in names)
    return ozone, [ozone if each.name == ozone.name else each for each in described]


def _without_give_aways(matched: Matched, reference: str) -> Matched:
    names = [
        each.name
        for each, values in zip(matched.predictors, matched.samples.values, strict=True)
        if each.name not in (matched.ozone.name, *GEOGRAPHY)
        and (
            screening.named_after_answer(each.name, name_key(reference))
            or screening.gives_answer_away(values, matched.samples, bool(each.categories))
        )
    ]
    return matched.without(names, "which would give the reference away")
