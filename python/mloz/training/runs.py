"""One experiment's temperature and ozone, paired in time and cut into fixed blocks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.errors import MlozError
from mloz.io.reading import Field
from mloz.io.reading.pairing import pair_rows
from mloz.training.settings import Settings

BLOCK_STEPS = 128
"""Sums are formed over these fixed blocks, so the tiling cannot change a bit of the result."""
LEAST_PAIRS = 12


@dataclass(frozen=True, eq=False)
class Block:
    segment: int
    ozone_rows: slice
    paired: slice | Ints
    """Those of the ozone rows that have a temperature, counted from the block's first."""
    temperature_rows: Ints
    basis: Floats  # (pair, term)


@dataclass(frozen=True, eq=False)
class Run:
    temperature: Field
    """On the predictor levels only."""
    ozone: Field
    temperature_rows: Ints
    ozone_rows: Ints

    @classmethod
    def pair(cls, temperature: Field, ozone: Field, settings: Settings) -> Self:
        rows = pair_rows(temperature, ozone, settings.lag)
        two_years = 23 if ozone.times.step == "month" else 719
        least = two_years if settings.seasonal else LEAST_PAIRS
        if len(rows[0]) < least:
            raise MlozError(
                f"{'--seasonal' if settings.seasonal else 'training'} needs at least {least} pairs, but there are "
                f"{len(rows[0])}: temperature has {temperature.times.describe()}, and ozone {ozone.times.describe()}"
            )
        return cls(temperature, ozone, *rows)

    def at_columns(self, columns: Ints) -> Self:
        return replace(self, temperature=self.temperature.at_columns(columns), ozone=self.ozone.at_columns(columns))

    def blocks(self, settings: Settings, basis: Floats) -> Iterator[Block]:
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
                yield Block(segment, rows, chosen, self.temperature_rows[pairs], basis[pairs])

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
