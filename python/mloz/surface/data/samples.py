"""What the network sees, whether it came from a grid or a table."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from mloz.arrays import Floats, Ints, Mask
from mloz.io.tables.headings import normalise
from mloz.io.tables.missing import MISSING_WORDS

LATITUDE = "latitude_from_equator"
LONGITUDE = "longitude"
SEASON = "months_from_midwinter"
GEOGRAPHY = (LATITUDE, LONGITUDE, SEASON)
"""The predictors that follow from a sample's place and date."""

MAX_CATEGORIES = 200
UNKNOWN_CATEGORY = -1
RESULTS = {
    "ozone_bias": "learned bias of surface ozone, model minus reference",
    "ozone_corrected": "surface ozone less its learned bias",
    "outside_training_range": "1 where a predictor lay outside the range of the training data, and was clipped to it",
}
"""What `correct` writes, with the long names. None of them is ever a default predictor."""


@dataclass(frozen=True)
class SurfaceVariable:
    """A predictor, or the model's ozone, as the network knows it."""

    name: str
    units: str = ""
    categories: tuple[str, ...] = ()
    """Empty for a number. A sample holds the index of its category here, or UNKNOWN_CATEGORY."""

    @property
    def is_measured(self) -> bool:
        """Whether it is a number that comes from the input, and neither a category nor part of GEOGRAPHY."""
        return not self.categories and self.name not in GEOGRAPHY


@dataclass(frozen=True, eq=False)
class Samples:
    """Predictors and ozone at some places and times. Every array's last axis is the sample, and NaN marks a gap."""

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
    time_id: Ints | None = None
    """Equal numbers for a table's rows that have the same date and time."""

    def __len__(self) -> int:
        return len(self.ozone)

    def __getitem__(self, chosen: Ints | Mask) -> Self:
        return replace(self, **{name: array[..., chosen] for name, array in self._arrays().items()})

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        """Return the parts one after the other, with only the arrays that all of them have."""
        joined = {}
        for name in parts[0]._arrays():
            arrays = [getattr(part, name) for part in parts]
            if all(array is not None for array in arrays):
                joined[name] = np.concatenate(arrays, axis=-1)
        return cls(**joined)

    @property
    def complete(self) -> Mask:
        """Which samples have the model's ozone and every predictor."""
        return np.asarray(~np.isnan(self.ozone) & ~np.isnan(self.values.max(axis=0)))

    def _arrays(self) -> dict[str, Any]:
        arrays = {each.name: getattr(self, each.name) for each in fields(self)}
        return {name: array for name, array in arrays.items() if array is not None}


def geographic(name: str, lat: Floats | None, lon: Floats | None, month: Ints | None) -> Floats | None:
    """Return one predictor of GEOGRAPHY, or None if what it needs is unknown. Seasons default to the north."""
    if name == LATITUDE and lat is not None:
        return np.abs(lat)
    if name == LONGITUDE and lon is not None:
        return signed_longitude(lon)
    if name == SEASON and month is not None:
        months_from_july = np.abs(month % 12 - 6)
        is_southern = False if lat is None else lat < 0
        return np.where(is_southern, months_from_july, 6 - months_from_july).astype(float)
    return None


def signed_longitude(lon: Floats) -> Floats:
    """Return the longitude from -180 to 180."""
    return (lon + 180) % 360 - 180


def category_codes(labels: np.ndarray, categories: tuple[str, ...]) -> Floats:
    """Return each label's index among the categories. A word for no data is NaN, unless it is a category itself."""
    code_of: dict[str, float] = dict.fromkeys(MISSING_WORDS, np.nan)
    code_of |= {normalise(category): code for code, category in enumerate(categories)}
    indices, distinct = pd.factorize(labels)
    codes = np.array([code_of.get(label, UNKNOWN_CATEGORY) for label in distinct.tolist()], np.float32)
    return np.asarray(codes[indices])
