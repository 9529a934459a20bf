"""Tables of stations, whose rows are samples or readings of the reference."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from mloz.arrays import Floats, Ints, Mask
from mloz.errors import MlozError
from mloz.geometry.timeline import Timeline
from mloz.io.reading.period import Period
from mloz.surface.data.dates import row_months
from mloz.surface.data.options import InputOptions
from mloz.surface.data.positions import StationList, own_degrees
from mloz.surface.data.samples import (
    GEOGRAPHY,
    Samples,
    SurfaceVariable,
    category_codes,
    geographic,
)
from mloz.surface.data.selection import Selection
from mloz.surface.data.sheet import Sheet
from mloz.surface.data.spellings import UNIT_IN_STATUS, name_and_units
from mloz.surface.data.table_files import TableInput, read_sheets
from mloz.surface.data.units import conversion, ozone_factor, possible_ozone, ppb_per


class StationTable:
    """Any number of files. Each pass reads them anew, so that no more than a block is ever held as text."""

    def __init__(self, tables: Sequence[TableInput], wanted: Sequence[str], options: InputOptions) -> None:
        self._tables, self._wanted, self.options = tables, wanted, options
        self.selection = Selection(options.where)
        listed = options.stations
        self._list = None
        if listed is not None:
            self._list = StationList(listed if isinstance(listed, pd.DataFrame) else Path(listed), options)

    def sheets(self) -> Iterator[tuple[Sheet, Mask]]:
        """Each block, and which of its rows count."""
        any_chosen = False
        for table in self._tables:
            for sheet in read_sheets(table, self._wanted, self.options):
                chosen = self.selection.rows(sheet)
                if (period := self.options.reading.period) is not None:
                    if (months := row_months(sheet, self.options.date_order)) is None:
                        raise MlozError(f"--period needs dates; name their column in {sheet.label} with --column date=")
                    within = Period.parse(period).rows(Timeline("standard", "month", months))
                    chosen &= np.isin(np.arange(len(sheet)), within)
                any_chosen |= bool(chosen.any())
                yield sheet, chosen
        if not any_chosen:
            raise self.selection.nothing_chosen(self.options.reading.period)

    def blocks(self) -> Iterator["StationRows"]:
        return (self.rows(sheet[chosen]) for sheet, chosen in self.sheets() if chosen.any())

    def rows(self, sheet: Sheet) -> "StationRows":
        if self._list is not None:
            return StationRows(sheet, *self._list.locate(sheet), self.options)
        return StationRows(sheet, own_degrees(sheet, "lat"), own_degrees(sheet, "lon"), self.options)


@dataclass(frozen=True, eq=False)
class StationRows:
    """One block's chosen rows."""

    sheet: Sheet
    lat: Floats | None
    lon: Floats | None
    options: InputOptions

    @cached_property
    def month(self) -> Ints | None:
        return row_months(self.sheet, self.options.date_order)

    def fingerprint(self, columns: Sequence[int]) -> Ints:
        """Equal numbers for rows that agree in these columns."""
        total = np.zeros(len(self.sheet), np.uint64)
        for column in columns:
            total = total * np.uint64(31) + pd.util.hash_array(self.sheet.texts(column))
        return total.view(np.int64)

    @property
    def date_columns(self) -> list[int]:
        parts = [self.sheet.find(name) for name in ("year", "month", "day")]
        return [*self.sheet.with_role("date"), *self.sheet.with_role("time"), *(n for n in parts if n is not None)]

    @property
    def site(self) -> Ints | None:
        if columns := self.sheet.with_role("station"):
            return self.fingerprint(columns[:1])
        if self.lat is None or self.lon is None:
            return None
        return np.asarray(pd.util.hash_array(self.lat + 1j * self.lon).view(np.int64))

    def units(self, name: str, shared: bool, given: str | None = None) -> tuple[Ints, list[str]]:
        """Each row's place in a list of units.

        `shared` lets a column that speaks for the whole row give the unit. `given`, from an option, overrules a
        heading, but no row's own unit.
        """
        sheet, column = self.sheet, self.sheet.column(name)
        heading = name_and_units(sheet.headings[column])[1]
        stated = np.full(len(sheet), "", object)
        if own := sheet.beside(column, "unit", shared and not heading):
            stated = sheet.texts(own[0])
        elif shared and not heading and (status := sheet.beside(column, "flag")):
            codes, texts = sheet.distinct(status[0])
            stated = np.array([m[1] if (m := UNIT_IN_STATUS.fullmatch(text)) else "" for text in texts], object)[codes]
        codes, units = pd.factorize(stated)
        known = [each for each in units if each]
        if given:
            return codes, [each if each and ppb_per(each) else given for each in units]
        return codes, [each or heading or (known[0] if len(known) == 1 else "") for each in units]

    def ozone(
        self, name: str, wanted: str, given: str | None, option: str, temperature: float | None = None
    ) -> tuple[Floats, Floats, set[str]]:
        """The values in the wanted units, the factors that brought them there, and the units that they had.

        `given` is the unit that the user stated with `option`.
        """
        values, label = self.sheet.numbers(self.sheet.column(name)), f"{name} in {self.sheet.label}"
        # A row's unit is above all the reference's, so the model may be said to have another.
        codes, units = self.units(name, not (given and option == "--model-units"), given)
        factors, met = np.ones(len(values)), set()
        for code in np.unique(codes[values >= 0]):
            rows, stored = codes == code, units[code]
            if given and len(units) == 1 and ppb_per(stored) != ppb_per(given):
                raise MlozError(f"{option} says {given!r}, but the rows of {label} say {stored!r}")
            if not stored and any(units):
                raise self.sheet.error(np.argmax(rows), self.sheet.column(name), f"has no unit; give it with {option}")
            factors[rows] = ozone_factor(stored, wanted, label, option, temperature)
            values[rows] = possible_ozone(values[rows], stored, label, option)
            met.add(stored)
        return np.where(values >= 0, values * factors, np.nan), factors, met

    def samples(self, ozone: SurfaceVariable, predictors: Sequence[SurfaceVariable]) -> tuple[Samples, Floats]:
        """Also the factors by which the model's ozone was converted."""
        own, factors, _ = self.ozone(ozone.name, ozone.units, self.options.model_units, "--model-units")
        values = [own if each.name == ozone.name else self._predictor(each) for each in predictors]
        return Samples(np.array(values, np.float32), own, self.site, self.month, self.lat, self.lon), factors

    def _predictor(self, wanted: SurfaceVariable) -> Floats:
        if wanted.name in GEOGRAPHY:
            if (derived := geographic(wanted.name, self.lat, self.lon, self.month)) is None:
                raise self.lacks_place_or_date(f"for the predictor {wanted.name}")
            return derived
        column = self.sheet.column(wanted.name)
        if wanted.categories:
            return category_codes(self.sheet.texts(column), wanted.categories)
        codes, units = self.units(wanted.name, False)
        label = f"{wanted.name} in {self.sheet.label}"
        factor, offset = np.array([conversion(stored, wanted.units, label) for stored in units])[codes].T
        return np.asarray(self.sheet.numbers(column) * factor + offset)

    def lacks_place_or_date(self, purpose: str) -> MlozError:
        lacking = [role for role, held in (("lat", self.lat), ("lon", self.lon), ("date", self.month)) if held is None]
        return MlozError(
            f"{purpose}, {self.sheet.label} lacks a column for {' and '.join(lacking)}; name it with "
            + " ".join(f"--column {role}=NAME" for role in lacking)
            + (", or give a list of the stations' positions with --stations FILE" if lacking != ["date"] else "")
            + f". It has {self.sheet.listing()}"
        )
