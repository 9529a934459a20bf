"""How the heights or pressures of a field's levels follow from other variables, which are called its terms.

A rule serves the terms' time means and their single steps alike. Terms and results are (time, level, column), in m or
Pa. A term with one level, or with one step that holds for all, has length 1 there.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.geometry.vertical import altitude_of
from mloz.io.reading.formulas import Formula


@dataclass(frozen=True, eq=False)
class FieldRule:
    """The term "positions" is a field of heights or pressures. With a term "orog", it is measured from the ground."""

    below: Ints
    above: Ints
    """(level,) the term's levels that each level lies midway between. Only for half levels do the two differ."""
    is_geopotential: bool

    def positions(self, terms: Mapping[str, Floats]) -> Floats:
        """Return the (time, level, column) positions that the terms give."""
        positions = terms["positions"][:, self.below]
        if not np.array_equal(self.below, self.above):
            positions = (positions + terms["positions"][:, self.above]) / 2
        if self.is_geopotential:
            positions = altitude_of(positions)
        if "orog" in terms:
            positions = positions + terms["orog"]
        return positions


@dataclass(frozen=True, eq=False)
class FormulaRule:
    """The terms are a formula's surfaces, such as "ps"."""

    formula: Formula
    order: Ints
    """(level,) where each level is stored."""

    def positions(self, terms: Mapping[str, Floats]) -> Floats:
        """Return the (time, level, column) positions that the terms give."""
        surfaces = {term: values[:, 0].astype(float) for term, values in terms.items()}
        return self.formula.positions(surfaces)[:, self.order]


LevelRule: TypeAlias = FieldRule | FormulaRule
