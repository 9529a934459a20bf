"""The test atmosphere, stepped a day at a time with any radiation and any source of ozone."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from mloz.arrays import Floats
from mloz.constants import TEMPERATURE_RANGE
from mloz.geometry.timeline import Timeline, month_starts
from mloz.stability.air import CONVECTION_RATE
from mloz.testbed.atmosphere.chemistry import Chemistry
from mloz.testbed.atmosphere.circulation import Circulation, Flow, Transport
from mloz.testbed.atmosphere.radiation import Radiation
from mloz.testbed.atmosphere.world import World, bump

FIRST_YEAR = 2000
SPIN_UP_YEARS = 2
YEAR_DAYS = 365.25
_WARMING_PER_DOUBLING = 3.0  # K at the surface
_OCEAN_DAYS = 4 * 365.0  # in which the surface follows CO2

History: TypeAlias = Callable[[float], float]
"""A gas, as a multiple of the control's, from the years since 2000. They are negative in the spin-up."""


def unchanged(years: float) -> float:
    """Return 1: the history of a gas that stays as in the control."""
    return 1.0


class RunawayError(Exception):
    """Temperature left the possible range. The argument is the number of days run, spin-up included."""


class Day(NamedTuple):
    """A day of the run, and its place in the year."""

    number: int
    """Since 2000-01-01."""
    of_year: int
    """From 0."""
    phase: float
    """The elapsed fraction of the year."""
    month_weights: Floats  # (12,) which interpolate monthly means to this day

    @property
    def years(self) -> float:
        """Since 2000-01-01."""
        return self.number / YEAR_DAYS


class OzoneScheme(Protocol):
    """What `simulate` needs of a source of ozone."""

    def advance(self, ozone: Floats, temperature: Floats, flow: Flow, day: Day) -> Floats:
        """Return this day's ozone, from yesterday's and from this day's temperature and flow."""


class FullChemistry:
    """Transport and then chemistry: the truth that the other schemes are scored against."""

    def __init__(self, world: World, chlorine: History = unchanged) -> None:
        self._transport = Transport(world)
        self._chemistry = Chemistry(world)
        self._chlorine = chlorine

    def advance(self, ozone: Floats, temperature: Floats, flow: Flow, day: Day) -> Floats:
        carried = self._transport.carry(ozone, flow)
        return self._chemistry.react(carried, temperature, day.phase, self._chlorine(day.years))


def days_of(calendar: str, first_year: int, years: int) -> Timeline:
    """Return every day of so many whole years."""
    start, stop = month_starts(12 * np.array([first_year, first_year + years]), calendar)
    return Timeline(calendar, "day", np.arange(start, stop))


def _each_day(times: Timeline) -> Iterator[Day]:
    season = times.season()
    of_year = times.index - month_starts(times.months // 12 * 12, times.calendar)
    return map(Day, times.index.tolist(), of_year.tolist(), season.phase.tolist(), season.month_weights())


def simulate(
    world: World,
    times: Timeline,
    radiation: Radiation,
    scheme: OzoneScheme,
    co2: History,
    seed: int | None,
    ocean_lags: bool = True,
) -> Iterator[tuple[Floats, Floats]]:
    """Yield each day's temperature and ozone, (level, column), after a spin-up.

    With no `seed` there is no weather. Without `ocean_lags`, the surface is in equilibrium with CO2 at once.
    """
    circulation = Circulation(world, seed)
    transport = Transport(world)
    first_year = int(times.months[0]) // 12
    spin_up = days_of(times.calendar, first_year - SPIN_UP_YEARS, SPIN_UP_YEARS)
    all_days = Timeline(times.calendar, "day", np.concatenate([spin_up.index, times.index]))
    warming_per_doubling = _tropospheric_warming(world)
    lag_days = _OCEAN_DAYS if ocean_lags else 1
    coldest, warmest = TEMPERATURE_RANGE

    temperature = world.climate_temperature(0)
    ozone = transport.background * (1 - world.troposphere) + 4e-8
    doublings = 0.0  # of CO2, as far as the surface has felt them
    for day in _each_day(all_days):
        co2_multiple = co2(day.years)
        doublings += (float(np.log2(co2_multiple)) - doublings) / lag_days
        flow = circulation.next_day(day.phase, doublings)

        # In the troposphere, convection takes the place of radiation.
        radiative = radiation.heating(temperature, ozone, co2_multiple, day.of_year, day.phase)
        convective_target = world.climate_temperature(day.phase) + doublings * warming_per_doubling
        convective = CONVECTION_RATE * (convective_target - temperature)
        temperature = temperature + transport.warming(flow) + radiative + world.troposphere * (convective - radiative)
        if not coldest < temperature.min() <= temperature.max() < warmest:
            raise RunawayError(day.number - int(spin_up.index[0]))

        ozone = scheme.advance(ozone, temperature, flow, day)
        if day.number >= times.index[0]:
            yield temperature, ozone


def _tropospheric_warming(world: World) -> Floats:
    """Return the warming in K for each doubling of CO2."""
    tropical_upper_troposphere = 0.7 * bump(world.km, 12, 5) * (1 - world.sin_lat**2)
    polar_surface = 0.6 * bump(world.km, 0, 3) * world.sin_lat**4
    return np.asarray(_WARMING_PER_DOUBLING * (1 + tropical_upper_troposphere + polar_surface))
