"""Where a table's rows were measured: by their own columns, or by a separate list of stations."""

from dataclasses import replace
from pathlib import Path, PurePath

import numpy as np
import pandas as pd

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.io.output import PathLike
from mloz.io.tables import TableChunk, TableOptions, read_table
from mloz.io.tables.headings import normalise
from mloz.io.tables.missing import MISSING_NUMBERS

_MAX_DEGREES = {"lat": 90, "lon": 360}
_SAME_PLACE_DEGREES = 0.05  # a list has a row for each instrument, and their positions differ a little
_UNKNOWN_PLACE = (np.nan, np.nan)


def read_degrees(chunk: TableChunk, role: str) -> Floats | None:
    """Return the column `lat` or `lon`, with NaN where a row does not say. Without such a column, return None."""
    columns = chunk.with_role(role)
    if not columns:
        return None
    limit = _MAX_DEGREES[role]
    degrees = chunk.numbers(columns[0], [code for code in MISSING_NUMBERS if abs(code) > limit])  # -99.9 is in Kansas
    impossible = np.abs(degrees) > limit
    if impossible.any():
        remedy = f"if this is not the position, name that with --column {role}=NAME"
        raise chunk.error(np.argmax(impossible), columns[0], f"must lie from -{limit} to {limit}; {remedy}")
    return degrees


class StationList:
    """The positions that `--stations` gives. A station is known by any of its names and codes there."""

    def __init__(self, table: PathLike | pd.DataFrame, options: TableOptions) -> None:
        self._places: set[tuple[float, float]] = set()
        self._places_by_name: dict[str, set[tuple[float, float]]] = {}
        # `--column` may name columns of the readings, which the list need not have.
        named = {role: heading for role, heading in options.columns.items() if role in _MAX_DEGREES}
        wanted = [named.get(role, role) for role in _MAX_DEGREES]
        source = table if isinstance(table, pd.DataFrame) else Path(table)
        for chunk in read_table(source, wanted, replace(options, columns=named)):
            self._add(chunk, options.columns.get("station", "station"))

    def _add(self, chunk: TableChunk, station_heading: str) -> None:
        lat = read_degrees(chunk, "lat")
        lon = read_degrees(chunk, "lon")
        if lat is None or lon is None:
            raise MlozError(f"--stations needs columns named station, lat and lon; it has {chunk.listing()}")
        placed = ~np.isnan(lat + lon)
        places = list(zip(lat[placed], lon[placed], strict=True))
        self._places.update(places)

        name_columns = chunk.with_role("station")
        named_column = chunk.find(station_heading)
        if named_column is not None:
            name_columns.append(named_column)
        for column in name_columns:
            for name, place in zip(chunk.labels(column)[placed], places, strict=True):
                if name:
                    self._places_by_name.setdefault(name, set()).add(place)

    def locate(self, chunk: TableChunk) -> tuple[Floats, Floats]:
        """Return each row's latitude and longitude, with NaN for a station that is not listed."""
        columns = chunk.with_role("station")
        places = np.full((len(chunk), 2), np.nan)
        if not columns:
            places[:] = self._place_of_one_site(chunk)
        elif not self._places_by_name:
            raise MlozError(f"--stations has no names to look up; give it a column {chunk.name(columns[0])}")
        for column in columns:
            indices, names = pd.factorize(chunk.labels(column))
            found = np.array([self._place(name) for name in names])
            places = np.where(np.isnan(places), found[indices], places)
        return places[:, 0], places[:, 1]

    def _place_of_one_site(self, chunk: TableChunk) -> tuple[float, float]:
        """Return the place of a table that names no station: the one that its file is named after, or the only one."""
        file_name = normalise(PurePath(chunk.label.removesuffix(".gz")).stem)
        if not chunk.with_role("lat"):
            if file_name in self._places_by_name:
                return self._place(file_name)
            if len(self._places) == 1:
                return min(self._places)
        raise MlozError(
            f"{chunk.label} has no column to look up in --stations; name it with --column station=NAME. "
            "For a table of one site with no position, list only that site, or name the file after it"
        )

    def _place(self, name: str) -> tuple[float, float]:
        # The EEA's data put a country before each code, as in `FR/SPO-FR01001_7`, and its list does not.
        without_country = name.partition("/")[2]
        places = self._places_by_name.get(name) or self._places_by_name.get(without_country)
        if not places:
            return _UNKNOWN_PLACE
        if np.ptp(list(places), axis=0).max() > _SAME_PLACE_DEGREES:
            raise MlozError(
                f"--stations has {name!r} in {len(places)} places; name its code with --column station=NAME"
            )
        return min(places)
