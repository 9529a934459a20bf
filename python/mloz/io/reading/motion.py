"""What it takes to find a field's levels on each day or month, where they move."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.io.reading.dates import same_calendar
from mloz.io.reading.level_rules import LevelRule

if TYPE_CHECKING:
    from mloz.io.reading.field import Field


@dataclass(frozen=True, eq=False)
class Motion:
    """A rule and its terms, on the columns of the field that has it. A `LevelReader` reads the positions."""

    rule: LevelRule
    moving: Mapping[str, "Field"]
    """The terms that change with time, such as the surface pressure."""
    fixed: Mapping[str, Floats]
    """The others, such as the orography, each (1, level, column)."""
    levels: Ints
    """Which of the rule's levels are the field's."""

    def at_levels(self, levels: slice) -> Self:
        return replace(self, levels=self.levels[levels])

    def at_columns(self, columns: slice | Ints) -> Self:
        return replace(
            self,
            moving={name: term.at_columns(columns) for name, term in self.moving.items()},
            fixed={name: values[..., columns] for name, values in self.fixed.items()},
        )


def rows_for_each_step(term: "Field", field: "Field") -> list[Ints]:
    """For each step of `field`, the rows of `term` that belong to it. There may be none.

    That is the same day or month, the month of a day, or all the days of a month. Where either is a climatology,
    it is every row of the same calendar month.
    """
    if term.is_climatology or field.is_climatology:
        held, wanted = term.times.months % 12, field.times.months % 12
    elif term.times.step == field.times.step and same_calendar(term.times.calendar, field.times.calendar):
        held, wanted = term.times.index, field.times.index
    else:
        held, wanted = term.times.months, field.times.months
    order = np.argsort(held, kind="stable")
    starts = np.searchsorted(held[order], wanted, side="left")
    stops = np.searchsorted(held[order], wanted, side="right")
    return [order[start:stop] for start, stop in zip(starts, stops, strict=True)]
