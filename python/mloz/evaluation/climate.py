"""One field of one run, reduced to means over bands of latitude."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.geometry.levels import Levels, upward
from mloz.geometry.timeline import Timeline
from mloz.geometry.vertical import interpolate
from mloz.statistics.weighting import ratio, weighted_mean


@dataclass(frozen=True)
class Climate:
    """Ozone in ppmv, or temperature in K. NaN marks what has no data."""

    levels: Levels
    """With one column for each band."""
    months: Ints
    """Every month from the first to the last, numbered `12 * year + month - 1`."""
    monthly: Floats  # (month, level, band)
    cycle: Floats  # (12, level, band), the mean of each calendar month
    sampling: Floats  # (12, level, band), how much data each of those means has
    deviation: Floats  # (level, band), the standard deviation in time of single points
    times: Timeline
    series: Floats  # (point, time)

    def on(self, levels: Levels) -> Self:
        """On other levels, and NaN beyond its own."""
        if levels.matches(self.levels):
            return replace(self, levels=levels)
        own, wanted = (upward(each.positions.T, levels.vertical) for each in (self.levels, levels))
        monthly, cycle, sampling, deviation = (
            interpolate(values, own, wanted, axis=-2)
            for values in (self.monthly, self.cycle, self.sampling, self.deviation)
        )
        return replace(self, levels=levels, monthly=monthly, cycle=cycle, sampling=sampling, deviation=deviation)

    def total(self, weights: Floats, axis: tuple[int, ...]) -> Floats:
        """For each month, the sum of `weights` (level, band) times the field, over `axis`.

        A gap must not look like a loss of ozone, so it takes its usual value for the season, scaled as the rest of that
        month is. A month that lacks half of the sum stays a gap.
        """
        present = ~np.isnan(self.monthly)
        usual = np.where(np.isnan(self.cycle), weighted_mean(self.cycle, self.sampling, axis=0), self.cycle)
        usual = np.nan_to_num(weights * usual)[self.months % 12]
        whole, seen = usual.sum(axis=axis), (usual * present).sum(axis=axis)
        return ratio(whole * np.nansum(weights * self.monthly, axis=axis), np.where(2 * seen > whole, seen, 0))


def time_means(reference: Climate, *others: Climate) -> list[Floats]:
    """(level, band) for each, with the seasons weighted as the reference samples them.

    Calendar months that any of them lacks at a place are left out of all, so the annual cycle cannot pass for a bias.
    """
    climates = (reference, *others)
    lacking = np.any([np.isnan(each.cycle) for each in climates], axis=0)
    return [weighted_mean(each.cycle, np.where(lacking, 0, reference.sampling), axis=0) for each in climates]
