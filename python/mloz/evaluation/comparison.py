"""The metrics that set one climate beside a reference: bias, drift, columns, variability and the response."""

from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from mloz.arrays import Floats, Ints
from mloz.errors import MlozError
from mloz.evaluation.climate import Climate, time_means
from mloz.evaluation.dobson import dobson_per_ppmv
from mloz.evaluation.drift import Trend, drift
from mloz.evaluation.points import Point
from mloz.evaluation.variables import SECTION, Variables, coordinates, largest, layers_of, variable
from mloz.evaluation.zones import Region, Zones
from mloz.geometry.levels import Levels
from mloz.geometry.timeline import Timeline, to_dates
from mloz.statistics.climatology import calendar_means
from mloz.statistics.weighting import ratio, weighted_mean

_BOTH_AXES = (1, 2)  # level and band, of a monthly field


class Run(NamedTuple):
    ozone: Climate
    temperature: Climate | None


class Comparison:
    """Both runs on the reference's levels, and only where both have data. `levels` label the result."""

    def __init__(self, run: Run, reference: Run, zones: Zones, levels: Levels) -> None:
        self._zones, self._levels, self._runs = zones, levels, (run, reference)
        self._reference = reference.ozone
        self._run = run.ozone.on(self._reference.levels)
        self._reference_mean, self._mean = time_means(self._reference, self._run)
        self._compared = ~np.isnan(self._mean)
        if not self._compared.any():
            raise MlozError("the two records never have ozone at the same place, level and time of year")
        self._regions = zones.regions(np.asarray(self._compared.any(axis=0)))

    def dataset(self, points: list[Point], same_step: bool = True) -> xr.Dataset:
        """Without `same_step`, standard deviations do not compare, and are left out."""
        labels = [region.label for region in self._regions.values()]
        axes = coordinates(self._levels, self._zones) | {
            "region": variable("region", list(self._regions), "part of the compared area"),
            "region_label": variable("region", labels, "the region in words"),
            "point": variable("point", [point.label for point in points], "single point"),
            "calendar_month": variable("calendar_month", np.arange(1, 13), "month of the year"),
        }
        variables = self._climate(same_step) | self._columns()
        for prefix, climate in (("", self._run), ("reference_", self._reference)):
            month, time = f"{prefix}month", f"{prefix}time"
            axes[month] = _dates(month, Timeline(climate.times.calendar, "month", climate.months))
            axes[time] = _dates(time, climate.times)
            anomalies = [self._anomaly(climate, region) for region in self._regions.values()]
            variables |= {
                f"{prefix}anomaly": variable(
                    f"region {month} level", anomalies, "departure from the annual cycle", "%"
                ),
                f"{prefix}series": variable(f"point {time}", climate.series, "ozone at single points", "ppmv"),
            }
        return xr.Dataset(variables, axes)

    def _climate(self, same_step: bool) -> Variables:
        run, reference, area = self._run, self._reference, self._zones.area
        bias = 100 * (ratio(self._mean, self._reference_mean) - 1)
        spread = np.where(self._compared & same_step, ratio(run.deviation, reference.deviation), np.nan)
        percent = ratio(np.array(100.0), self._reference_mean)
        zonal_drift = drift(percent * run.monthly, run.months, percent * reference.monthly, reference.months)
        layers = list(layers_of(self._levels).values())

        def by_layer(values: Floats) -> list[Floats]:
            return [weighted_mean(values[levels], area, axis=None) for levels in layers]

        def layer_drift(levels: Ints) -> Trend:
            shares = np.zeros_like(percent)
            shares[levels] = (area * ~np.isnan(percent))[levels]
            return self._drift(ratio(shares * percent, shares.sum()))

        return {
            "bias": variable("layer", by_layer(bias), "mean bias", "%"),
            "largest_bias": variable("layer", [largest(bias[levels]) for levels in layers], "largest bias", "%"),
            "std_ratio": variable("layer", by_layer(spread), "ratio of standard deviations in time"),
            **_trend("drift", "layer", Trend(*np.array([layer_drift(levels) for levels in layers]).T), "%"),
            "zonal_ozone": variable(SECTION, self._mean, "mean ozone", "ppmv"),
            "reference_zonal_ozone": variable(SECTION, self._reference_mean, "mean ozone", "ppmv"),
            "zonal_bias": variable(SECTION, bias, "bias", "%"),
            "zonal_std_ratio": variable(SECTION, spread, "ratio of standard deviations in time"),
            **_trend("zonal_drift", SECTION, zonal_drift, "%"),
        }

    def _columns(self) -> Variables:
        """Both runs take the reference's mass of air, so that their columns differ by ozone alone."""
        levels, temperature = self._reference.levels, self._runs[1].temperature
        kelvin = time_means(temperature.on(levels))[0] if temperature else None
        dobson = np.where(self._compared, dobson_per_ppmv(levels, kelvin), np.nan)
        has_column = ~np.isnan(dobson).all(axis=0)
        areas = [self._zones.area * region.bands for region in self._regions.values()]
        weights = [dobson * area / area.sum() for area in areas]
        variables = _trend("column_drift", "region", Trend(*np.array([self._drift(each) for each in weights]).T), "DU")
        for prefix, climate, mean in (
            ("", self._run, self._mean),
            ("reference_", self._reference, self._reference_mean),
        ):
            zonal = np.where(has_column, np.nansum(mean * dobson, axis=0), np.nan)
            series = np.array([climate.total(each, _BOTH_AXES) for each in weights])
            by_name: dict[str, tuple[str, ArrayLike]] = {
                "column": ("region", [weighted_mean(zonal, area) for area in areas]),
                "zonal_column": ("lat", zonal),
                "column_series": (f"region {prefix}month", series),
                "column_cycle": ("region calendar_month", calendar_means(series.T, climate.months).T),
            }
            variables |= {prefix + name: variable(*each, "column ozone", "DU") for name, each in by_name.items()}
        return variables

    def _drift(self, weights: Floats) -> Trend:
        """Of the weighted sum over levels and bands."""
        run, reference = self._run, self._reference
        return drift(run.total(weights, _BOTH_AXES), run.months, reference.total(weights, _BOTH_AXES), reference.months)

    def _anomaly(self, climate: Climate, region: Region) -> Floats:
        """(month, level) in percent. A calendar month that was seen only once has none."""
        series = climate.total(self._zones.area * region.bands * self._compared, axis=(2,))
        calendar_month, seen = climate.months % 12, ~np.isnan(series)
        years = np.array([seen[calendar_month == month].sum(axis=0) for month in range(12)])
        usual = np.where(years > 1, calendar_means(series, climate.months), np.nan)
        return 100 * ratio(series - usual[calendar_month], weighted_mean(series, np.ones(1), axis=0))

    def response(self, forced_run: Run, forced_reference: Run) -> Variables:
        """Forced minus control, of each field that all four runs have."""
        variables = {}
        for name, units in (("ozone", "ppmv"), ("temperature", "K")):
            climates = [getattr(run, name) for run in (self._runs[1], forced_reference, self._runs[0], forced_run)]
            if all(climates):
                means = time_means(*(climate.on(self._reference.levels) for climate in climates))
                for prefix, (before, after) in (("reference_", means[:2]), ("", means[2:])):
                    variables[f"{prefix}{name}_response"] = variable(SECTION, after - before, "forced - control", units)
        return variables


def _trend(name: str, dims: str, trend: Trend, units: str) -> Variables:
    per_decade = f"{units}/decade"
    return {
        name: variable(dims, trend.slope, "drift from the reference", per_decade),
        f"{name}_uncertainty": variable(dims, trend.uncertainty, "half the width of the 95% interval", per_decade),
    }


def _dates(dim: str, times: Timeline) -> xr.Variable:
    middles = to_dates(times.bounds.mean(axis=1), times.calendar)
    return xr.Variable(dim, middles, {"long_name": f"middle of each {times.step}"})
