"""A table's rows as samples: their places, their dates and their predictors."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from mloz.arrays import Floats, Ints
from mloz.errors import MlozError
from mloz.surface.data.samples import GEOGRAPHY, MOST_CATEGORIES, Predictor, Samples, category_codes, geographic
from mloz.surface.data.table import Table, key
from mloz.surface.data.units import conversion

_LATITUDE, _LONGITUDE = ("lat", "latitude"), ("lon", "longitude", "long", "lng")
_DATE = ("date", "time", "datetime", "timestamp")
_STATION = ("station", "station_id", "station_name", "station_code", "site", "site_id", "id")


class Stations:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.lat, self.lon = self._position(_LATITUDE, 90), self._position(_LONGITUDE, 360)
        self.station_column = table.find(*_STATION)

    def _position(self, names: Sequence[str], limit: float) -> Floats | None:
        if (name := self.table.find(*names)) is None:
            return None
        degrees = self.table.numbers(name)
        for row in np.flatnonzero(~(np.abs(degrees) <= limit)):
            raise self.table.error(row, name, f"must lie from -{limit} to {limit}")
        return degrees

    @cached_property
    def site(self) -> Ints | None:
        if self.station_column:
            return np.unique(self.table.texts(self.station_column).to_numpy(str), return_inverse=True)[1]
        if self.lat is None or self.lon is None:
            return None
        return np.unique(self.lat + 1j * self.lon, return_inverse=True)[1]

    @cached_property
    def month(self) -> Ints | None:
        table = self.table
        if table.find("year") and table.find("month"):
            year, month = table.numbers("year"), table.numbers("month")
            for row in np.flatnonzero(~(np.isin(month, np.arange(1, 13)) & (year % 1 == 0))):
                raise table.error(row, "month", "and its year must be whole numbers, the month from 1 to 12")
            return (12 * year + month - 1).astype(int)
        name = table.find(*_DATE) or table.find("month")
        return None if name is None or (key(name) == "month" and table.is_numeric(name)) else self._read_dates(name)

    def _read_dates(self, name: str) -> Ints:
        """Year first; a month in words; or year last, where some date settles which of the others is the day."""
        texts = self.table.texts(name)
        leading = texts.str.extract(r"^(\d{4})(?:[-/.](\d\d?)(?:$|[-/.]\d)|(\d\d)\d\d(?:$|\D))").astype(float)
        year, month = leading[0], leading[1].fillna(leading[2])
        trailing = texts.str.extract(r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})(?:$|\D)").astype(float)
        if trailing[2].notna().any():
            day_first, month_first = (
                (trailing[0] > 12).any() or texts.str.match(r"\d\d?\.").any(),
                (trailing[1] > 12).any(),
            )
            if day_first == month_first:
                row = np.argmax(trailing[2].notna() & (trailing[0] != trailing[1]))
                raise self.table.error(row, name, "could have the day or the month first; write dates as YYYY-MM-DD")
            year, month = year.fillna(trailing[2]), month.fillna(trailing[1 if day_first else 0])
        if (worded := month.isna() & texts.str.contains(r"[a-z]{3}.*\b\d{4}\b")).any():
            dates = pd.to_datetime(texts[worded], format="mixed", errors="coerce")
            year, month = year.fillna(dates.dt.year), month.fillna(dates.dt.month)
        for row in np.flatnonzero(~month.between(1, 12)):
            raise self.table.error(row, name, "is not a date; write it as YYYY-MM-DD or YYYY-MM")
        return np.asarray(12 * year + month - 1, int)

    def default_predictors(self, reference: str, with_station: bool) -> list[str]:
        """All but the reference, and the places and dates that the geographic predictors stand for."""
        own = (*_LATITUDE, *_LONGITUDE, *_DATE, *(("year", "month", "day") if self.month is not None else ()))
        skipped = {
            *own,
            key(self.table.find(reference) or ""),
            "ozone_bias",
            "ozone_corrected",
            "outside_training_range",
        }
        if self.station_column and not (with_station and self.site is not None and self.site.max() < MOST_CATEGORIES):
            skipped |= set(_STATION)
        # Sorted, so that the order of the columns changes nothing. A mostly empty column would cost most rows.
        names = sorted(self.table.names, key=key)
        names = [name for name in names if key(name) not in skipped and self.table.texts(name).ne("").mean() > 0.5]
        return names + [name for name in GEOGRAPHY if geographic(name, self.lat, self.lon, self.month) is not None]

    def describe(self, name: str, categorical: bool) -> Predictor:
        if name in GEOGRAPHY:
            return Predictor(name)
        spelled = self.table.find(name) or name
        if not categorical and key(spelled) not in _STATION and self.table.is_numeric(name):
            return Predictor(spelled, self.table.units(name))
        categories = tuple(sorted(set(self.table.texts(name)) - {""}))
        if len(categories) > MOST_CATEGORIES:
            raise MlozError(
                f"{name} in {self.table.label} is text with {len(categories):,} values, and a category may have "
                f"{MOST_CATEGORIES}; leave it out with --predictors"
            )
        return Predictor(spelled, "", categories)

    def numbers(self, wanted: Predictor, is_ozone: bool) -> Floats:
        if wanted.name in GEOGRAPHY:
            derived = geographic(wanted.name, self.lat, self.lon, self.month)
            if derived is None:
                raise MlozError(f"{self.table.label} needs lat, lon and date columns for the predictor {wanted.name}")
            return derived
        if wanted.categories:
            return category_codes(self.table.texts(wanted.name).to_numpy(str), wanted.categories)
        label = f"{wanted.name} in {self.table.label}"
        factor, offset = conversion(self.table.units(wanted.name), wanted.units, label, is_ozone)
        return self.table.numbers(wanted.name) * factor + offset

    def samples(self, ozone: Predictor, predictors: Sequence[Predictor]) -> Samples:
        values = np.array([self.numbers(each, each.name == ozone.name) for each in predictors], np.float32)
        return Samples(values, self.numbers(ozone, True), self.site, self.month, self.lat, self.lon)

    def monthly_means(self, values: Floats) -> pd.DataFrame:
        """One row of `lat`, `lon`, `month` and `value` for each place and month."""
        if self.lat is None or self.lon is None or self.month is None:
            raise MlozError(
                f"to be matched with a grid, {self.table.label} needs lat, lon and date (or year and month)"
            )
        rows = pd.DataFrame({"month": self.month, "lat": self.lat, "lon": self.lon, "value": values})
        return rows.groupby(["month", "lat", "lon"], as_index=False).mean()
