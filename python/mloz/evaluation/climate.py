"""A run's climate as zonal means, which can be moved to another run's latitudes and levels."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.evaluation.statistics import OzoneStatistics, anomalies, dobson_per_ppmv, trend_per_decade
from mloz.geometry.levels import Levels, Vertical, upward
from mloz.geometry.vertical import interpolate
from mloz.statistics.weighting import weighted_mean

_TROPICS = 10.0  # degrees either side of the equator


@dataclass(frozen=True)
class Climate:
    """Ozone is in ppmv. Sections are (level, band)."""

    statistics: OzoneStatistics
    vertical: Vertical
    positions: Floats
    lat: Floats
    area: Floats
    ozone: Floats
    deviation: Floats
    trend: Floats
    """Per decade."""
    temperature: Floats
    column: Floats  # (band,) DU
    column_series: Floats  # (month,) DU, the global mean

    @classmethod
    def of(cls, ozone: OzoneStatistics, temperature: Floats | None, temperature_levels: Levels | None) -> Self:
        """`temperature` is the time mean, (level, column), on its own levels."""
        zones, levels = ozone.zones, ozone.levels
        covered: Floats = np.full_like(ozone.count, np.nan)
        held = covered
        if temperature is not None and temperature_levels and temperature_levels.vertical == levels.vertical:
            own, wanted = (upward(each.typical, levels.vertical) for each in (temperature_levels, levels))
            held = interpolate(temperature, own, wanted, axis=-2, hold_ends=True)
            covered = interpolate(temperature, own, wanted, axis=-2)
        dobson = dobson_per_ppmv(levels, held)
        mean, monthly = ozone.mean, ozone.monthly
        column = np.where(np.isnan(mean).all(axis=0), np.nan, np.nansum(mean * dobson, axis=0))
        # A gap takes the point's mean, so that it does not look like a loss of ozone.
        filled = np.where(np.isnan(monthly), zones.mean(mean), monthly)
        series = np.nansum(filled * zones.mean(dobson), axis=1)
        return cls(
            ozone,
            levels.vertical,
            levels.typical,
            zones.lat,
            zones.area,
            zones.mean(mean),
            np.sqrt(zones.mean(ozone.variance)),
            trend_per_decade(monthly, ozone.months),
            zones.mean(covered),
            zones.mean(column),
            weighted_mean(np.where(series > 0, series, np.nan), zones.area),
        )

    def like(self, other: "Climate") -> Self:
        """On the other's latitudes and levels; NaN beyond this one's levels."""
        if self.vertical != other.vertical:
            raise MlozError(f"one run is on {self.vertical} levels and the other on {other.vertical} levels")
        own, wanted = (upward(each.positions, self.vertical) for each in (self, other))

        def across(values: Floats) -> Floats:
            return interpolate(values, self.lat, other.lat, hold_ends=True)

        def moved(values: Floats) -> Floats:
            return across(interpolate(values, own, wanted, axis=-2))

        return replace(
            self,
            positions=other.positions,
            lat=other.lat,
            area=other.area,
            ozone=moved(self.ozone),
            deviation=moved(self.deviation),
            trend=moved(self.trend),
            temperature=moved(self.temperature),
            column=across(self.column),
        )

    def tropical_anomalies(self) -> Floats:
        """(month, level) in percent, on the run's own levels."""
        zones = self.statistics.zones
        tropical = np.abs(zones.lat) <= max(_TROPICS, np.abs(zones.lat).min() + 1e-6)
        monthly = weighted_mean(self.statistics.monthly, zones.area * tropical)
        return 100 * anomalies(monthly, self.statistics.months) / weighted_mean(monthly, np.ones(1), axis=0)
