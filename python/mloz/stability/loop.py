"""The loop from temperature through predicted ozone and its heating back to temperature, linearised.

With A = d(heating)/d(temperature) and B = d(heating)/d(ozone), a lasting ozone anomaly δχ warms the column by
W δχ, where W = -A⁻¹ B. The set answers a temperature anomaly δT with the ozone S δT. So the loop is L = W S, and
its gain is the largest real part among the eigenvalues of L.

The lower stratosphere takes months to warm, so a lasting anomaly feels the whole year's A and B. Each season's own
say whether an anomaly grows while that season lasts. Arrays over periods hold the year, and then `MONTHS`.
"""

from functools import partial

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.geometry.vertical import interpolate
from mloz.stability.mean_state import MONTHS, MeanState, kilometres, mean_state
from mloz.stability.radiation import CONVECTION_RATE, ClearSky, jacobian
from mloz.storage import ColumnSet, Status, StoredSet

_KELVIN_STEP, _OZONE_STEP = 1.0, 0.05  # K, and a share: large enough to clear the steps in RRTMG's tables
_BAND_DEGREES, _GROUND_KM = 1.0, 2.0


def radiation_groups(coefficients: StoredSet) -> list[Ints]:
    """The columns that predict any ozone, in groups that are alike in latitude and in the height of the ground.

    RRTMG takes a hundred times as long as a column's eigenvalues, so a group shares one W.
    """
    predicts = (coefficients.array("status") == Status.REGRESSION).any(axis=1)
    used = coefficients.array("predictor_used") != 0
    columns = np.flatnonzero(predicts & used.any(axis=1))
    lowest = coefficients.temperature_levels.positions[columns, used[columns].argmax(axis=1)]
    ground = np.round(kilometres(lowest, coefficients.vertical) / _GROUND_KM)
    band = np.floor(coefficients.grid.lat[columns] / _BAND_DEGREES)
    kinds, kind = np.unique(np.column_stack([band, ground]), axis=0, return_inverse=True)
    groups = [columns[kind.ravel() == each] for each in range(len(kinds))]
    return [group[np.argsort(coefficients.grid.lat[group], kind="stable")] for group in groups]


def warming_per_ozone(column: ColumnSet) -> Floats:
    """W about the mean state of a set of one column: (period, predictor, target), in K per mol/mol."""
    state = mean_state(column)
    sky = ClearSky(state.pressure, np.repeat(column.lat, len(MONTHS)), state.troposphere)
    per_kelvin, per_ozone = (
        np.concatenate([months.mean(axis=0, keepdims=True), months])
        for months in (_heating_per_kelvin(sky, state).T, _heating_per_ozone(sky, state).T)
    )
    warming = -np.linalg.solve(per_kelvin, per_ozone)  # (period, warmed level, changed level)

    # From the set's ozone levels to those that radiate, and from these to its temperature levels.
    ozone_km = kilometres(column.ozone_levels[0], column.vertical)
    temperature_km = kilometres(column.temperature_levels[0], column.vertical)
    spread = np.nan_to_num(interpolate(np.eye(len(ozone_km)), ozone_km, state.km))[column.targets].T
    sample = interpolate(np.eye(len(state.km)), state.km, temperature_km, hold_ends=True).T
    return np.asarray(sample @ warming @ spread)


def _heating_per_kelvin(sky: ClearSky, state: MeanState) -> Floats:
    """A. Sunlight's heating hardly depends on temperature. In the troposphere, convection takes radiation's place."""
    radiative = jacobian(partial(sky.longwave, ozone=state.ozone), state.temperature, _KELVIN_STEP)
    convective = -CONVECTION_RATE * np.eye(len(state.km))[:, :, None]
    return np.asarray((1 - state.troposphere) * radiative + state.troposphere * convective)


def _heating_per_ozone(sky: ClearSky, state: MeanState) -> Floats:
    """B. Like A, it is (changed level, heated level, month)."""
    step = _OZONE_STEP * state.ozone
    longwave = jacobian(partial(sky.longwave, state.temperature), state.ozone, step)
    # RRTMG's two-stream solution is singular at some angles of the sun, where one level's heating can even turn
    # negative. Differences magnify that, so take the median over three suns that are too close to differ otherwise.
    phase = MONTHS.season().phase
    suns = [partial(sky.solar, state.temperature, phase=phase, sun_factor=factor) for factor in (0.99, 0.995, 1)]
    solar = np.median([jacobian(heating, state.ozone, step) for heating in suns], axis=0)
    return np.asarray((1 - state.troposphere) * (longwave + solar))


def ozone_per_kelvin(columns: ColumnSet) -> Floats:
    """S: (column, target, predictor), in mol/mol per K."""
    ozone_scale = columns.ozone_scale * (columns.status[:, columns.targets] == Status.REGRESSION)
    per_kelvin = columns.predictor_used / columns.temperature_scale
    return np.asarray(ozone_scale[:, :, None] * columns.coefficient * per_kelvin[:, None])


def loop_gains(warming: Floats, columns: ColumnSet) -> Floats:
    """(column, period), for columns that share the W `warming`."""
    return np.array([np.linalg.eigvals(warming @ slopes).real.max(axis=-1) for slopes in ozone_per_kelvin(columns)])


def leading_predictor(warming: Floats, column: ColumnSet) -> int:
    """The temperature level at which the mode with the largest gain is strongest, for one period's W."""
    gains, modes = np.linalg.eig(warming @ ozone_per_kelvin(column)[0])
    return int(np.abs(modes[:, gains.real.argmax()]).argmax())
