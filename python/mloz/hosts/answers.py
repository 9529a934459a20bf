"""The self-check's answers: two days on a few columns of the user's set, run by the NumPy engine."""

import calendar
from dataclasses import replace

import cftime
import numpy as np

from mloz.arrays import Floats
from mloz.coefficients import Coefficients
from mloz.geometry.levels import upward
from mloz.geometry.timeline import Timeline
from mloz.geometry.vertical import interpolate
from mloz.inference.factory import stepper
from mloz.inference.interface import MOST_LEVELS, Host
from mloz.storage import ColumnSet, Header, Status

_COLUMNS, _STEPS, _STEP_SECONDS = 19, 8, 21600.0


def sample_of(coefficients: Coefficients) -> Coefficients:
    """Columns from all over the set, among those that have ozone.

    The check couples them for two days with no feedback, so they lose the mark that stops an unsafe set.
    """
    observed = np.flatnonzero((coefficients.array("status") != Status.NEVER_OBSERVED).any(axis=1))
    chosen = observed[np.unique(np.linspace(0, len(observed) - 1, _COLUMNS).astype(int))]
    return Coefficients.from_columns(coefficients.header, replace(coefficients.columns(chosen), gain_over_limit=None))


def answers_for(sample: Coefficients) -> str:
    """The text that fortran/drop/answers.f90 reads."""
    data = sample.columns()
    year, month = _first_month(sample.header)
    start = f"seconds since {year:04d}-{month:02d}-01"
    positions = _host_levels(data)
    temperature = _weather(sample, positions, Timeline("noleap", "month", np.array([12 * year + month - 1])))

    def ozone_in(mode: str) -> Floats:
        host = stepper(sample, Host(positions, data.vertical, "365_day", "mol/mol", mode=mode), engine="numpy")
        for step, field in enumerate(temperature, 1):
            host.step(cftime.num2date(step * _STEP_SECONDS, start, "noleap"), _STEP_SECONDS, field)
        return host.ozone()

    ozone, climatology = ozone_in("coupled"), ozone_in("climatology")
    # Single precision's rounding grows with the size of the terms that cancel in the sum.
    terms_size = np.abs(data.coefficient).sum(axis=2).max(axis=1) * data.ozone_scale.max(axis=1)
    tolerance = 1e-5 * (np.maximum(ozone, climatology) + terms_size)
    arrays = (data.lon, data.lat, positions, temperature, ozone, tolerance, climatology)
    header = f"{data.vertical} {len(data)} {len(positions)} {_STEPS} {_STEP_SECONDS} {year} {month}"
    return "\n".join([header, *map(repr, np.concatenate([np.ravel(array) for array in arrays]).tolist()), ""])


def _first_month(header: Header) -> tuple[int, int]:
    """A month that the set's scenario covers; if it can, one in which the Gregorian calendar has 365 days too."""
    scenario = header.forcings and header.forcings.scenario
    if not scenario:
        return 2001, 3
    months = scenario.start + np.arange(len(scenario.values))
    year, month = divmod(int(min(months, key=lambda month: calendar.isleap(int(month) // 12))), 12)
    return year, month + 1


def _host_levels(data: ColumnSet) -> Floats:
    """(level, column), evenly spaced from the set's lowest observed ozone to its highest predictor or ozone."""
    predictors, ozone = (upward(levels, data.vertical) for levels in (data.temperature_levels, data.ozone_levels))
    low = np.where(data.status == Status.NEVER_OBSERVED, np.inf, ozone).min(axis=1)
    high = np.where(data.status == Status.NEVER_OBSERVED, -np.inf, ozone).max(axis=1)
    high = np.maximum(high, predictors[:, -1])
    heights = np.linspace(low, np.maximum(high, low + 1), min(MOST_LEVELS, ozone.shape[1] + 7))
    return heights if data.vertical == "height" else np.exp(-heights)


def _weather(sample: Coefficients, positions: Floats, month: Timeline) -> Floats:
    """(step, level, column) in K: the month's usual temperature, with each column shifted by about one deviation."""
    data, random = sample.columns(), np.random.default_rng(0)
    terms = np.append(1, month.mean_harmonics(data.temperature_cycle.shape[1] - 1))
    own, wanted = (upward(levels, data.vertical) for levels in (data.temperature_levels, positions.T))
    mean, scale = (
        interpolate(values, own, wanted, clamp=True).T
        for values in (terms @ data.temperature_cycle, data.temperature_scale)
    )
    return np.asarray(np.clip(mean + scale * random.normal(size=(_STEPS, 1, len(data))), 120, 380))
