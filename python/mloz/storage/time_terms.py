"""Everything in a prediction that depends on the date alone."""

import calendar
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.errors import MlozError
from mloz.geometry.timeline import Season, Timeline, months_of
from mloz.storage.header import Forcings, Header, Scenario


@dataclass(frozen=True)
class TimeTerms:
    """For some steps of temperature. Every array leads with the time."""

    times: Timeline
    """When the ozone is valid."""
    season: Season
    """The ozone's, for the climatology."""
    temperature: Floats  # (time, harmonic), to multiply `temperature_harmonics`
    ozone: Floats  # (time, harmonic), to multiply `ozone_harmonics`
    forcing: Floats  # (time, forcing term), to multiply `forcing_effect`

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: slice | Ints) -> Self:
        return replace(self, **{name: values[rows] for name, values in vars(self).items()})


def ozone_times(header: Header, temperature_times: Timeline) -> Timeline:
    """When the ozone from each step of temperature is valid. A monthly set takes a day as a host does."""
    if temperature_times.step == header.time_step:
        return temperature_times.shifted(header.lag)
    if header.scheme != "stable" or (header.time_step, header.lag) == ("month", 1):
        raise MlozError(
            f"the set was trained on {header.time_step}s, but the temperature has {temperature_times.step}s; "
            "only a set of the stable scheme, with its default lag, takes both"
        )
    return temperature_times.shifted(1 if temperature_times.step == "day" else 0)


def time_terms(header: Header, harmonics: int, forcing_terms: int, temperature_times: Timeline) -> TimeTerms:
    """`harmonics` and `forcing_terms` are the lengths of the set's dimensions, or 0."""

    def cycle(times: Timeline, terms: int) -> Floats:
        return times.mean_harmonics(terms) if header.scheme == "stable" else times.season().harmonics(terms)

    times = ozone_times(header, temperature_times)
    # The last day of a month that the set knows may still give the next day's ozone.
    unseen = [np.isin(each.months % 12 + 1, header.unseen_months) for each in (temperature_times, times)]
    for month in (times.months[unseen[1] & (unseen[0] | (times.step == "month"))] % 12 + 1).tolist():
        raise MlozError(f"the set has never seen {calendar.month_name[month]}; train it on every month of the year")
    # Training pairs each temperature with the date of its ozone, `lag` steps on. One day is little within a month.
    paired_times = temperature_times.shifted(header.lag if temperature_times.step == header.time_step else 0)
    forcing = forcing_inputs(header.forcings, forcing_terms, times) if header.forcings else np.zeros((len(times), 0))
    return TimeTerms(times, times.season(), cycle(paired_times, harmonics), cycle(times, harmonics), forcing)


def forcing_inputs(forcings: Forcings, forcing_terms: int, times: Timeline) -> Floats:
    """Return (time, forcing term) each forcing less its reference, times 1 and times each harmonic."""
    if forcings.scenario is None:
        names = ", ".join(forcings.names)
        raise MlozError(f"the set needs a series of {names}; give it one with `mloz scenario` or --forcing")
    departures = scenario_values(forcings.scenario, times) - forcings.reference
    seasons = with_constant(times.mean_harmonics(forcing_terms // len(forcings.names) - 1))
    return (departures[:, :, None] * seasons[:, None]).reshape(len(times), forcing_terms)


def with_constant(harmonics: Floats) -> Floats:
    """Return (time, 1 + harmonic) what multiplies a mean and its harmonics."""
    return np.column_stack([np.ones(len(harmonics)), harmonics])


def scenario_values(scenario: Scenario, times: Timeline) -> Floats:
    """(time, forcing): linear between the middles of the months, and level in the two half months at the ends."""
    months, count = times.months - scenario.start, len(scenario.values)
    # A run that ends with the series still asks for the ozone of the day after.
    earlier = months_of(times.index - 1, times.calendar) - scenario.start if times.step == "day" else months
    if (outside := (months < 0) | (earlier >= count)).any():
        span = Timeline(times.calendar, "month", scenario.start + np.array([0, count - 1]))
        raise MlozError(
            f"the forcings cover {span.label(0)} to {span.label(1)}, but not {times.label(int(outside.argmax()))}"
        )
    season = times.season()
    position = months - (season.month != times.months % 12) + season.weight
    return np.column_stack([np.interp(position, np.arange(count), series) for series in scenario.values.T])
