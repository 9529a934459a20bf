"""Which of a table's rows count: those that `--where` picks, that hold ozone, and that the network calls valid."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from mloz.arrays import Floats, Ints, Mask
from mloz.errors import MlozError
from mloz.io.tables import TableChunk
from mloz.io.tables.headings import name_key, normalise
from mloz.io.tables.missing import MISSING_WORDS
from mloz.surface.data.networks import NetworkLayout, companions
from mloz.surface.data.options import Condition

_OZONE = re.compile(r"(?<![a-z\d])(o3|ozone?|ozono)(?![a-z\d])|^(44201|7)(\.0)?$|/7$")
"""Its names, and its codes at the EPA and the EEA."""
_TRUE = ("true", "t", "yes", "y", "valid")
_FALSE = ("false", "f", "no", "n", "invalid")
_ORDERINGS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
_MAX_SHOWN = 12


class RowSelection:
    """Selects rows chunk by chunk, and remembers what it has met. A column that `--where` names is left to the user."""

    def __init__(self, where: Sequence[Condition]) -> None:
        self._where = where
        self._named_columns = {name_key(condition.column) for condition in where}
        self._some_texts: dict[str, set[str]] = defaultdict(set)  # by column, for messages
        self._flags: dict[str, set[str]] = defaultdict(set)  # by column

    def chosen(self, chunk: TableChunk) -> Mask:
        """Return which rows meet every condition and, where a table has several pollutants, hold ozone."""
        chosen = np.ones(len(chunk), bool)
        for condition in self._where:
            chosen &= self._meets(chunk, condition)
        pollutants = chunk.with_role("pollutant")
        if pollutants and not any(self._is_named(chunk, column) for column in pollutants):
            indices, texts = self._distinct(chunk, pollutants[0])
            is_ozone = np.array([_OZONE.search(text) is not None for text in texts])
            chosen &= is_ozone[indices]
        return chosen

    def _meets(self, chunk: TableChunk, condition: Condition) -> Mask:
        name, relation, value = condition
        column = chunk.column(name)
        indices, texts = self._distinct(chunk, column)
        if relation in _ORDERINGS:
            limit = pd.to_numeric(value, errors="coerce")
            if np.isnan(limit):
                raise MlozError(f"--where {name}{relation}{value} needs a number; for dates, give --period")
            return np.asarray(_ORDERINGS[relation](chunk.numbers(column), limit))
        # The value may be a list, or one text with a comma in it. Numbers match as numbers: `06` is `6`.
        values = list(map(normalise, [value, *value.split(",")]))
        is_listed = np.isin(texts, values) | np.isin(_as_numbers(texts), _as_numbers(values))
        return np.asarray(is_listed[indices] == (relation == "="))

    def nothing_chosen_error(self, period: object) -> MlozError:
        """Return an error that shows what the columns hold by which rows were chosen."""
        message = "the table has no row of ozone"
        if period is not None:
            message += f" in the period {period}"
        for name, texts in self._some_texts.items():
            message += f"; {name} holds {_some(texts)}"
        if self._some_texts:
            message += "; select the rows with --where COLUMN=VALUE"
        return MlozError(message)

    def valid(self, chunk: TableChunk, layout: NetworkLayout, column: int, present: Mask) -> Mask:
        """Return which of the values that are `present` in a column the network vouches for."""
        valid = present.copy()
        for validity in companions(chunk, column, "validity"):
            if not self._is_named(chunk, validity):
                valid &= _read_validity(chunk, validity)
        for flag in companions(chunk, column, "flag"):
            if not self._is_named(chunk, flag):
                valid = self._without_bad_flags(chunk, layout, flag, valid)
        return valid

    def _without_bad_flags(self, chunk: TableChunk, layout: NetworkLayout, column: int, valid: Mask) -> Mask:
        """Return `valid` less the rows flagged as bad. An unknown flag is refused, unless all rows have it."""
        indices, texts = chunk.distinct(column)
        flags = np.array(["" if text in MISSING_WORDS else text.split()[0] for text in texts])
        valid = valid & ~np.isin(flags, list(layout.bad_flags))[indices]
        met = self._flags[name_key(chunk.headings[column])]
        met.update(flags[np.unique(indices[valid])].tolist())
        if len(met) > 1 and met - layout.good_flags:
            raise _unknown_flags_error(chunk, column, met)
        return valid

    def _is_named(self, chunk: TableChunk, column: int) -> bool:
        return name_key(chunk.headings[column]) in self._named_columns

    def _distinct(self, chunk: TableChunk, column: int) -> tuple[Ints, list[str]]:
        """Return `chunk.distinct`, and remember a few of the texts."""
        indices, texts = chunk.distinct(column)
        remembered = self._some_texts[chunk.name(column)]
        if len(remembered) <= _MAX_SHOWN:
            remembered.update(texts[: _MAX_SHOWN + 1])
        return indices, texts


def _read_validity(chunk: TableChunk, column: int) -> Mask:
    """Return where a column of validity is not false, zero or negative. The EEA's valid data has 1 to 4."""
    indices, texts = chunk.distinct(column)
    numbers = _as_numbers(texts)
    is_understood = np.isin(texts, [*_TRUE, *_FALSE, *MISSING_WORDS]) | ~np.isnan(numbers)
    if not is_understood.all():
        raise _unknown_flags_error(chunk, column, texts)
    is_invalid = np.isin(texts, _FALSE) | (numbers <= 0)
    return np.asarray(~is_invalid[indices])


def _as_numbers(texts: list[str]) -> Floats:
    return np.asarray(pd.to_numeric(np.array(texts, object), errors="coerce"), float)


def _some(texts: Iterable[str]) -> str:
    shown = list(map(repr, sorted(texts)))
    if len(shown) > _MAX_SHOWN:
        shown[_MAX_SHOWN:] = ["..."]
    return ", ".join(shown)


def _unknown_flags_error(chunk: TableChunk, column: int, flags: Iterable[str]) -> MlozError:
    return MlozError(
        f"{chunk.label}: {chunk.name(column)} holds {_some(flags)}, and it is open which of them mark good data; "
        f'list those with --where "{chunk.name(column)}=A,B"'
    )
