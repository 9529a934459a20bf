"""Telling a model whose ozone was prescribed from one that computed it.

Computed ozone changes with the weather, and so with temperature. Prescribed ozone may have a trend, a solar cycle and
a variability of its own, but it knows nothing of the model's weather. So the test looks at changes from one step to
the next, in which slow signals vanish. It reads a few samples, mostly just one, before training starts.
"""

from collections.abc import Iterator

import numpy as np

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.geometry.levels import Levels, Vertical, upward
from mloz.geometry.timeline import Step, Timeline
from mloz.io.reading import Field, Reader
from mloz.io.reading.pairing import pair_rows
from mloz.statistics.monthly import calendar_means
from mloz.statistics.weighting import ratio
from mloz.training.runs import BLOCK_STEPS, Run
from mloz.training.settings import LEAST_PAIRS

_SAMPLE_COLUMNS = 32  # neighbours, which are quick to read
_SAMPLE_PLACES = (0.25, 0.75, 0.5, 0.12, 0.88, 0.38, 0.62, 0.0)  # shares of the way through the grid
_LOWEST_LEVEL: dict[Vertical, float] = {"height": 16e3, "pressure": 100e2}  # m or Pa: the tropical tropopause
_ROUNDING = 1e-5  # of ozone's largest value; weather changes it by a hundred times as much
_LEAST_VARIANCE = 1e-5  # K², well above temperature's rounding

# With less data than this, chance could hide the weather.
_LEAST_STEPS: dict[Step, int] = {"month": 48, "day": BLOCK_STEPS}
_LEAST_PROFILES: dict[Step, int] = {"month": 120, "day": 720}  # steps times columns
_LEAST_POINTS = 12

# Shares of ozone's changes that temperature explains. docs/method.md has the measurements.
_CLEARLY_COMPUTED = 0.15  # in any one sample
_PRESCRIBED = 0.04  # in the mean of all


def refuse_prescribed_ozone(run: Run, targets: slice) -> None:
    """Raise if the run's stratospheric ozone is plainly not the model's own. A record too thin to tell passes."""
    shares = []
    for share in weather_shares(run, targets):
        if share > _CLEARLY_COMPUTED:
            return
        shares.append(share)
    if shares and np.mean(shares) < _PRESCRIBED:
        raise MlozError(
            f"{run.ozone} does not change with the weather of {run.temperature}, so it was prescribed, as in most "
            "CMIP6 models, or comes from another run; train on a model with interactive stratospheric chemistry, "
            "or on observations"
        )


def weather_shares(run: Run, targets: slice) -> Iterator[float]:
    """Yield, for each sample that can tell, the share of ozone's changes that temperature's explain beyond chance."""
    temperature_rows, ozone_rows = pair_rows(run.temperature, run.ozone, lag=0)
    ozone = run.ozone.at_levels(_stratosphere(run.ozone.levels, targets))
    if len(ozone_rows) < LEAST_PAIRS or len(ozone.levels) == 0:
        return
    steps, step = len(ozone_rows), ozone.times.step
    is_enough = steps >= _LEAST_STEPS[step] and steps * len(ozone.grid) >= _LEAST_PROFILES[step]
    for rows, columns in _samples(steps, len(ozone.grid)):
        sample = ozone.at_rows(ozone_rows[rows]).at_columns(columns)
        # A model's output has no gaps. Sondes and satellites have, and their noise could hide the weather.
        if sample.times.gaps():
            continue
        ozone_changes = _changes(_relative_ozone(sample), sample.times)
        complete = np.isfinite(ozone_changes).all(axis=0)
        if complete.any() and np.abs(ozone_changes[:, complete]).max() < _ROUNDING:
            yield 0.0  # a repeated climatology, which even a short record shows
        elif is_enough and complete.sum() >= _LEAST_POINTS:
            with Reader(run.temperature.at_rows(temperature_rows[rows]).at_columns(columns)) as reader:
                temperature_changes = _changes(reader.read().astype(float), sample.times)
            causes = [temperature_changes]
            # With fewer steps, the levels would explain one another by chance.
            if len(temperature_changes) > 1.5 * len(run.temperature.levels):
                causes.append(_fine_structure(temperature_changes))
            yield max(float(_r2_beyond_chance(each, ozone_changes)[complete].mean()) for each in causes)


def _stratosphere(levels: Levels, targets: slice) -> slice:
    """Return the trained levels that lie above the tropopause at every latitude."""
    lowest = upward(np.array(_LOWEST_LEVEL[levels.vertical]), levels.vertical)
    first = int(np.searchsorted(upward(levels.typical, levels.vertical), lowest))
    return slice(max(first, targets.start), targets.stop)


def _samples(steps: int, columns: int) -> list[tuple[slice, slice]]:
    """Return the steps and the columns of each sample. They spread over the record and the grid, and none repeats."""
    blocks, spare_columns = max(1, steps // BLOCK_STEPS), max(0, columns - _SAMPLE_COLUMNS)
    corners = dict.fromkeys(
        (number % blocks * BLOCK_STEPS, int(place * spare_columns)) for number, place in enumerate(_SAMPLE_PLACES)
    )
    return [(slice(step, step + BLOCK_STEPS), slice(column, column + _SAMPLE_COLUMNS)) for step, column in corners]


def _relative_ozone(field: Field) -> Floats:
    """Read (step, level, column) ozone over each point's largest value."""
    with Reader(field) as reader:
        ozone = reader.read().astype(float)
    return ratio(ozone, np.fmax.reduce(ozone))


def _changes(values: Floats, times: Timeline) -> Floats:
    """Return (step, level, column) the changes from step to step, without those that the seasons bring."""
    if times.step == "day":
        return np.diff(values, n=2, axis=0)  # the seasons bring much the same change on two days running
    if len(times) < 24:  # too few to part the weather from the seasons
        return np.full_like(values, np.nan)
    return np.diff(values - calendar_means(values, times.months)[times.months % 12], axis=0)


def _fine_structure(temperature: Floats) -> Floats:
    """Return (step, level, column) the part of each level that the others do not explain, in some multiple.

    Ozone may follow a difference between levels that is too small to show in any one of them.
    """
    x = np.nan_to_num(temperature).transpose(2, 0, 1)  # (column, step, level)
    gram = x.mT @ x + len(temperature) * _LEAST_VARIANCE * np.eye(x.shape[2])
    return np.asarray(np.linalg.solve(gram, x.mT).transpose(2, 1, 0))


def _r2_beyond_chance(temperature: Floats, ozone: Floats) -> Floats:
    """Return (level, column) how much better temperature's changes explain ozone's than those of other dates do."""
    # Ozone may follow the temperature of the same step, or of the step before.
    temperature = np.concatenate([temperature, np.roll(temperature, 1, axis=0)], axis=1)
    # A shift in time keeps ozone's statistics and breaks any link. For months these are whole years, since both
    # fields vary most in winter.
    chance = [_best_r2(temperature, np.roll(ozone, shift, axis=0)) for shift in (12, 24, 36)]
    return np.asarray(_best_r2(temperature, ozone) - np.mean(chance, axis=0))


def _best_r2(temperature: Floats, ozone: Floats) -> Floats:
    """Return (level, column) ozone's largest squared correlation with any one temperature of its column."""
    x, y = (np.nan_to_num(values).transpose(2, 0, 1) for values in (temperature, ozone))  # (column, step, level)
    # Changes have a mean of about 0.
    r2 = ratio((x.mT @ y) ** 2, (x**2).sum(axis=1)[:, :, None] * (y**2).sum(axis=1)[:, None])
    return np.asarray(np.nan_to_num(r2).max(axis=1).T)
