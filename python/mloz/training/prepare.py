"""From the user's archives to a job, with the defaults that depend on the data."""

from collections.abc import Sequence

import numpy as np

from mloz.errors import MlozError
from mloz.geometry.timeline import Timeline
from mloz.io.reading import Archive, Field
from mloz.io.reading.pairing import pair_rows
from mloz.statistics.seasonal import spans_two_years
from mloz.training.job import Job
from mloz.training.prescribed import refuse_prescribed_ozone
from mloz.training.runs import Run
from mloz.training.settings import LEAST_SEASONAL_PAIRS, Choices, Settings, trained_levels
from mloz.training.steady_levels import require_steady_levels

_LONG_RECORD_MONTHS = 95  # eight years, with a lag
_WEATHER_DAYS = 10  # about how long an anomaly in stratospheric ozone lasts


def prepare(archives: Sequence[Archive], climatology_run: int, choices: Choices) -> Job:
    fields = _matching_fields(archives, climatology_run)
    temperature, ozone = fields[climatology_run]
    predictors = trained_levels(temperature.levels, choices.bottom, choices.top, str(temperature))
    targets = trained_levels(ozone.levels, choices.bottom, choices.top, str(ozone))
    for run_temperature, _ in fields:
        require_steady_levels(run_temperature.at_levels(predictors))
    lag = _default_lag(choices, temperature, ozone) if choices.lag is None else choices.lag
    runs = tuple(Run.pair(t.at_levels(predictors), o3, lag) for t, o3 in fields)
    settings = _settings(choices, lag, runs, runs[climatology_run].times)
    for run in runs:
        refuse_prescribed_ozone(run, targets)
    no_forcings = np.zeros((len(ozone.times), 0))
    return Job(runs, climatology_run, targets, settings, forcing_scale=np.ones(0), departures=no_forcings)


def _settings(choices: Choices, lag: int, runs: Sequence[Run], times: Timeline) -> Settings:
    """Settle what the choices leave to the data. `times` are those of the run that gives the climatology."""
    two_years = any(spans_two_years(run.times) and len(run.times) >= LEAST_SEASONAL_PAIRS for run in runs)
    if times.step == "month" and not two_years:
        raise MlozError(
            f"{times.describe()} are too few to tell ozone's weather from its annual cycle, so a set would be worse "
            "than their climatology; give at least 24 months, and better eight years or more, or give daily means"
        )
    days_apart = 30.0 if times.step == "month" else float(np.diff(times.index).mean())
    return Settings(
        choices.scheme,
        choices.alphas,
        choices.cv,
        lag,
        seasonal=_is_seasonal(choices, runs, two_years),
        has_two_years=two_years,
        is_pooled=len(runs) > 1,
        long_record=_LONG_RECORD_MONTHS * max(1.0, 30 / days_apart),
        correlated_steps=max(1.0, _WEATHER_DAYS / days_apart),
    )


def _matching_fields(archives: Sequence[Archive], main: int) -> list[tuple[Field, Field]]:
    """Each run's temperature and ozone, with their columns in one order."""
    temperatures = [archive.temperature() for archive in archives]
    fields = [(t, archive.ozone(t.levels.vertical)) for t, archive in zip(temperatures, archives, strict=True)]
    for _, ozone in fields:
        if ozone.predicted_in:
            raise MlozError(
                f"the ozone in {ozone.predicted_in[0]} was predicted by mloz, so it is no truth to train on; "
                "leave it out of the inputs"
            )
    temperature, ozone = fields[main]
    if temperature.levels.vertical != ozone.levels.vertical:
        raise MlozError(
            f"{temperature} is on {temperature.levels.vertical} levels but {ozone} is on "
            f"{ozone.levels.vertical} levels; mloz does not convert one to the other"
        )
    grid = temperature.grid.in_standard_order()
    fields = [(t.on(grid, str(temperature)), o3.on(grid, str(temperature))) for t, o3 in fields]
    for pair in fields:
        for field, model in zip(pair, fields[main], strict=True):
            if not field.levels.matches(model.levels):
                raise MlozError(
                    f"the runs' levels differ: {field} has {field.levels.describe()}, "
                    f"but {model} has {model.levels.describe()}"
                )
        if pair[1].times.step != ozone.times.step:
            raise MlozError(f"the runs' time steps differ: {pair[1]} has {pair[1].times.step}s, but {ozone} has not")
    return fields


def _default_lag(choices: Choices, temperature: Field, ozone: Field) -> int:
    """A day, as in a host. But a month is too long to wait, and a sonde has no flight on the day before."""
    if choices.scheme == "paper":
        return 1
    same_day, next_day = (len(pair_rows(temperature, ozone, lag)[0]) for lag in (0, 1))
    return 0 if ozone.times.step == "month" or 2 * next_day < same_day else 1


def _is_seasonal(choices: Choices, runs: Sequence[Run], long_enough: bool) -> bool:
    if choices.seasonal is None:
        seasons = {season for run in runs for season in np.unique((run.times.months + 1) % 12 // 3)}
        return choices.scheme == "stable" and long_enough and len(seasons) == 4
    if choices.seasonal and not long_enough:
        raise MlozError(
            f"--seasonal needs at least {LEAST_SEASONAL_PAIRS} pairs that span two years, "
            f"but the pairs are {runs[0].times.describe()}"
        )
    return choices.seasonal
