"""The test atmosphere's fixed stage: columns, levels, the sun, and the climate that it keeps close to."""

from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files

import numpy as np

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.geometry.grid import Grid
from mloz.geometry.levels import Levels
from mloz.geometry.vertical import hydrostatic_pressure

YEAR_LENGTHS = {"360_day": 360, "noleap": 365, "365_day": 365, "standard": 365, "proleptic_gregorian": 365}
_FLAT_ABOVE = {"um": 17699.1, "icon": 16000.0}  # m; terrain no longer bends the levels
_MOUNTAINS = ((90, 32, 3500, 18), (250, 42, 1800, 16), (292, -20, 2500, 10), (60, -88, 2600, 22))  # °E, °N, m, °


def bump(x: Floats, centre: float | Floats, width: float) -> Floats:
    return np.asarray(np.exp(-(((x - centre) / width) ** 2)))


def ramp(x: Floats, centre: float | Floats, width: float) -> Floats:
    """Rises smoothly from 0 to 1."""
    return np.asarray(0.5 + 0.5 * np.tanh((x - centre) / width))


@dataclass(frozen=True, eq=False)
class World:
    """Fields are (level, column), from the bottom up."""

    latitudes: int
    longitudes: int
    level_set: str = "um"
    calendar: str = "360_day"
    biased: bool = False
    """Whether it has another model's climate: a few K off, with more variability."""
    fine_structure: float = 1.0
    """The strength of gravity waves and turbulence. At 0, temperature has no structure finer than about 5 km."""

    def __post_init__(self) -> None:
        if self.level_set not in _FLAT_ABOVE:
            raise MlozError(f"--levels is um or icon, not {self.level_set!r}")
        if self.calendar not in YEAR_LENGTHS:
            raise MlozError(f"--calendar is one of {', '.join(YEAR_LENGTHS)}, not {self.calendar!r}")
        if not (self.latitudes >= 1 and self.longitudes >= 1 and self.latitudes * self.longitudes <= 1_000_000):
            raise MlozError(f"the grid must have 1 to 1,000,000 columns, not {self.latitudes} x {self.longitudes}")

    @cached_property
    def grid(self) -> Grid:
        lat = (np.arange(self.latitudes) + 0.5) * 180 / self.latitudes - 90
        return Grid.regular(lat, (np.arange(self.longitudes) + 0.5) * 360 / self.longitudes)

    @cached_property
    def sea_heights(self) -> Floats:
        """(level,) m"""
        lines = files(__package__).joinpath(f"{self.level_set}_levels.txt").read_text("utf-8").splitlines()
        return np.array(" ".join(lines[1:]).split(), float)

    @cached_property
    def orography(self) -> Floats:
        lon, lat = self.grid.lon, self.grid.lat
        heights: Floats = np.sum(
            [
                height
                * bump(lat, north, size / 1.5)
                * bump((lon - east + 180) % 360 * np.cos(np.radians(north)), 180 * np.cos(np.radians(north)), size)
                for east, north, height, size in _MOUNTAINS
            ],
            axis=0,
        )
        return heights

    @cached_property
    def height(self) -> Floats:
        """m above sea level"""
        sea = self.sea_heights[:, None]
        return np.asarray(sea + self.orography * np.maximum(1 - sea / _FLAT_ABOVE[self.level_set], 0) ** 2)

    @cached_property
    def km(self) -> Floats:
        return self.height / 1000

    @property
    def levels(self) -> Levels:
        return Levels("height", self.height.T)

    @cached_property
    def sin_lat(self) -> Floats:
        return np.asarray(np.sin(np.radians(self.grid.lat)))

    @cached_property
    def tropopause(self) -> Floats:
        """(column,) km"""
        return 9 + 7.5 * (1 - ramp(np.abs(self.grid.lat), 38, 14))

    @cached_property
    def troposphere(self) -> Floats:
        """1 below the tropopause and 0 above."""
        return 1 - ramp(self.km, self.tropopause - 1.5, 1.0)

    @cached_property
    def mean_temperature(self) -> Floats:
        z, s2 = self.km, self.sin_lat**2
        surface, coldest = 300 - 42 * s2, 194 + 22 * ramp(np.abs(self.grid.lat), 36, 16)
        lower = surface + (coldest - surface) * z / self.tropopause
        rise = np.clip((z - self.tropopause) / (48 - self.tropopause), 0, 1) ** (0.85 + 1.1 * s2)
        upper = coldest + (268 - 4 * s2 - coldest) * rise - 2.3 * np.logaddexp(0, z - 51)
        temperature = lower + (upper - lower) * ramp(z, self.tropopause, 1.0)
        if self.biased:
            temperature += 4 * bump(z, 42, 10) - 2.5 * bump(z, 19, 6) * (1 + s2) + 1
        return np.asarray(temperature)

    @cached_property
    def _annual_amplitude(self) -> Floats:
        z, s = self.km, self.sin_lat
        return np.asarray(
            s * np.abs(s) * (13 * bump(z, 0, 9) + (16 + 4 * (s < 0)) * bump(z, 32, 22) - 25 * bump(z, 82, 12))
        )

    def climate_temperature(self, phase: float) -> Floats:
        """K. `phase` is the elapsed fraction of the year."""
        return self.mean_temperature - self._annual_amplitude * float(np.cos(2 * np.pi * (phase - 0.02)))

    @cached_property
    def pressure(self) -> Floats:
        """Pa: hydrostatic for the annual mean, and fixed."""
        return hydrostatic_pressure(self.height, self.mean_temperature)
