"""What never changes in the test atmosphere: its columns, levels and mountains, and the climate that it stays near."""

from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files

import numpy as np

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.geometry.grid import Grid
from mloz.geometry.levels import Levels
from mloz.geometry.vertical import hydrostatic_pressure

_CALENDARS = ("360_day", "noleap", "365_day", "standard", "proleptic_gregorian")
_MAX_COLUMNS = 1_000_000
_STRATOPAUSE = 48  # km
_FLAT_ABOVE = {"um": 17699.1, "icon": 16000.0}  # m; terrain no longer bends the levels
# Each has its longitude and latitude, its height in m, and its width in degrees.
_MOUNTAINS = (
    (90, 32, 3500, 18),  # Tibet
    (250, 42, 1800, 16),  # the Rockies
    (292, -20, 2500, 10),  # the Andes
    (60, -88, 2600, 22),  # Antarctica
)


def bump(x: Floats, centre: float | Floats, width: float) -> Floats:
    """Return a bell that is 1 at the centre, and 1/e at a distance of `width`."""
    return np.asarray(np.exp(-(((x - centre) / width) ** 2)))


def ramp(x: Floats, centre: float | Floats, width: float) -> Floats:
    """Return a smooth step from 0 to 1, most of which lies within `width` of the centre."""
    return np.asarray(0.5 + 0.5 * np.tanh((x - centre) / width))


@dataclass(frozen=True, eq=False)
class World:
    """A global grid with the levels of the UM or of ICON. Fields are (level, column), from the bottom up."""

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
        if self.calendar not in _CALENDARS:
            raise MlozError(f"--calendar is one of {', '.join(_CALENDARS)}, not {self.calendar!r}")
        if not (self.latitudes >= 1 and self.longitudes >= 1 and self.latitudes * self.longitudes <= _MAX_COLUMNS):
            raise MlozError(
                f"the grid must have 1 to {_MAX_COLUMNS:,} columns, not {self.latitudes} x {self.longitudes}"
            )

    @cached_property
    def grid(self) -> Grid:
        lat = (np.arange(self.latitudes) + 0.5) * 180 / self.latitudes - 90
        lon = (np.arange(self.longitudes) + 0.5) * 360 / self.longitudes
        return Grid.regular(lat, lon)

    @cached_property
    def sea_heights(self) -> Floats:
        """The height (level,) in m of each level over the sea."""
        lines = files(__package__).joinpath(f"{self.level_set}_levels.txt").read_text("utf-8").splitlines()
        return np.array(" ".join(lines[1:]).split(), float)

    @cached_property
    def orography(self) -> Floats:
        """The height (column,) of the ground in m."""
        heights = np.zeros(len(self.grid))
        for east, north, peak, width in _MOUNTAINS:
            shrinking = np.cos(np.radians(north))  # of a degree of longitude
            from_opposite_meridian = (self.grid.lon - east + 180) % 360
            along_latitude = bump(from_opposite_meridian * shrinking, 180 * shrinking, width)
            heights += peak * bump(self.grid.lat, north, width / 1.5) * along_latitude
        return heights

    @cached_property
    def height(self) -> Floats:
        """The height in m above sea level. The lower levels follow the ground."""
        sea = self.sea_heights[:, None]
        share_of_terrain = np.maximum(1 - sea / _FLAT_ABOVE[self.level_set], 0) ** 2
        return np.asarray(sea + self.orography * share_of_terrain)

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
        """Its height (column,) in km."""
        return 9 + 7.5 * (1 - ramp(np.abs(self.grid.lat), 38, 14))

    @cached_property
    def troposphere(self) -> Floats:
        """1 below the tropopause and 0 above."""
        return 1 - ramp(self.km, self.tropopause - 1.5, 1.0)

    @cached_property
    def mean_temperature(self) -> Floats:
        """The annual mean in K."""
        z = self.km
        polar = self.sin_lat**2
        at_surface = 300 - 42 * polar
        at_tropopause = 194 + 22 * ramp(np.abs(self.grid.lat), 36, 16)
        at_stratopause = 268 - 4 * polar
        lower = at_surface + (at_tropopause - at_surface) * z / self.tropopause
        # Near the poles the lower stratosphere is nearly isothermal.
        rise = np.clip((z - self.tropopause) / (_STRATOPAUSE - self.tropopause), 0, 1) ** (0.85 + 1.1 * polar)
        mesospheric_fall = 2.3 * np.logaddexp(0, z - 51)
        upper = at_tropopause + (at_stratopause - at_tropopause) * rise - mesospheric_fall
        temperature = lower + (upper - lower) * ramp(z, self.tropopause, 1.0)
        if self.biased:
            temperature += 4 * bump(z, 42, 10) - 2.5 * bump(z, 19, 6) * (1 + polar) + 1
        return np.asarray(temperature)

    @cached_property
    def _annual_amplitude(self) -> Floats:
        """By how many K January is colder than the mean. The mesosphere is coldest in summer."""
        surface = 13 * bump(self.km, 0, 9)
        stratosphere = np.where(self.sin_lat < 0, 20, 16) * bump(self.km, 32, 22)
        mesosphere = 25 * bump(self.km, 82, 12)
        return np.asarray(self.sin_lat * np.abs(self.sin_lat) * (surface + stratosphere - mesosphere))

    def climate_temperature(self, phase: float) -> Floats:
        """Return the usual temperature in K. `phase` is the elapsed fraction of the year."""
        return self.mean_temperature - self._annual_amplitude * float(np.cos(2 * np.pi * (phase - 0.02)))

    @cached_property
    def pressure(self) -> Floats:
        """The pressure in Pa, which is fixed, and hydrostatic for the annual mean."""
        return hydrostatic_pressure(self.height, self.mean_temperature)
