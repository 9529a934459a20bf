"""The test atmosphere, stepped a day at a time with any radiation and any source of ozone."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from mloz.arrays import Floats
from mloz.constants import TEMPERATURE_RANGE
from mloz.geometry.timeline import Timeline, month_starts
from mloz.stability.air import CONVECTION_RATE
from mloz.testbed.atmosphere.chemistry import Chemistry
from mloz.testbed.atmosphere.circulation import Circulation, Flow
from mloz.testbed.atmosphere.radiation import Radiation
from mloz.testbed.atmosphere.transport import Transport
from mloz.testbed.atmosphere.world import World, bump

FIRST_YEAR = 2000
SPIN_UP_YEARS = 2
YEAR_DAYS = 365.25
_WARMING_PER_DOUBLING = 3.0  # K at the surface
_OCEAN_DAYS = 4 * 365.0

History: TypeAlias = Callable[[float], float]
"""A gas, as a multiple of the control's, from the years since 2000. They are negative in the spin-up."""


def unchanged(years: float) -> float:
    return 1.0


class RunawayError(Exception):
    """Temperature left the possible range. The argument is the number of days run, spin-up included."""


class Day(NamedTuple):
    number: int
    """Since 2000-01-01."""
    of_year: int
    phase: float
    month_weights: Floats  # (12,)

    @property
    def years(self) -> float:
        """Since 2000-01-01."""
        return self.number / YEAR_DAYS


class OzoneScheme(Protocol):
    def advance(self, ozone: Floats, temperature: Floats, flow: Flow, day: Day) -> Floats:
        """This day's ozone, from yesterday's and from this day's temperature and flow."""


class FullChemistry:
    def __init__(self, world: World, chlorine: History = unchanged) -> None:
        self._transport, self._chemistry, self._chlorine = Transport(world), Chemistry(world), chlorine

    def advance(self, ozone: Floats, temperature: Floats, flow: Flow, day: Day) -> Floats:
        carried = self._transport.carry(ozone, flow)
        return self._chemistry.react(carried, temperature, day.phase, self._chlorine(day.years))


def days_of(calendar: str, first_year: int, years: int) -> Timeline:
    start, stop = month_starts(12 * np.array([first_year, first_year + years]), calendar)
    return Timeline(calendar, "day", np.arange(start, stop))


def each_day(times: Timeline) -> Iterator[Day]:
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
    """Each day's temperature and ozone, (level, column), after a spin-up."""
    circulation, transport = Circulation(world, seed), Transport(world)
    spin_up = days_of(times.calendar, int(times.months[0]) // 12 - SPIN_UP_YEARS, SPIN_UP_YEARS)
    temperature, ozone = world.climate_temperature(0), transport.background * (1 - world.troposphere) + 4e-8
    # Warming is greatest in the tropical upper troposphere and at the polar surface.
    warming = _WARMING_PER_DOUBLING * (
        1 + 0.7 * bump(world.km, 12, 5) * (1 - world.sin_lat**2) + 0.6 * bump(world.km, 0, 3) * world.sin_lat**4
    )
    convection = world.troposphere
    felt = 0.0
    for day in each_day(Timeline(times.calendar, "day", np.r_[spin_up.index, times.index])):
        factor = co2(day.years)
        felt += (float(np.log2(factor)) - felt) / (_OCEAN_DAYS if ocean_lags else 1)
        flow = circulation.next_day(day.phase, felt)
        radiative = radiation.heating(temperature, ozone, factor, day.of_year, day.phase)
        convective = CONVECTION_RATE * (world.climate_temperature(day.phase) + felt * warming - temperature)
        temperature = temperature + transport.warming(flow) + radiative + convection * (convective - radiative)
        if not TEMPERATURE_RANGE[0] < temperature.min() <= temperature.max() < TEMPERATURE_RANGE[1]:
            raise RunawayError(day.number - int(spin_up.index[0]))
        ozone = scheme.advance(ozone, temperature, flow, day)
        if day.number >= times.index[0]:
            yield temperature, ozone
