"""A made-up world with a known surface ozone bias, for testing `mloz surface`."""

import numpy as np
import xarray as xr

from mloz.arrays import Floats
from mloz.geometry.grid import Grid
from mloz.geometry.timeline import Timeline
from mloz.io.writing import Axes, FieldWriter

DRIVERS = ("temperature", "photolysis", "nox", "humidity")
"""The only predictors that the bias depends on."""
NOISE = 1.5
"""ppb: the reference's standard deviation about the truth, and so the least RMSE possible."""
_BYSTANDERS = 14


def surface_world(latitudes: int, longitudes: int, years: int, future: bool = False, seed: int = 0) -> xr.Dataset:
    """Return monthly fields: the model's `o3` and 19 more correlated predictors, the `reference`, and the `truth`."""
    grid = Grid.regular((np.arange(latitudes) + 0.5) * 180 / latitudes - 90, np.arange(longitudes) * 360 / longitudes)
    times = Timeline("360_day", "month", 12 * (2045 if future else 2004) + np.arange(12 * years))
    lat = np.radians(grid.lat)
    lon = np.radians(grid.lon)
    land = (np.sin(2 * lon + 1) * np.cos(lat) + 0.6 * np.sin(3 * lat + lon) > 0.3).astype(float)
    mixture = np.random.default_rng(0).normal(size=(_BYSTANDERS, 6)) / 2.5
    random = np.random.default_rng([seed, future])

    def month_of_fields(month: int) -> dict[str, Floats]:
        noise = random.standard_normal((8 + _BYSTANDERS, len(grid)))
        summer = -np.cos(2 * np.pi * month / 12) * np.sin(lat)
        warmth = 1.6 * np.cos(lat) - 1.1 + (0.7 + 0.4 * land) * summer + 0.35 * noise[0] + 0.25 * future
        sun = np.clip(0.6 * np.cos(lat) + 0.35 * summer + 0.15 * noise[1] + 0.1, 0, None)
        pollution = 1.4 * land * np.exp(-(((lat - 0.6) / 0.5) ** 2)) + 0.4 * land + 0.5 * noise[2] + 0.3 * future
        moisture = 0.5 * warmth - 0.5 * land + 0.6 * noise[3]
        bias = (
            5 * np.tanh(1.5 * warmth)
            + 9 * (sun - 0.4) * np.tanh(pollution + 0.5)
            + 2.5 * np.maximum(pollution, 0) * (1 + np.tanh(2 * warmth))
            - 3 * np.sin(1.6 * moisture)
        )
        truth = 38 + 4 * np.sin(lat) + 3 * sun + 2.5 * pollution + 2.5 * noise[4]
        hidden = np.array([warmth, 3 * sun, pollution, moisture, noise[5], noise[6]])
        return {
            "o3": truth + bias,
            "temperature": 285 + 14 * warmth,
            "photolysis": 0.008 * sun,
            "nox": 1e-9 * np.logaddexp(0, 2 * pollution),
            "humidity": 60 + 10 * moisture,
            "land": land,
            **{f"tracer_{k + 1:02d}": tracer for k, tracer in enumerate(mixture @ hidden + 0.5 * noise[8:])},
            "reference": truth + NOISE * noise[7],
            "truth": truth,
        }

    units = {"temperature": "K", "photolysis": "s-1", "nox": "mol mol-1", "humidity": "%"}
    units |= dict.fromkeys(("o3", "reference", "truth"), "ppb")
    writer = FieldWriter(Axes(grid, times), {name: {"units": units.get(name, "1")} for name in month_of_fields(0)}, {})
    with writer.open(None):
        for row, month in enumerate(times.index):
            for name, values in month_of_fields(month % 12).items():
                writer.write(name, slice(row, row + 1), values[None, None])
    return writer.result()
