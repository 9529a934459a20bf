"""`mloz check`: a set's loop gain in every column, and the verdict on it."""

import calendar
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.geometry.labels import latitude_label, longitude_label
from mloz.geometry.levels import position_label
from mloz.io.output import PathLike
from mloz.runtime.keywords import public
from mloz.runtime.processes import process_map
from mloz.runtime.progress import Progress, silent
from mloz.runtime.threads import worker_count
from mloz.stability import loop
from mloz.stability.mean_state import MONTHS
from mloz.stability.noise import NOISE_GAIN_LIMIT, noise_gain
from mloz.storage import StoredSet

LOOP_GAIN_LIMIT = 0.8
"""Here feedback magnifies any mismatch between set and host five times. docs/check.md has the evidence."""
SEASONAL_GAIN_LIMIT = 1.0
"""From here up, an anomaly grows for as long as the season lasts."""
_LIMITS = np.array([LOOP_GAIN_LIMIT, *[SEASONAL_GAIN_LIMIT] * len(MONTHS)])
_LISTED_COLUMNS = 5
_GROUPS_FOR_A_PROCESS = 4  # fewer do not repay starting it


class WorstColumn(NamedTuple):
    column: int
    """Its place in the set, from 0."""
    lat: float
    lon: float
    loop_gain: float
    seasonal_gain: float
    month: str
    """Of the largest seasonal gain."""
    level: str
    """Where the anomaly that feeds back is largest, such as "17.2 km"."""


@dataclass(frozen=True, eq=False)
class Verdict:
    """What `check` found. It prints as the command's report."""

    column_gains: Floats
    """(column,) each column's loop gain over the year."""
    column_seasonal_gains: Floats
    """(column,) the same in its worst season."""
    worst: list[WorstColumn]
    """Those nearest to a limit, or furthest beyond it."""
    noise_gain: float

    @property
    def loop_gain(self) -> float:
        """The largest in any column."""
        return float(self.column_gains.max())

    @property
    def seasonal_gain(self) -> float:
        """The largest in any column and season."""
        return float(self.column_seasonal_gains.max())

    @property
    def problems(self) -> list[str]:
        """Why the set is unsafe. Empty if it is safe."""
        problems, columns = [], len(self.column_gains)
        if over := (self.column_gains >= LOOP_GAIN_LIMIT).sum():
            outcome = "can run away" if self.loop_gain >= 1 else "will magnify any mismatch with the host"
            problems.append(f"The loop gain is too large in {over:,} of {columns:,} columns, where ozone {outcome}.")
        if over := (self.column_seasonal_gains >= SEASONAL_GAIN_LIMIT).sum():
            problems.append(f"In {over:,} of {columns:,} columns, anomalies will grow during part of the year.")
        if self.noise_gain > NOISE_GAIN_LIMIT:
            problems.append("The noise gain is too large, so a host's fine structure will scatter the ozone.")
        return problems

    @property
    def safe(self) -> bool:
        return not self.problems

    def __repr__(self) -> str:
        lines = [
            f"Loop gain: {self.loop_gain:.2f} (limit {LOOP_GAIN_LIMIT}); median {np.median(self.column_gains):.2f}",
            f"  in the worst season: {self.seasonal_gain:.2f} (limit {SEASONAL_GAIN_LIMIT:g})",
            f"Noise gain: {self.noise_gain:.2f} (limit {NOISE_GAIN_LIMIT})",
            "Worst columns:",
        ]
        for each in self.worst:
            place = f"{latitude_label(each.lat)} {longitude_label(each.lon)}"
            gains = f"{each.loop_gain:.2f} ({each.seasonal_gain:.2f} in {each.month})"
            lines.append(f"  {gains} in column {each.column + 1} at {place}, {each.level}")
        if self.safe:
            return "\n".join([*lines, "Safe to couple."])
        remedy = "Use the stable scheme and the default transfer. If you did, train on more years or larger alphas."
        return "\n".join([*lines, "Not safe to couple.", *self.problems, remedy])


@public
def check(coefficients: StoredSet | PathLike, *, workers: int = 1, progress: Progress = silent) -> Verdict:
    """Say whether a set is safe to couple to a model's radiation. It needs the `check` extra.

    The loop gain is the share of a lasting temperature anomaly that comes back through the predicted ozone and its
    heating. It is computed with RRTMG about the set's own mean state, for every column, over the year and by season.

    Parameters
    ----------
    coefficients
        A set, or the path of its file. Check the set that the host will read, after any transfer.
    workers
        The processes that run RRTMG. With more than one, a script needs `if __name__ == "__main__":`.
    progress
        Called with the finished share of the work.

    Returns
    -------
    Verdict
        With `safe`, `problems`, `loop_gain`, `seasonal_gain`, `column_gains`, `worst` and `noise_gain`.

    Examples
    --------
    >>> verdict = mloz.check(mloz.train(mloz.synth(years=3, latitudes=1, longitudes=1), alphas=[1000]))
    >>> verdict.safe, verdict.loop_gain < 0.8
    (True, True)
    """
    workers = worker_count(workers)
    stored = StoredSet.given(coefficients)
    if unseen := stored.header.unseen_months:
        raise MlozError(f"{stored} has never seen {calendar.month_name[unseen[0]]}, so no host can run it")
    gains = np.zeros((len(stored), len(_LIMITS)))
    warming_of: dict[int, Floats] = {}
    groups = loop.radiation_groups(stored)
    middles = [stored.columns(group[[len(group) // 2]], matrices=False) for group in groups]
    with process_map(min(workers, len(groups) // _GROUPS_FOR_A_PROCESS)) as each:
        for done, (group, warming) in enumerate(zip(groups, each(loop.warming_per_ozone, middles), strict=True), 1):
            warming_of |= dict.fromkeys(group.tolist(), warming)
            for places, columns in stored.parts(group):
                gains[group[places]] = loop.loop_gains(warming, columns)
            progress(done / len(groups))
    share_of_limit = (gains / _LIMITS).max(axis=1)
    worst = sorted(warming_of, key=lambda column: -share_of_limit[column])[:_LISTED_COLUMNS]
    described = [_describe(stored, column, gains[column], warming_of[column]) for column in worst]
    return Verdict(gains[:, 0], gains[:, 1:].max(axis=1), described, noise_gain(stored))


def _describe(stored: StoredSet, column: int, gains: Floats, warming: Floats) -> WorstColumn:
    own, period = stored.columns(np.array([column])), int((gains / _LIMITS).argmax())
    position = own.temperature_levels[0, loop.leading_predictor(warming[period], own)]
    month = calendar.month_name[MONTHS.index[gains[1:].argmax()] + 1]
    lat, lon, yearly, seasonal = map(float, (own.lat[0], own.lon[0], gains[0], gains[1:].max()))
    return WorstColumn(column, lat, lon, yearly, seasonal, month, position_label(position, stored.vertical))
