"""One experiment's temperature and ozone, paired in time and cut into fixed blocks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.errors import MlozError
from mloz.geometry.timeline import Timeline
from mloz.io.reading import Field
from mloz.io.reading.pairing import pair_rows
from mloz.training.settings import LEAST_PAIRS, Settings

BLOCK_STEPS = 128
"""Sums are formed over these fixed blocks, so the tiling cannot change a bit of the result."""


@dataclass(frozen=True, eq=False)
class Block:
    run: int
    segment: int
    ozone_rows: slice
    paired: slice | Ints
    """Those of the ozone rows that have a temperature, counted from the block's first."""
    temperature_rows: Ints
    months: Ints  # (pair,), from 0 for January
    years: Ints  # (pair,), counted through all the runs
    time_terms: Floats  # (pair, term): the seasonal basis, then the forcing terms


@dataclass(frozen=True, eq=False)
class Run:
    temperature: Field
    """On the predictor levels only."""
    ozone: Field
    temperature_rows: Ints
    ozone_rows: Ints
    forcing: Floats  # (pair, forcing term)

    @classmethod
    def pair(cls, temperature: Field, ozone: Field, lag: int) -> Self:
        temperature_rows, ozone_rows = pair_rows(temperature, ozone, lag)
        if len(ozone_rows) < LEAST_PAIRS:
            raise MlozError(
                f"training needs at least {LEAST_PAIRS} pairs, but with --lag {lag} there are {len(ozone_rows)}: "
                f"temperature has {temperature.times.describe()}, and ozone {ozone.times.describe()}"
            )
        return cls(temperature, ozone, temperature_rows, ozone_rows, forcing=np.zeros((len(ozone_rows), 0)))

    @cached_property
    def times(self) -> Timeline:
        """Of the pairs, which are dated by their ozone."""
        return self.ozone.times[self.ozone_rows]

    def at_columns(self, columns: Ints) -> Self:
        return replace(self, temperature=self.temperature.at_columns(columns), ozone=self.ozone.at_columns(columns))

    def blocks(self, number: int, settings: Settings, years: Ints, time_terms: Floats) -> Iterator[Block]:
        """They cover unpaired ozone too, which counts towards the climatology."""
        first_pairs = np.cumsum(settings.segment_sizes(len(self.ozone_rows)))[:-1]
        edges = [0, *self.ozone_rows[first_pairs], len(self.ozone.times)]
        for segment, (first, stop) in enumerate(pairwise(edges)):
            for start in range(first, stop, BLOCK_STEPS):
                rows = slice(start, min(start + BLOCK_STEPS, stop))
                pairs = slice(*np.searchsorted(self.ozone_rows, [rows.start, rows.stop]))
                paired = self.ozone_rows[pairs] - start
                unbroken = len(paired) and paired[-1] - paired[0] == len(paired) - 1
                chosen = slice(paired[0], paired[-1] + 1) if unbroken else paired
                months = self.times.months[pairs] % 12
                temperature_rows = self.temperature_rows[pairs]
                yield Block(number, segment, rows, chosen, temperature_rows, months, years[pairs], time_terms[pairs])

    def describe(self) -> list[str]:
        first = (
            self.temperature.times.label(self.temperature_rows[0]),
            self.ozone.times.label(self.ozone_rows[0]),
        )
        return [
            "Temperature: " + "\n  ".join(self.temperature.describe()),
            "Ozone: " + "\n  ".join(self.ozone.describe()),
            f"{len(self.ozone_rows):,} pairs; the first is temperature of {first[0]} with ozone of {first[1]}",
        ]
