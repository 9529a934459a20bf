"""Choosing and describing the predictors among a table's columns."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from mloz.errors import MlozError
from mloz.surface.data.samples import (
    GEOGRAPHY,
    MOST_CATEGORIES,
    RESULTS,
    SurfaceVariable,
    geographic,
)
from mloz.surface.data.spellings import OTHER_DATES, ROLES, name_key, squeezed
from mloz.surface.data.stations import StationRows, StationTable


class Survey:
    """What a table's columns hold, from one pass over it. Training chooses and describes its predictors by this."""

    _KEPT_TEXTS = 1000

    def __init__(self, table: StationTable, ozone: str) -> None:
        self._ozone, self._rows = ozone, 0
        self._filled: Counter[str] = Counter()
        self._texts: dict[str, set[str]] = {}
        self._variables: dict[str, SurfaceVariable] = {}
        self._stations: set[str] = set()
        self._excluded = set(RESULTS)
        self._geography = set(GEOGRAPHY)
        self._shared: set[str] | None = None
        for rows in table.blocks():
            self._add(rows)

    def _add(self, rows: StationRows) -> None:
        sheet = rows.sheet
        keys = [name_key(heading) for heading in sheet.headings]
        self._rows += len(sheet)
        self._shared = set(keys) if self._shared is None else self._shared & set(keys)
        self._geography &= {n for n in GEOGRAPHY if geographic(n, rows.lat, rows.lon, rows.month) is not None}
        self._stations |= {keys[column] for column in sheet.with_role("station")}
        # These say where, when or what a row is, and nothing of the weather.
        self._excluded |= {keys[column] for role in ROLES.keys() - {"station"} for column in sheet.with_role(role)}
        for column, name in enumerate(keys):
            if not name or name.startswith("unnamed:"):
                self._excluded.add(name)
            if rows.month is not None and re.fullmatch(OTHER_DATES, squeezed(name)):
                self._excluded.add(name)
            for role in ("unit", "validity", "flag") if name else ():
                self._excluded |= {keys[place] for place in sheet.beside(column, role, shared=False)}
            texts = sheet.texts(column)
            self._filled[name] += int(np.count_nonzero(texts))
            if len(kept := self._texts.setdefault(name, set())) < self._KEPT_TEXTS:
                kept.update(pd.unique(texts[texts != ""])[: self._KEPT_TEXTS])
            if keys.count(name) == 1 and not (name in self._variables and self._variables[name].units):
                units = rows.units(sheet.headings[column], shared=name == name_key(self._ozone))[1]
                self._variables[name] = SurfaceVariable(sheet.name(column), next(filter(None, units), ""))

    def default_predictors(self, reference: str, with_station: bool) -> list[str]:
        """Sorted, so that the order of the columns changes nothing.

        A mostly empty column would cost most rows, and one that never varies says nothing.
        """
        names = [
            name
            for name in sorted((self._shared or set()) - self._excluded - {name_key(reference)})
            if 2 * self._filled[name] > self._rows
            and (len(self._texts[name]) > 1 or name == name_key(self._ozone))
            and (name not in self._stations or (with_station and len(self._texts[name]) <= MOST_CATEGORIES))
        ]
        return names + [name for name in GEOGRAPHY if name in self._geography]

    def describe(self, name: str, categorical: bool) -> SurfaceVariable:
        if name in GEOGRAPHY:
            return SurfaceVariable(name)
        if (found := self._variables.get(name_key(name))) is None:
            problem = "two columns named" if name_key(name) in self._texts else "no column"
            raise MlozError(f"the table has {problem} {name!r}; it has {', '.join(filter(None, self._texts))}")
        texts = self._texts[name_key(name)]
        if not categorical and name_key(name) not in self._stations and (not texts or _mostly_numbers(texts)):
            return found
        if len(texts) > MOST_CATEGORIES:
            raise MlozError(
                f"{found.name} is text with more values than the {MOST_CATEGORIES} that a category may have; "
                "leave it out with --predictors"
            )
        return SurfaceVariable(found.name, "", tuple(sorted(texts)))


def _mostly_numbers(texts: set[str]) -> bool:
    """Most are enough, so that a typing error is reported and does not make a category."""
    numbers = [t for t in texts if re.match(r"[-+−<>]?[.,]?\d", t) and not re.search(r"[a-df-z]{2}|\d[-/:]\d", t)]
    return 2 * len(numbers) > len(texts)
