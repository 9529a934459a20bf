"""Where a table's rows were measured: by their own columns, or by a separate list of stations."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.surface.data.options import InputOptions
from mloz.surface.data.sheet import Sheet
from mloz.surface.data.table_files import read_sheets

_LIMITS = {"lat": 90, "lon": 360}


def own_degrees(sheet: Sheet, role: str) -> Floats | None:
    """`role` is `lat` or `lon`. NaN where a row does not say."""
    if not (columns := sheet.with_role(role)):
        return None
    degrees = sheet.numbers(columns[0])
    for row in np.flatnonzero(np.abs(degrees) > _LIMITS[role]):
        raise sheet.error(row, columns[0], f"must lie from -{_LIMITS[role]} to {_LIMITS[role]}")
    return degrees


class StationList:
    """`--stations`. A station is known by any of its names and codes there."""

    def __init__(self, table: Path | pd.DataFrame, options: InputOptions) -> None:
        named = {role: heading for role, heading in options.columns.items() if role in _LIMITS}
        self._places: dict[str, set[tuple[float, float]]] = {}
        wanted = [named.get(role, role) for role in _LIMITS]
        for sheet in read_sheets(table, wanted, replace(options, columns=named)):
            lat, lon = (own_degrees(sheet, role) for role in _LIMITS)
            chosen = sheet.find(options.columns.get("station", "station"))
            columns = sheet.with_role("station") + ([] if chosen is None else [chosen])
            if lat is None or lon is None or not columns:
                raise MlozError(f"--stations needs columns named station, lat and lon; it has {sheet.listing()}")
            placed = ~np.isnan(lat + lon)
            for column in columns:
                for name, north, east in zip(sheet.texts(column)[placed], lat[placed], lon[placed], strict=True):
                    self._places.setdefault(name, set()).add((north, east))

    def locate(self, sheet: Sheet) -> tuple[Floats, Floats]:
        """NaN for a station that is not listed."""
        if not (columns := sheet.with_role("station")):
            raise MlozError(f"{sheet.label} has no column to look up in --stations; name it with --column station=NAME")
        places = np.full((len(sheet), 2), np.nan)
        for column in columns:
            codes, names = pd.factorize(sheet.texts(column))
            places = np.where(np.isnan(places), np.array([self._place(name) for name in names])[codes], places)
        return places[:, 0], places[:, 1]

    def _place(self, name: str) -> tuple[float, float]:
        # The EEA's data put a country before each code, as in `FR/SPO-FR01001_7`, and its list does not.
        found = name and (self._places.get(name) or self._places.get(name.partition("/")[2] or name))
        if not found:
            return np.nan, np.nan
        if np.ptp(list(found), axis=0).max() > 0.05:
            raise MlozError(f"--stations has {name!r} in {len(found)} places; name its code with --column station=NAME")
        return min(found)
