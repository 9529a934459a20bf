"""Gridded output as samples, a month at a time."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, reduce
from itertools import repeat

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.errors import MlozError
from mloz.io.reading import Archive, Field, Reader
from mloz.io.reading.attributes import text
from mloz.surface.data.samples import GEOGRAPHY, MOST_CATEGORIES, SEASON, Predictor, Samples, category_codes, geographic
from mloz.surface.data.units import conversion, stated_units

_READ_VALUES = 1 << 18  # of each field at a time, since a read has a fixed cost
_NOT_PREDICTORS = ("cell_area", "areacella", "ozone_bias", "ozone_corrected", "outside_training_range")


class Gridded:
    def __init__(self, archive: Archive, ozone: str) -> None:
        self.archive = archive
        self._surface_field = cache(self._open)
        first = self._surface_field(ozone)
        if first.static:
            raise MlozError(f"{first} has no time axis")
        self.grid, self.calendar, self._ozone = first.grid, first.times.calendar, first

    def _open(self, name: str) -> Field:
        """A field with levels gives its lowest."""
        field = self.archive.catalogue.field(name)
        return self.archive.field(name).at_levels(slice(1)) if len(field.level_order) > 1 else field

    def field(self, name: str) -> Field:
        return self._surface_field(name).on(self.grid, str(self._ozone))

    def units(self, name: str) -> str:
        variable = self.archive.catalogue.variables[self._surface_field(name).name]
        return stated_units(text(variable, "units"), text(variable, "standard_name"))

    def default_predictors(self, reference: str | None) -> list[str]:
        variables = self.archive.catalogue.variables
        on_grid = set(self.grid.sizes)
        names = [name for name in self.archive.catalogue.data_names() if on_grid <= set(variables[name].dims)]
        return [*sorted(set(names) - {reference, *_NOT_PREDICTORS}), *GEOGRAPHY]

    def describe(self, name: str, categorical: bool) -> Predictor:
        if name in GEOGRAPHY:
            return Predictor(name)
        attributes = self.field(name).pieces[0].attributes
        if not categorical and "flag_values" not in attributes and "flag_meanings" not in attributes:
            return Predictor(name, self.units(name))
        with Reader(self.field(name)) as reader:
            found = np.unique(np.concatenate([np.unique(block) for _, block in reader.blocks()]))
        if len(found) > MOST_CATEGORIES:
            raise MlozError(f"{name} has {len(found):,} values, and a category may have {MOST_CATEGORIES}")
        return Predictor(name, "", tuple(label for label in _labels(found).tolist() if label))

    def months(self, names: Sequence[str]) -> Ints:
        """Those that all the fields have."""
        fields = [self._surface_field(name) for name in names if name not in GEOGRAPHY]
        shared = reduce(np.intersect1d, [np.unique(field.times.months) for field in fields if not field.static])
        if len(shared) == 0:
            raise MlozError(f"{', '.join(names)} in {self.archive.catalogue} have no month in common")
        return shared

    def series(self, wanted: Predictor, months: Ints, is_ozone: bool = False) -> Generator[Floats, None, None]:
        """(column,) for each month. Daily data is averaged, but a category takes the month's first day."""
        if wanted.name in GEOGRAPHY:
            of_month = cache(lambda month: geographic(wanted.name, self.grid.lat, self.grid.lon, np.asarray(month)))
            yield from (np.asarray(of_month(month % 12 if wanted.name == SEASON else 0)) for month in months)
            return
        field = self.field(wanted.name)
        factor, offset = (
            (1, 0) if wanted.categories else conversion(self.units(wanted.name), wanted.units, str(field), is_ozone)
        )

        def of_steps(steps: Floats) -> Floats:
            if wanted.categories:
                distinct, inverse = np.unique(steps[0], return_inverse=True)
                return category_codes(_labels(distinct), wanted.categories)[inverse]
            values: Floats = steps[0] if len(steps) == 1 else steps.mean(axis=0)
            return values if (factor, offset) == (1, 0) else values * factor + offset

        with Reader(field) as reader:
            if field.static:
                yield from repeat(of_steps(reader.read()[:, 0]), len(months))
                return
            held = field.times.months
            at_once = max(1, _READ_VALUES // (len(self.grid) * (1 if field.times.step == "month" else 31)))
            for start in range(0, len(months), at_once):
                rows = np.flatnonzero(np.isin(held, some := months[start : start + at_once]))
                steps = reader.read(rows)[:, 0]
                yield from map(of_steps, np.split(steps, np.searchsorted(held[rows], some[1:])))

    def samples(self, ozone: Predictor, predictors: Sequence[Predictor], months: Ints) -> Iterator[Samples]:
        """Every column, for each month."""
        place = Samples(np.empty(0), np.empty(0), np.arange(len(self.grid), dtype=np.int32))
        place = replace(place, lat=self.grid.lat.astype(np.float32), lon=self.grid.lon.astype(np.float32))
        with ExitStack() as stack:
            streams = [self.series(each, months, each.name == ozone.name) for each in (ozone, *predictors)]
            for stream in streams:
                stack.callback(stream.close)
            for month, (own, *values) in zip(months, zip(*streams, strict=True), strict=True):
                when = np.full(len(own), month, np.int32)
                yield replace(place, values=np.array(values, np.float32), ozone=own, month=when)


def _labels(values: Floats) -> np.ndarray:
    return np.array(["" if np.isnan(value) else f"{value:g}" for value in values])
