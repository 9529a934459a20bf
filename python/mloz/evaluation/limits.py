"""The metrics that show where a set's regression ends, and the warnings that go with them."""

import numpy as np
import xarray as xr

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.evaluation.inputs import RANGE_LIMITS
from mloz.evaluation.offline import Trial
from mloz.evaluation.points import Place, parse_place
from mloz.evaluation.variables import Variables, variable
from mloz.evaluation.zones import Zones
from mloz.geometry.coverage import covers
from mloz.geometry.levels import LEVEL_UNITS, SAME_LEVEL, upward
from mloz.io.reading.period import Period
from mloz.stability.noise import NOISE_GAIN_LIMIT, noise_gain, noise_warning
from mloz.statistics.weighting import ratio
from mloz.storage import Status

_MOST_FAR_INPUTS = 0.01  # the share beyond the wider limit; real weather has about 0.001


def matrix_variables(trial: Trial, column: Place | None, zones: Zones) -> Variables:
    """The coefficients of the column nearest to `LAT,LON`, or else to the tropical Pacific."""
    coefficients = trial.coefficients
    lon, lat = parse_place("0,180" if column is None else column, f"--column {column}")
    if column is not None and not covers(coefficients.grid, lon, lat).all():
        raise MlozError(f"--column {column} lies outside {coefficients}, which has {coefficients.grid.describe()}")
    data = coefficients.columns(coefficients.grid.nearest(lon, lat))
    vertical, units = data.vertical, LEVEL_UNITS[data.vertical]
    place = zones.place_label(data.lat[0], data.lon[0])
    matrix = np.where(data.status[0, data.targets, None] == Status.REGRESSION, data.coefficient[0], np.nan)
    return {
        "matrix_target": variable("matrix_target", data.ozone_levels[0, data.targets], f"{vertical} of ozone", units),
        "matrix_predictor": variable(
            "matrix_predictor", data.temperature_levels[0], f"{vertical} of temperature", units
        ),
        "matrix": variable("matrix_target matrix_predictor", matrix, f"Standardised slopes, {place}"),
    }


def limit_variables(trial: Trial, outside: Floats, metrics: xr.Dataset) -> Variables:
    """The jump at the cap, the inputs outside the training range, and the noise gain. `metrics` has the mean ozone."""
    coefficients, vertical = trial.coefficients, trial.coefficients.vertical
    units = LEVEL_UNITS[vertical]
    cap = coefficients.ozone_levels.typical[coefficients.targets.stop - 1]
    heights = upward(np.append(metrics["level"], cap), vertical)
    above = int(np.searchsorted(heights[:-1], heights[-1] + SAME_LEVEL[vertical]))
    jump = np.full(metrics.sizes["lat"], np.nan)
    if 0 < above < metrics.sizes["level"]:
        means = metrics["zonal_ozone"].values, metrics["reference_zonal_ozone"].values
        jump = 100 * (ratio(*(ratio(mean[above], mean[above - 1]) for mean in means)) - 1)
    if (coefficients.header.time_step, trial.truth.times.step) == ("month", "day"):
        outside = np.full_like(outside, np.nan)  # the spread of monthly means says nothing of a day's
    return {
        "cap": variable("", cap, "highest predicted level", units),
        "cap_jump": variable("lat", jump, "step from the highest predicted level to the next, less the true one", "%"),
        "sigma": variable("sigma", RANGE_LIMITS, "standard deviations of the training temperature"),
        "predictor": variable("predictor", trial.runner.predictors.typical, vertical, units),
        "inputs_outside_range": variable("sigma predictor", outside, "share of inputs beyond so many deviations"),
        "noise_gain": variable("", noise_gain(coefficients), "ozone's scatter from 0.1 K of noise, in deviations"),
    }


def limit_warnings(metrics: xr.Dataset) -> list[str]:
    warnings = []
    if metrics["median_r2"].isnull().all():
        warnings.append("No point with a regression has varying ozone to compare with.")
    far = metrics["inputs_outside_range"][-1].dropna("predictor")
    if far.size and float(far.mean()) > _MOST_FAR_INPUTS:
        warnings.append(
            f"{float(far.mean()):.1%} of the inputs lie beyond {RANGE_LIMITS[-1]} standard deviations of the "
            "training data, so the set is extrapolating."
        )
    if (gain := float(metrics["noise_gain"])) > NOISE_GAIN_LIMIT:
        warnings.append(noise_warning(gain))
    return warnings


def overlap_warnings(control: Trial, forced: Trial | None = None) -> list[str]:
    """Say of each run whether its dates are among those that its set was trained on.

    Dates alone cannot tell the training data from another run of the same years, so this is no error.
    """
    warnings = []
    if overlap := _overlap(control, "scored"):
        warnings.append(f"{overlap} Unless this is another run, the skill is overstated.")
    if forced is None:
        return warnings
    # A set that saw one run, and serves the control, has not seen the forced run, whatever its dates.
    has_own_set = forced.source is not control.source
    if (has_own_set or forced.source.header.is_pooled) and (overlap := _overlap(forced, "of the forced run")):
        warnings.append(f"{overlap} Unless this is another run, the response looks better than it is.")
    return warnings


def _overlap(trial: Trial, which: str) -> str | None:
    coefficients, times = trial.coefficients, trial.truth.times
    periods = str(coefficients.header.provenance.get("training_periods", "")).split()
    shared: set[int] = set()
    for period in periods:
        shared.update(Period.parse(period).rows(times).tolist())
    if not shared:
        return None
    return (
        f"{len(shared):,} of the {len(times):,} {times.step}s {which} overlap the training period of "
        f"{coefficients.name} ({', '.join(periods)})."
    )
