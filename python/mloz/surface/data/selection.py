"""Which of a table's rows count: those that `--where` picks, that hold ozone, and that the network calls valid."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from mloz.arrays import Floats, Mask
from mloz.errors import MlozError
from mloz.surface.data.options import Condition
from mloz.surface.data.sheet import Sheet
from mloz.surface.data.spellings import BAD_FLAGS, GAPS, GOOD_FLAGS, NO, OZONE, YES, key, name_key

_ORDERINGS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
_SHOWN = 12


class Selection:
    """Remembers what it met in earlier blocks, for its messages. A column that `--where` names is left to the user."""

    def __init__(self, where: Sequence[Condition]) -> None:
        self._where = where
        self._decided = {name_key(condition.column) for condition in where}
        self._seen: dict[str, set[str]] = defaultdict(set)
        self._flags: dict[str, set[str]] = defaultdict(set)

    def rows(self, sheet: Sheet) -> Mask:
        chosen = np.ones(len(sheet), bool)
        for name, relation, value in self._where:
            column = sheet.column(name)
            codes, texts = self._distinct(sheet, column)
            if relation in _ORDERINGS:
                if np.isnan(limit := pd.to_numeric(value, errors="coerce")):
                    raise MlozError(f"--where {name}{relation}{value} needs a number; for dates, give --period")
                chosen &= _ORDERINGS[relation](sheet.numbers(column), limit)
            else:
                chosen &= _among(texts, [key(value), *map(key, value.split(","))])[codes] == (relation == "=")
        pollutants = sheet.with_role("pollutant")
        if pollutants and not any(self._is_decided(sheet, column) for column in pollutants):
            codes, texts = self._distinct(sheet, pollutants[0])
            chosen &= np.array([bool(OZONE.search(text)) for text in texts])[codes]
        return chosen

    def nothing_chosen(self, period: object) -> MlozError:
        held = "".join(f"; {name} holds {_some(values)}" for name, values in self._seen.items())
        return MlozError(
            "the table has no row of ozone"
            + ("" if period is None else f" in the period {period}")
            + (f"{held}; select the rows with --where COLUMN=VALUE" if held else "")
        )

    def valid(self, sheet: Sheet, column: int, present: Mask) -> Mask:
        """Whether the network vouches for each of a column's values. Flags of unknown meaning are refused."""
        valid = present.copy()
        for place in sheet.beside(column, "validity"):
            if not self._is_decided(sheet, place):
                codes, texts = sheet.distinct(place)
                numbers = _as_numbers(texts)
                if not (np.isin(texts, [*YES, *NO, *GAPS]) | ~np.isnan(numbers)).all():
                    raise _unknown_flags(sheet, place, texts)
                valid &= ~(np.isin(texts, [*NO]) | (numbers <= 0))[codes]  # the EEA's valid data has 1 to 4
        for place in sheet.beside(column, "flag"):
            if not self._is_decided(sheet, place):
                codes, texts = sheet.distinct(place)
                words = np.array(["" if text in GAPS else text.split()[0] for text in texts])
                valid &= ~np.isin(words, [*BAD_FLAGS])[codes]
                met = self._flags[name_key(sheet.headings[place])]
                met.update(words[np.unique(codes[valid])].tolist())
                if len(met) > 1 and met - GOOD_FLAGS:
                    raise _unknown_flags(sheet, place, met)
        return valid

    def _is_decided(self, sheet: Sheet, column: int) -> bool:
        return name_key(sheet.headings[column]) in self._decided

    def _distinct(self, sheet: Sheet, column: int) -> tuple[np.ndarray, list[str]]:
        codes, texts = sheet.distinct(column)
        if len(seen := self._seen[sheet.name(column)]) <= _SHOWN:
            seen.update(texts[: _SHOWN + 1])
        return codes, texts


def _among(texts: list[str], values: list[str]) -> Mask:
    """As text, or as numbers: `06` is `6`."""
    return np.asarray(np.isin(texts, values) | np.isin(_as_numbers(texts), _as_numbers(values)))


def _as_numbers(texts: list[str]) -> Floats:
    return np.asarray(pd.to_numeric(np.array(texts, object), errors="coerce"), float)


def _some(values: Iterable[str]) -> str:
    shown = sorted(values)
    return ", ".join(map(repr, shown[:_SHOWN])) + (", ..." if len(shown) > _SHOWN else "")


def _unknown_flags(sheet: Sheet, column: int, flags: Iterable[str]) -> MlozError:
    return MlozError(
        f"{sheet.label}: {sheet.name(column)} holds {_some(flags)}, and it is open which of them mark good data; "
        f'list those with --where "{sheet.name(column)}=A,B"'
    )
