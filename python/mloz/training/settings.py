"""The choices that decide what is learned."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mloz.errors import MlozError
from mloz.geometry.levels import Levels, upward
from mloz.io.units import parse_position
from mloz.statistics.seasonal import SeasonalModel
from mloz.storage.header import Scheme

PUBLISHED_ALPHAS = (
    *(0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0),
    *(100.0, 300.0, 1e3, 3e3, 1e4, 3e4, 1e5, 3e5, 1e6, 1e7),
)
NOISE_FLOOR = 0.2
"""K, of the stable scheme. It bounds the noise gain by 0.1 K / (2 * 0.2 K) = 0.25."""
LEAST_PAIRS = 12
LEAST_SEASONAL_PAIRS = 23  # two years of months, with a lag
_HARMONICS = {"stable": 6, "paper": 3}
_DEFAULT_TOP = {"height": "50 km", "pressure": "0.79 hPa"}
_MOST_ALPHAS = 200


@dataclass(frozen=True)
class Choices:
    """As the user gave them. None leaves one to the scheme and the data."""

    scheme: Scheme
    alphas: tuple[float, ...]
    cv: str
    lag: int | None
    seasonal: bool | None
    bottom: str | float | None
    top: str | float | None

    def __post_init__(self) -> None:
        if self.scheme not in ("stable", "paper"):
            raise MlozError(f"--scheme is stable or paper, not {self.scheme!r}")
        if self.cv not in ("kfold", "timeseries"):
            raise MlozError(f"--cv is kfold or timeseries, not {self.cv!r}")
        if self.lag not in (None, 0, 1):
            raise MlozError(f"--lag is 0 or 1, not {self.lag!r}")


@dataclass(frozen=True)
class Settings:
    """What the regression follows, with nothing left open."""

    scheme: Scheme
    alphas: tuple[float, ...]
    cv: str
    lag: int
    seasonal: bool
    has_two_years: bool
    """Whether a run spans two years, so that a fold's months also occur in the other folds."""
    is_pooled: bool
    long_record: float
    """The number of pairs from which a point's record counts as long."""
    correlated_steps: float
    """How many steps of the record count as one independent sample of the weather."""

    @property
    def seasonal_model(self) -> SeasonalModel:
        return SeasonalModel(self.scheme, 2 * _HARMONICS[self.scheme] if self.seasonal else 0)

    @property
    def climatology_model(self) -> SeasonalModel:
        """The cycle that a regression must beat. The sums hold its basis even if the set has no seasonal terms."""
        return self.seasonal_model if self.seasonal else SeasonalModel("stable", 2 * _HARMONICS["stable"])

    @property
    def least_pairs(self) -> int:
        """For a point's regression. Six harmonics would pass through fewer, and leave no anomalies to learn from."""
        return LEAST_SEASONAL_PAIRS if self.seasonal and self.scheme == "stable" else LEAST_PAIRS

    @property
    def noise_floor(self) -> float:
        return NOISE_FLOOR if self.scheme == "stable" else 0.0

    @property
    def single_precision(self) -> bool:
        """For the products within a block. The noise floor dwarfs their rounding; an alpha of 0.001 does not."""
        return self.scheme == "stable"

    @property
    def rounding(self) -> float:
        """The share of a sum of squares that may be rounding."""
        return 1e-5 if self.single_precision else 1e-13

    @property
    def folds(self) -> list[tuple[list[int], int]]:
        """For each fold, the segments of the record that it trains on and the one it is scored on."""
        if self.cv == "kfold":
            return [([1, 2], 0), ([0, 2], 1), ([0, 1], 2)]
        return [([0], 1), ([0, 1], 2), ([0, 1, 2], 3)]

    @property
    def segment_count(self) -> int:
        return self.folds[-1][1] + 1

    def segment_sizes(self, pairs: int) -> list[int]:
        """As scikit-learn's KFold(3) and TimeSeriesSplit(3) cut them."""
        if self.cv == "kfold":
            return [pairs // 3 + (k < pairs % 3) for k in range(3)]
        return [pairs - 3 * (pairs // 4), *[pairs // 4] * 3]


def parse_alphas(alphas: str | Sequence[float] | None) -> tuple[float, ...]:
    if alphas is None:
        return PUBLISHED_ALPHAS
    try:
        values = sorted(
            {float(alpha) for alpha in (alphas.replace(",", " ").split() if isinstance(alphas, str) else alphas)}
        )
    except ValueError:
        values = []
    if not 0 < len(values) <= _MOST_ALPHAS or not all(0 < alpha < np.inf for alpha in values):
        raise MlozError(f"--alphas takes 1 to {_MOST_ALPHAS} numbers above zero, such as 0.1,1,10, not {alphas!r}")
    return tuple(values)


def trained_levels(levels: Levels, bottom: str | float | None, top: str | float | None, owner: str) -> slice:
    """The levels whose typical position lies from `bottom` to `top`."""
    vertical = levels.vertical
    height = upward(levels.typical, vertical)
    slack = 0.01 if vertical == "height" else 1e-6

    def limit(text: str | float, option: str) -> float:
        return float(upward(np.array(parse_position(text, vertical, option)), vertical))

    inside = height <= limit(_DEFAULT_TOP[vertical] if top is None else top, "--top") + slack
    if bottom is not None:
        inside &= height >= limit(bottom, "--bottom") - slack
    if not inside.any():
        raise MlozError(f"{owner} has {levels.describe()}, and none lies between --bottom and --top")
    found = np.flatnonzero(inside)
    return slice(int(found[0]), int(found[-1]) + 1)
