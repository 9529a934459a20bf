"""What both engines offer. A map's or a spline's result may be overwritten by its next call."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from mloz.arrays import Floats, Ints
from mloz.storage import TimeTerms

MOST_LEVELS = 256


class ColumnMap(Protocol):
    def predict(self, temperature: Floats, terms: TimeTerms) -> Floats:
        """Finite float32 (time, level, column) in K, bottom first, to ozone likewise in mol/mol."""


class Spline(Protocol):
    def interpolate(self, temperature: Floats) -> Floats:
        """(time, host level, column) to (time, training level, column), with 0 where the host does not reach."""


class Date(Protocol):
    """A `datetime` or a cftime date."""

    @property
    def year(self) -> int: ...
    @property
    def month(self) -> int: ...
    @property
    def day(self) -> int: ...
    @property
    def hour(self) -> int: ...
    @property
    def minute(self) -> int: ...
    @property
    def second(self) -> int: ...
    @property
    def microsecond(self) -> int: ...


def seconds_of_day(time: Date) -> float:
    return 3600 * time.hour + 60 * time.minute + time.second + time.microsecond / 1e6


@dataclass(frozen=True, eq=False)
class Host:
    """A host model's columns and conventions. docs/fortran.md explains the options."""

    levels: Floats
    """(level, column) in m above sea level or in Pa, in either order."""
    vertical: str
    calendar: str
    ozone_units: str
    columns: Ints | None = None
    """Places in the coefficient file, from 0. The default is all of them."""
    lon: Floats | None = None
    lat: Floats | None = None
    """Degrees. Where they are given, they are checked against the file's."""
    bottom: float | None = None
    top: float | None = None
    moving_levels: bool = False
    native_levels: bool = False


class Restart(NamedTuple):
    ozone: Floats  # (level, column) in the host's units
    temperature_sum: Floats  # (level, column) K s
    columns: Floats  # (6, column)


class Counters(NamedTuple):
    floored: int
    outliers: int


class Stepper(Protocol):
    """Fields are (level, column), with the levels in the host's order."""

    def step(self, time: Date, dt: float, temperature: Floats) -> bool:
        """Add the step of `dt` seconds that ends at `time`, and say whether the ozone changed."""

    def ozone(self, out: Floats | None = None) -> Floats:
        """Levels beyond the host's top and bottom keep their value in `out` (float64), or else are NaN."""

    def set_levels(self, levels: Floats) -> None: ...

    def get_restart(self) -> Restart: ...

    def set_restart(
        self, ozone: Floats, temperature_sum: Floats | None = None, columns: Floats | None = None, branch: bool = False
    ) -> None:
        """With ozone alone, start from the host's own. `branch` accepts another set's state and another date."""

    def counters(self) -> Counters: ...
