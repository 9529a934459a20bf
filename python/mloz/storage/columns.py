"""The arrays of a coefficient set, for some or all of its columns. docs/file-formats.md defines them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from typing import Any, Self

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.geometry.levels import Vertical

OZONE_FLOOR = 1e-15  # mol/mol


class Status(IntEnum):
    """Where a grid point's ozone comes from."""

    REGRESSION = 0
    OUTSIDE_TRAINED_LEVELS = 1  # climatology
    TOO_FEW_SAMPLES = 2  # climatology
    NEVER_OBSERVED = 3  # missing


@dataclass(frozen=True)
class ColumnSet:
    """Levels run from the bottom up, in m above sea level or in Pa. Targets are a run of the ozone levels."""

    vertical: Vertical
    first_target: int
    """Index, from 0, of the lowest trained ozone level."""
    lon: Floats  # (column,) degrees east
    lat: Floats  # (column,) degrees north
    temperature_levels: Floats  # (column, predictor)
    ozone_levels: Floats  # (column, level)
    coefficient: Floats  # (column, target, predictor) float32, between standardised fields
    predictor_used: Ints  # (column, predictor) 0 where temperature is ignored and may be missing
    temperature_mean: Floats  # (column, predictor) K
    temperature_scale: Floats  # (column, predictor) K, above 0
    ozone_mean: Floats  # (column, target) mol/mol
    ozone_scale: Floats  # (column, target) mol/mol
    climatology: Floats  # (column, month, level) float32 mol/mol, 0 where never observed
    status: Ints  # (column, level) a Status
    alpha: Floats  # (column, target) NaN where unknown
    cv_r2: Floats  # (column, target) NaN where unknown
    samples: Ints  # (column, target)
    temperature_harmonics: Floats | None = None  # (column, harmonic, predictor) float32 K
    ozone_harmonics: Floats | None = None  # (column, harmonic, target) float32 mol/mol

    def __len__(self) -> int:
        return len(self.lon)

    def __getitem__(self, columns: slice | Ints) -> Self:
        return replace(self, **{name: values[columns] for name, values in self.arrays().items()})

    @property
    def targets(self) -> slice:
        """The trained levels among the ozone levels."""
        return slice(self.first_target, self.first_target + self.ozone_mean.shape[1])

    @property
    def temperature_cycle(self) -> Floats:
        """(column, term, predictor): the mean, then any harmonics."""
        harmonics = [] if self.temperature_harmonics is None else [self.temperature_harmonics]
        return np.concatenate([self.temperature_mean[:, None], *harmonics], axis=1)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts]) for name in parts[0].arrays()
        }
        return replace(parts[0], **joined)

    def arrays(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: array for name, array in values.items() if isinstance(array, np.ndarray)}
