"""Gridded output as samples, a month at a time."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, lru_cache, reduce
from itertools import repeat
from typing import TypeAlias

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.errors import MlozError
from mloz.geometry.timeline import month_starts
from mloz.io.reading import Archive, Field, Reader
from mloz.io.reading.attributes import text
from mloz.surface.data.eight_hours import FIRST_HOUR, daily_maximum, hours_ahead
from mloz.surface.data.samples import (
    GEOGRAPHY,
    MOST_CATEGORIES,
    RESULTS,
    SEASON,
    Samples,
    SurfaceVariable,
    category_codes,
    geographic,
)
from mloz.surface.data.spellings import key
from mloz.surface.data.units import conversion, ozone_factor, stated_units

_READ_VALUES = 1 << 18  # of each field at a time, since a read has a fixed cost
_NOT_PREDICTORS = ("cell_area", "areacella", *RESULTS)
Screen: TypeAlias = Callable[[Floats], Floats]


class Gridded:
    """A run or a reference: its ozone, and any other fields on the same grid."""

    def __init__(self, archive: Archive, ozone: str, units: str | None, coverage: float) -> None:
        """`units` overrules the ozone's own. `coverage` is the share of a month that its mean needs."""
        self.archive, self._coverage = archive, coverage
        self._surface_field = cache(archive.lowest_level)
        self.ozone = self._surface_field(ozone)
        if self.ozone.static:
            raise MlozError(f"{self.ozone} has no time axis")
        self.grid, self.calendar = self.ozone.grid, self.ozone.times.calendar
        self.ozone_units = units or self._units(ozone)

    def field(self, name: str) -> Field:
        return self._surface_field(name).on(self.grid, str(self.ozone))

    def _units(self, name: str) -> str:
        variable = self.archive.catalogue.variables[self._surface_field(name).name]
        return stated_units(text(variable, "units"), text(variable, "standard_name"))

    @property
    def ozone_description(self) -> str:
        return key(f"{self.ozone.name} {text(self.archive.catalogue.variables[self.ozone.name], 'long_name')}")

    @property
    def steps_a_day(self) -> int:
        """Of the ozone; 1 for monthly means too."""
        return int(self.ozone.records.piece.shape[1])

    def default_predictors(self, reference: str | None) -> list[str]:
        variables = self.archive.catalogue.variables
        on_grid = set(self.grid.sizes)
        names = [name for name in self.archive.catalogue.data_names() if on_grid <= set(variables[name].dims)]
        return [*sorted(set(names) - {reference, *_NOT_PREDICTORS}), *GEOGRAPHY]

    def describe(self, name: str, categorical: bool) -> SurfaceVariable:
        if name in GEOGRAPHY:
            return SurfaceVariable(name)
        attributes = self.field(name).pieces[0].attributes
        if not categorical and "flag_values" not in attributes and "flag_meanings" not in attributes:
            return SurfaceVariable(name, self._units(name))
        with Reader(self.field(name)) as reader:
            found = np.unique(np.concatenate([np.unique(block) for _, block in reader.blocks()]))
        if len(found) > MOST_CATEGORIES:
            raise MlozError(f"{name} has {len(found):,} values, and a category may have {MOST_CATEGORIES}")
        return SurfaceVariable(name, "", tuple(label for label in _labels(found).tolist() if label))

    def months(self, names: Sequence[str] = ()) -> Ints:
        """Those that the ozone and all these fields have."""
        names = list(dict.fromkeys([self.ozone.name, *(name for name in names if name not in GEOGRAPHY)]))
        fields = map(self._surface_field, names)
        shared = reduce(np.intersect1d, [np.unique(field.times.months) for field in fields if not field.static])
        if len(shared) == 0:
            raise MlozError(f"{', '.join(names)} in {self.archive.catalogue} have no month in common")
        return shared

    def samples(
        self, ozone: SurfaceVariable, predictors: Sequence[SurfaceVariable], months: Ints, mda8: bool
    ) -> Iterator[Samples]:
        """Every column, for each month."""
        factor = ozone_factor(self.ozone_units, ozone.units, str(self.ozone), "--model-units")
        site = np.arange(len(self.grid), dtype=np.int32)
        lat, lon = self.grid.lat.astype(np.float32), self.grid.lon.astype(np.float32)
        streams = {each.name: self._predictor(each, months) for each in predictors if each.name != ozone.name}
        streams[ozone.name] = (values * factor for values in self.ozone_means(months, mda8))
        with ExitStack() as stack:
            for stream in streams.values():
                stack.callback(stream.close)
            for month in months:
                fields = {name: next(stream) for name, stream in streams.items()}
                values = np.array([fields[each.name] for each in predictors], np.float32)
                yield Samples(values, fields[ozone.name], site, np.full(len(site), month, np.int32), lat, lon)

    def ozone_means(self, months: Ints, mda8: bool, screen: Screen | None = None) -> Generator[Floats, None, None]:
        """(column,) for each month, in the stored units. `screen` turns no-data codes into gaps."""
        if mda8 and self.steps_a_day > 1:
            return self._mean_daily_maxima(months, screen or np.asarray)
        return self._means(self.ozone, months, screen or np.asarray)

    def _predictor(self, wanted: SurfaceVariable, months: Ints) -> Generator[Floats, None, None]:
        if wanted.name in GEOGRAPHY:
            of_month = cache(lambda month: geographic(wanted.name, self.grid.lat, self.grid.lon, np.asarray(month)))
            yield from (np.asarray(of_month(month % 12 if wanted.name == SEASON else 0)) for month in months)
            return
        field = self.field(wanted.name)
        if wanted.categories:  # each month takes its first day's
            with Reader(field) as reader:
                for row in np.searchsorted(field.times.months, months) * (not field.static):
                    distinct, inverse = np.unique(reader.read(slice(row, row + 1))[0, 0], return_inverse=True)
                    yield category_codes(_labels(distinct), wanted.categories)[inverse]
            return
        factor, offset = conversion(self._units(wanted.name), wanted.units, str(field))
        for values in self._means(field, months, np.asarray):
            yield values if (factor, offset) == (1, 0) else values * factor + offset

    def _means(self, field: Field, months: Ints, screen: Screen) -> Generator[Floats, None, None]:
        per_day = field.records.piece.shape[1]
        with Reader(_record_by_record(field)) as reader:
            if field.static:
                yield from repeat(reader.read()[0, 0], len(months))
            elif field.times.step == "month":
                rows, at_once = np.searchsorted(field.times.months, months), max(1, _READ_VALUES // len(self.grid))
                for start in range(0, len(rows), at_once):
                    yield from map(screen, reader.read(rows[start : start + at_once])[:, 0])
            else:
                for month in months:
                    first, stop = per_day * np.searchsorted(field.times.months, [month, month + 1])
                    steps = (screen(slab[:, 0]) for slab in reader.slabs(slice(first, stop)))
                    yield self._mean(steps, per_day * len(self._days_of(month)))

    def _mean_daily_maxima(self, months: Ints, screen: Screen) -> Generator[Floats, None, None]:
        if self.steps_a_day != 24:
            raise MlozError(f"--measure mda8 needs hourly ozone, and {self.ozone} has {self.steps_a_day} steps a day")
        row_of = {day: row for row, day in enumerate(self.ozone.times.index.tolist())}
        # (hour, column): where each column's local day lies among the 72 hours of three days in UTC.
        local_day = 24 + FIRST_HOUR - hours_ahead(self.grid.lon) + np.arange(24)[:, None]
        with Reader(_record_by_record(self.ozone)) as reader:

            @lru_cache(maxsize=3)
            def hours(day: int) -> Floats:
                if day not in row_of:
                    return np.full((24, len(self.grid)), np.nan, np.float32)
                return screen(reader.read(slice(24 * row_of[day], 24 * row_of[day] + 24))[:, 0])

            def maximum(day: int) -> Floats:
                three_days = np.concatenate([hours(day - 1), hours(day), hours(day + 1)])
                return daily_maximum(np.take_along_axis(three_days, local_day, axis=0))[None]

            for days in map(self._days_of, months):
                yield self._mean(map(maximum, days), len(days))

    def _days_of(self, month: int) -> range:
        return range(*month_starts(np.array([month, month + 1]), self.calendar).tolist())

    def _mean(self, slabs: Iterator[Floats], whole: int) -> Floats:
        """Of slabs (step, column). NaN where a column has too few of the `whole` month's steps."""
        total, count = np.zeros((2, len(self.grid)))
        for slab in slabs:
            if np.isnan(sums := slab.sum(axis=0)).any():
                sums, count = np.nansum(slab, axis=0), count - np.isnan(slab).sum(axis=0)
            total, count = total + sums, count + len(slab)
        return np.asarray(total / np.where(count >= max(1, self._coverage * whole), count, np.nan), np.float32)


def _record_by_record(field: Field) -> Field:
    """For a `Reader` that gives each step of sub-daily data, and not each day's mean, which one gap would spoil."""
    records = field.records
    return replace(
        field, records=replace(records, piece=records.piece.reshape(-1, 1), record=records.record.reshape(-1, 1))
    )


def _labels(values: Floats) -> np.ndarray:
    return np.array(["" if np.isnan(value) else f"{value:g}" for value in values], object)
