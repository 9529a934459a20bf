"""What the network sees, whether it came from a grid or a table."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from mloz.arrays import Floats, Ints, Mask
from mloz.surface.data.spellings import key

LATITUDE, LONGITUDE, SEASON = GEOGRAPHY = ("latitude_from_equator", "longitude", "months_from_midwinter")
MOST_CATEGORIES = 200
RESULTS = {
    "ozone_bias": "learned bias of surface ozone, model minus reference",
    "ozone_corrected": "surface ozone less its learned bias",
    "outside_training_range": "1 where a predictor lay outside the range of the training data, and was held to it",
}
"""What `correct` writes, with the long names. None of them is ever a default predictor."""


@dataclass(frozen=True)
class SurfaceVariable:
    """A predictor, or the model's ozone, as the network knows it."""

    name: str
    units: str = ""
    categories: tuple[str, ...] = ()
    """Empty for a number. A sample holds the category's place here, or -1 for one that is not listed."""


@dataclass(frozen=True, eq=False)
class Samples:
    """Every array ends with the sample. NaN marks a gap."""

    values: Floats  # (predictor, sample) float32
    ozone: Floats
    """The model's."""
    site: Ints | None = None
    """Equal numbers for one cell or station."""
    month: Ints | None = None
    """`12 * year + month - 1`"""
    lat: Floats | None = None
    lon: Floats | None = None
    reference: Floats | None = None
    stamp: Ints | None = None
    """Equal numbers for a table's rows that have the same date and time."""

    def __len__(self) -> int:
        return len(self.ozone)

    def __getitem__(self, chosen: Ints | Mask) -> Self:
        return replace(self, **{name: array[..., chosen] for name, array in self._arrays().items()})

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        """Keeps only what all parts have."""
        shared = set.intersection(*(set(part._arrays()) for part in parts))
        return cls(**{name: np.concatenate([part._arrays()[name] for part in parts], axis=-1) for name in shared})

    @property
    def complete(self) -> Mask:
        return np.asarray(~np.isnan(self.ozone) & ~np.isnan(self.values.max(axis=0)))

    def _arrays(self) -> dict[str, Any]:
        return {f.name: array for f in fields(self) if (array := getattr(self, f.name)) is not None}


def geographic(name: str, lat: Floats | None, lon: Floats | None, month: Ints | None) -> Floats | None:
    """One of GEOGRAPHY, or None if what it needs is unknown. With no latitude, the seasons are northern."""
    if name == LATITUDE:
        return None if lat is None else np.abs(lat)
    if name == LONGITUDE:
        return None if lon is None else (lon + 180) % 360 - 180
    if month is None:
        return None
    from_july = np.abs(month % 12 - 6)
    return np.where(False if lat is None else lat < 0, from_july, 6 - from_july).astype(float)


def category_codes(labels: np.ndarray, categories: tuple[str, ...]) -> Floats:
    """Labels are text, with the empty string for a gap."""
    inverse, distinct = pd.factorize(labels)
    place = {key(category): code for code, category in enumerate(categories)}
    codes = np.array([place.get(label, -1) if label else np.nan for label in distinct.tolist()], np.float32)
    return np.asarray(codes[inverse])
