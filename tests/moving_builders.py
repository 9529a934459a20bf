"""A small atmosphere whose fields are known at every pressure, on levels that move in each way that files have."""

import numpy as np
import xarray as xr

import made_up
import mloz

LAT, LON = np.array([-60.0, 10.0, 70.0]), np.array([0.0, 180.0])
DIMS = ("time", "lev", "lat", "lon")
NOMINAL = np.linspace(0.02, 8.2, 42)  # -ln(p / 1000 hPa) of the model's levels, up to 0.27 hPa
SURFACE = np.array([[1.0, 0.6], [1.0, 0.85], [0.7, 1.0]])[None, None]  # in 1000 hPa: three of six columns are mountains
FORMS = ["field", "hybrid", "heights"]


def temperature_at(pressure, weather=0.0):
    up = -np.log(pressure / 1e5)
    return 245 + 35 * np.cos(0.95 * up) + weather * np.cos(0.5 * up)


def ozone_at(pressure, weather=0.0):
    up = -np.log(pressure / 1e5)
    return (1e-7 + 8e-6 * np.exp(-(((up - 4.7) / 1.7) ** 2))) * (1 + 0.01 * weather)


def dates(steps, step):
    if step == "day":
        return xr.date_range("2001-01-01T12:00", periods=steps, calendar="360_day", use_cftime=True)
    return xr.date_range("2001-01-01", periods=steps, freq="MS", calendar="360_day").shift(15, "D")


def weather_of(steps, seed=0):
    return np.random.default_rng([seed, 1]).normal(0, 3, (steps, 1, len(LAT), len(LON)))


def dataset(pressure, lev, step="month", seed=0):
    """Temperature and ozone at (time, level, lat, lon) pressures, in the same weather for the same seed."""
    weather = weather_of(len(pressure), seed)
    return xr.Dataset(
        {
            "ta": (DIMS, temperature_at(pressure, weather).astype("f4"), {"units": "K"}),
            "o3": (DIMS, ozone_at(pressure, weather).astype("f4"), {"units": "mol mol-1"}),
        },
        {
            "time": dates(len(pressure), step),
            "lev": lev,
            "lat": ("lat", LAT, {"units": "degrees_north"}),
            "lon": ("lon", LON, {"units": "degrees_east"}),
        },
    )


def moving_run(form, steps=12, step="month", seed=0):
    """A run, and its levels' (time, level, column) positions from the bottom up.

    "field" has ICON's `pres`, top first, which moves by 35% aloft. "heights" has the same as `z_mc`. "hybrid" has a
    formula whose surface pressure moves by 5%.
    """
    random = np.random.default_rng([seed, 2])
    swing = np.sin(2 * np.pi * np.arange(steps) / (12 if step == "month" else 360))[:, None, None, None]
    swing = 0.8 * swing * np.sign(LAT)[:, None] + random.uniform(-0.2, 0.2, (steps, 1, len(LAT), len(LON)))
    sigma = np.exp(-NOMINAL)[:, None, None]
    if form == "hybrid":
        surface = (1e5 * SURFACE * (1 + 0.05 * swing)).astype("f4")
        b, ap = sigma**1.5, 1e5 * (sigma - sigma**1.5)
        pressure = ap + b * surface
        terms = {"standard_name": "atmosphere_hybrid_sigma_pressure_coordinate", "formula_terms": "ap: ap b: b ps: ps"}
        run = dataset(pressure, ("lev", sigma.ravel(), terms), step, seed)
        run["ap"], run["b"] = ("lev", ap.ravel(), {"units": "Pa"}), ("lev", b.ravel())
        run["ps"] = (("time", "lat", "lon"), surface[:, 0], {"units": "Pa"})
        return run, pressure.reshape(steps, len(NOMINAL), -1)
    pressure = 1e5 * sigma * SURFACE**sigma * np.exp(0.04 * (0.3 + NOMINAL[:, None, None]) * swing)
    run = dataset(pressure, ("lev", np.arange(len(NOMINAL), 0.0, -1)), step, seed)
    name, units, positions = ("pres", "Pa", pressure) if form == "field" else ("z_mc", "m", height_of(pressure))
    run[name] = (DIMS, positions.astype("f4"), {"units": units})
    return run.isel(lev=slice(None, None, -1)), run[name].values.reshape(steps, len(NOMINAL), -1).astype(float)


def height_of(pressure):
    return -7e3 * np.log(pressure / 1e5)


def fixed_run(form, pressures, steps=12, step="month", seed=0):
    """The same atmosphere on fixed levels, which are heights for the form "heights"."""
    lev = ("lev", height_of(pressures), {"units": "m"}) if form == "heights" else ("lev", pressures, {"units": "Pa"})
    shape = (steps, len(pressures), len(LAT), len(LON))
    return dataset(np.broadcast_to(pressures[:, None, None], shape), lev, step, seed)


def source_set(form):
    """A random set, with predictors from the sea to 50 km."""
    grid, vertical = made_up.rectilinear_grid(4, 3), "height" if form == "heights" else "pressure"
    return made_up.random_set(grid, np.linspace(300, 60e3, 24), vertical=vertical, stable=True)


def host_set(form):
    """That set, transferred to the run on moving levels."""
    return mloz.transfer(source_set(form), moving_run(form, 36)[0], is_control=True)


def by_column(array):
    """(time, level, column), bottom first, from output on the levels of `moving_run` or `fixed_run`."""
    values = array.values.reshape(*array.shape[:2], -1)
    return values[:, ::-1] if array.lev.values[0] == 1 else values
