"""The self-check's answers: two days on a few columns of the user's set, run by the NumPy engine."""

import calendar

import cftime
import numpy as np

from mloz.arrays import Floats
from mloz.coefficients import Coefficients
from mloz.geometry.levels import upward
from mloz.geometry.timeline import Timeline
from mloz.geometry.vertical import interpolate
from mloz.inference.factory import stepper
from mloz.inference.interface import MAX_LEVELS, Host
from mloz.storage import ColumnSet, Header, Status

_COLUMNS = 19  # a prime, so that blocks end in empty slots
_STEPS = 8
_STEP_SECONDS = 21600.0
_EXTRA_LEVELS = 7  # that the host has over the set, so that both interpolations are used
_RELATIVE_TOLERANCE = 1e-5  # for single precision
_TEMPERATURE_RANGE = (120, 380)  # K, well within what the library accepts


def sample_of(coefficients: Coefficients) -> Coefficients:
    """Return a set of a few columns from all over this one, among those that have ozone."""
    observed = np.flatnonzero((coefficients.array("status") != Status.NEVER_OBSERVED).any(axis=1))
    places = np.linspace(0, len(observed) - 1, _COLUMNS).astype(int)
    columns = coefficients.columns(observed[np.unique(places)])
    return Coefficients.from_columns(coefficients.header, columns)


def answers_for(sample: Coefficients) -> str:
    """Return the text that fortran/drop/answers.f90 reads: a line of sizes, and then one number on each line."""
    data = sample.columns()
    year, month = _first_month(sample.header)
    start = f"seconds since {year:04d}-{month:02d}-01"
    positions = _host_levels(data)
    temperature = _weather(data, positions, Timeline("noleap", "month", np.array([12 * year + month - 1])))

    def ozone_in(mode: str) -> Floats:
        # The checks have no feedback, so even an unsafe set may be coupled.
        options = Host(positions, data.vertical, "365_day", "mol/mol", mode=mode, allow_unsafe=True)
        host = stepper(sample, options, engine="numpy")
        for step, field in enumerate(temperature, 1):
            host.step(cftime.num2date(step * _STEP_SECONDS, start, "noleap"), _STEP_SECONDS, field)
        return host.ozone()

    ozone = ozone_in("coupled")
    climatology = ozone_in("climatology")
    # Single precision's rounding grows with the size of the terms that cancel in the sum.
    terms_size = np.abs(data.coefficient).sum(axis=2).max(axis=1) * data.ozone_scale.max(axis=1)
    tolerance = _RELATIVE_TOLERANCE * (np.maximum(ozone, climatology) + terms_size)

    lines = [f"{data.vertical} {len(data)} {len(positions)} {_STEPS} {_STEP_SECONDS} {year} {month}"]
    for array in (data.lon, data.lat, positions, temperature, ozone, tolerance, climatology):
        lines.extend(map(repr, np.asarray(array, float).ravel().tolist()))
    return "\n".join(lines) + "\n"


def _first_month(header: Header) -> tuple[int, int]:
    """Return a year and month that the set's scenario covers.

    It avoids leap years if it can, since the UM's check runs on the Gregorian calendar.
    """
    if not (header.forcings and header.forcings.scenario):
        return 2001, 3
    scenario = header.forcings.scenario
    months = range(scenario.start, scenario.start + len(scenario.values))  # since year 0
    in_common_years = [month for month in months if not calendar.isleap(month // 12)]
    year, month = divmod((in_common_years or months)[0], 12)
    return year, month + 1


def _host_levels(data: ColumnSet) -> Floats:
    """Return (level, column), evenly spaced from the set's lowest observed ozone to its highest predictor or ozone."""
    predictors = upward(data.temperature_levels, data.vertical)
    ozone = upward(data.ozone_levels, data.vertical)
    observed = data.status != Status.NEVER_OBSERVED
    bottom = ozone.min(axis=1, where=observed, initial=np.inf)
    top = ozone.max(axis=1, where=observed, initial=-np.inf)
    top = np.maximum(top, predictors[:, -1])
    top = np.maximum(top, bottom + 1)  # for a set of one level
    rising = np.linspace(bottom, top, min(MAX_LEVELS, ozone.shape[1] + _EXTRA_LEVELS))
    return rising if data.vertical == "height" else np.exp(-rising)


def _weather(data: ColumnSet, positions: Floats, month: Timeline) -> Floats:
    """Return (step, level, column) in K: the month's baseline, with each column shifted by about one deviation."""
    terms = np.append(1, month.mean_harmonics(data.temperature_cycle.shape[1] - 1))
    set_levels = upward(data.temperature_levels, data.vertical)
    host_levels = upward(positions.T, data.vertical)
    baseline = interpolate(terms @ data.temperature_cycle, set_levels, host_levels, clamp=True).T
    scale = interpolate(data.temperature_scale, set_levels, host_levels, clamp=True).T
    shift = np.random.default_rng(0).normal(size=(_STEPS, 1, len(data)))
    return np.asarray(np.clip(baseline + scale * shift, *_TEMPERATURE_RANGE))
