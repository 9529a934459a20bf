"""Gridded output as samples, a month at a time."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import ExitStack, closing
from functools import cache, lru_cache
from itertools import repeat
from typing import TypeAlias

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.errors import MlozError
from mloz.geometry.timeline import Timeline, month_starts
from mloz.io.cf import text
from mloz.io.reading import Archive, Field, Reader
from mloz.io.units import factor_and_offset, ozone_factor, with_standard_name
from mloz.statistics.month_averager import MonthAverager
from mloz.surface.data.measures import FIRST_HOUR, OzoneSeries, daily_maximum, hours_ahead
from mloz.surface.data.samples import (
    GEOGRAPHY,
    MAX_CATEGORIES,
    RESULTS,
    SEASON,
    Samples,
    SurfaceVariable,
    category_codes,
    geographic,
)

_VALUES_PER_READ = 1 << 18  # of each field, since a read has a fixed cost
_NO_PREDICTORS = ("cell_area", "areacella", *RESULTS)

MaskCodes: TypeAlias = Callable[[Floats], Floats]
"""Turns no-data codes into NaN."""
Monthly: TypeAlias = Generator[Floats, None, None]
"""Yields (column,) for each month. Closing it closes its files."""


class Gridded:
    """A run or a reference: its surface ozone, and any other fields on the same grid."""

    def __init__(self, archive: Archive, ozone: str, units: str | None, coverage: float) -> None:
        """`units` overrules the ozone's own. `coverage` is the share of a month that its mean needs."""
        self.archive = archive
        self._coverage = coverage
        self._lowest_level = cache(archive.lowest_level)
        self.ozone = self._lowest_level(ozone)
        if self.ozone.static:
            raise MlozError(f"{self.ozone} has no time axis")
        self.grid = self.ozone.grid
        self.calendar = self.ozone.times.calendar
        self.ozone_units = units or self._units(ozone)

    def field(self, name: str) -> Field:
        """Return a variable's lowest level, with its columns in the order of the ozone's."""
        return self._lowest_level(name).on(self.grid, str(self.ozone))

    def _attribute(self, name: str, attribute: str) -> str:
        return text(self.archive.catalogue.variables[self._lowest_level(name).name], attribute)

    def _units(self, name: str) -> str:
        return with_standard_name(self._attribute(name, "units"), self._attribute(name, "standard_name"))

    @property
    def ozone_series(self) -> OzoneSeries:
        """What the choice of a measure needs to know of the ozone."""
        names = f"{self.ozone.name} {self._attribute(self.ozone.name, 'long_name')}"
        return OzoneSeries(str(self.ozone), names, is_hourly=self.ozone.samples_per_step == 24)

    def default_predictors(self, reference: str | None) -> list[str]:
        """Return the names of all fields on the grid but the reference, and then the geography."""
        catalogue = self.archive.catalogue
        on_grid = {
            name for name in catalogue.data_names() if set(self.grid.sizes) <= set(catalogue.variables[name].dims)
        }
        return [*sorted(on_grid - {reference, *_NO_PREDICTORS}), *GEOGRAPHY]

    def describe(self, name: str, categorical: bool) -> SurfaceVariable:
        """Return a field as a predictor. It is a category if it has CF's flag attributes, or if told so."""
        if name in GEOGRAPHY:
            return SurfaceVariable(name)
        attributes = self.field(name).attributes
        if not (categorical or "flag_values" in attributes or "flag_meanings" in attributes):
            return SurfaceVariable(name, self._units(name))
        with Reader(self.field(name)) as reader:
            values = np.unique(np.concatenate([np.unique(block) for _, block in reader.blocks()]))
        if len(values) > MAX_CATEGORIES:
            raise MlozError(f"{name} has {len(values):,} values, and a category may have {MAX_CATEGORIES}")
        return SurfaceVariable(name, "", tuple(filter(None, _as_labels(values))))

    def months(self, names: Sequence[str] = ()) -> Ints:
        """Return the months that the ozone and all these fields have."""
        stored = [name for name in dict.fromkeys([self.ozone.name, *names]) if name not in GEOGRAPHY]
        shared = np.unique(self.ozone.times.months)
        for field in map(self._lowest_level, stored):
            if not field.static:
                shared = np.intersect1d(shared, field.times.months)
        if len(shared) == 0:
            raise MlozError(f"{', '.join(stored)} in {self.archive.catalogue} have no month in common")
        return shared

    def samples(
        self, ozone: SurfaceVariable, predictors: Sequence[SurfaceVariable], months: Ints, mda8: bool
    ) -> Generator[Samples, None, None]:
        """Yield a sample for every column, month by month."""
        factor = ozone_factor(self.ozone_units, ozone.units, str(self.ozone), "--model-units")
        site = np.arange(len(self.grid), dtype=np.int32)
        lat = self.grid.lat.astype(np.float32)
        lon = self.grid.lon.astype(np.float32)
        with ExitStack() as stack:
            ozone_means = stack.enter_context(closing(self.ozone_means(months, mda8)))
            others = {}
            for predictor in predictors:
                if predictor.name != ozone.name:
                    others[predictor.name] = stack.enter_context(closing(self._predictor(predictor, months)))
            for month in months:
                fields = {name: next(stream) for name, stream in others.items()}
                fields[ozone.name] = next(ozone_means) * factor
                values = np.array([fields[predictor.name] for predictor in predictors], np.float32)
                yield Samples(values, fields[ozone.name], site, np.full(len(site), month, np.int32), lat, lon)

    def ozone_means(self, months: Ints, mda8: bool, mask_codes: MaskCodes = np.asarray) -> Monthly:
        """Yield the monthly means of the ozone or of its MDA8, in the stored units."""
        if mda8 and self.ozone.samples_per_step > 1:
            return self._mean_daily_maxima(months, mask_codes)
        return self._means(self.ozone, months, mask_codes)

    def _predictor(self, wanted: SurfaceVariable, months: Ints) -> Monthly:
        if wanted.name in GEOGRAPHY:
            return self._geography(wanted.name, months)
        if wanted.categories:
            return self._categories(wanted, months)
        return self._converted_means(wanted, months)

    def _geography(self, name: str, months: Ints) -> Monthly:
        @cache
        def of_month(month_of_year: int) -> Floats:
            return np.asarray(geographic(name, self.grid.lat, self.grid.lon, np.asarray(month_of_year)))

        for month in months:
            yield of_month(month % 12 if name == SEASON else 0)

    def _categories(self, wanted: SurfaceVariable, months: Ints) -> Monthly:
        """Yield the codes of the categories on each month's first day, since they cannot be averaged."""
        field = self.field(wanted.name)
        rows = np.zeros_like(months) if field.static else np.searchsorted(field.times.months, months)
        with Reader(field) as reader:
            for row in rows:
                values, indices = np.unique(reader.read(slice(row, row + 1))[0, 0], return_inverse=True)
                yield category_codes(_as_labels(values), wanted.categories)[indices]

    def _converted_means(self, wanted: SurfaceVariable, months: Ints) -> Monthly:
        field = self.field(wanted.name)
        factor, offset = factor_and_offset(self._units(wanted.name), wanted.units, str(field))
        for values in self._means(field, months):
            yield values if (factor, offset) == (1, 0) else values * factor + offset

    def _means(self, field: Field, months: Ints, mask_codes: MaskCodes = np.asarray) -> Monthly:
        # Sub-daily steps are read one by one, since one gap would spoil a day's mean.
        with Reader(field.sample_by_sample()) as reader:
            if field.static:
                yield from repeat(reader.read()[0, 0], len(months))
            elif field.times.step == "month":
                rows = np.searchsorted(field.times.months, months)
                at_once = max(1, _VALUES_PER_READ // len(self.grid))
                for start in range(0, len(rows), at_once):
                    yield from map(mask_codes, reader.read(rows[start : start + at_once])[:, 0])
            else:
                steps_a_day = field.samples_per_step
                for month in months:
                    first, stop = np.searchsorted(field.times.months, [month, month + 1])
                    slabs = reader.slabs(slice(steps_a_day * first, steps_a_day * stop))
                    steps = (mask_codes(slab[:, 0]) for slab in slabs)
                    yield self._mean_of_month(steps, field.times[first:stop], steps_a_day)

    def _mean_daily_maxima(self, months: Ints, mask_codes: MaskCodes) -> Monthly:
        if self.ozone.samples_per_step != 24:
            raise MlozError(
                f"--measure mda8 needs hourly ozone, and {self.ozone} has {self.ozone.samples_per_step} steps a day"
            )
        row_of_day = {day: row for row, day in enumerate(self.ozone.times.index.tolist())}
        # (hour, column): where each column's local day lies among the 72 hours of three days in UTC.
        local_day = 24 + FIRST_HOUR - hours_ahead(self.grid.lon) + np.arange(24)[:, None]
        with Reader(self.ozone.sample_by_sample()) as reader:

            @lru_cache(maxsize=3)
            def hours(day: int) -> Floats:
                if day not in row_of_day:
                    return np.full((24, len(self.grid)), np.nan, np.float32)
                first = 24 * row_of_day[day]
                return mask_codes(reader.read(slice(first, first + 24))[:, 0])

            def maximum(day: int) -> Floats:
                three_days = np.concatenate([hours(day - 1), hours(day), hours(day + 1)])
                return daily_maximum(np.take_along_axis(three_days, local_day, axis=0))[None]

            for month in months:
                days = np.arange(*month_starts(np.array([month, month + 1]), self.calendar))
                yield self._mean_of_month(map(maximum, days.tolist()), Timeline(self.calendar, "day", days))

    def _mean_of_month(self, blocks: Iterable[Floats], days: Timeline, steps_a_day: int = 1) -> Floats:
        """Return the mean (column,) of the blocks (step, column) that make up these days of one month."""
        averager = MonthAverager(days, self._coverage, steps_a_day)
        means = []
        for block in blocks:
            means += averager.add(block)
        return means[0].astype(np.float32)


def _as_labels(values: Floats) -> np.ndarray:
    """Return the numbers as the texts of categories, with the empty string for NaN."""
    return np.array(["" if np.isnan(value) else f"{value:g}" for value in values], object)
