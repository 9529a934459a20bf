import numpy as np
import pytest
from scipy import constants, integrate, signal, stats

import mloz
from builders import record
from mloz.evaluation.drift import drift, trend

MOLECULES_PER_DOBSON = 2.687e20  # m-2


def kelvin(height):
    return np.interp(height, [0, 16e3, 48e3, 90e3], [300, 195, 270, 180])


def ozone(height):
    return 8e-6 * np.exp(-(((height - 33e3) / 11e3) ** 2)) + 4e-8


def dobson_units(bottom, top):
    """The number of molecules, counted metre by metre."""
    height = np.arange(top + 1)
    pressure = 101325 * np.exp(-9.80665 / 287.04 * integrate.cumulative_trapezoid(1 / kelvin(height), initial=0))
    density = ozone(height) * pressure / (constants.k * kelvin(height))
    return integrate.trapezoid(density[bottom:]) / MOLECULES_PER_DOBSON


def atmosphere(heights, days=30):
    data = record(days, lat=[-27.0], lon=[250.0], heights=heights)
    data.ta.values[:], data.o3.values[:] = (profile(heights)[:, None, None] for profile in (kelvin, ozone))
    return data


MODEL, SONDE = atmosphere(20 + 80e3 * np.linspace(0, 1, 85) ** 2), atmosphere(np.arange(1e3, 30001, 1e3))


@pytest.mark.parametrize(
    ("run", "reference", "bottom", "top"),
    [(MODEL, MODEL, 20, 80000), (SONDE, SONDE, 1000, 30500), (MODEL, SONDE, 1000, 30500)],
)
def test_columns_on_heights_hold_the_molecules_that_the_data_reaches(run, reference, bottom, top):
    whole = mloz.score_runs(run, reference).sel(region="whole")
    assert (whole.column, whole.reference_column) == pytest.approx((dobson_units(bottom, top),) * 2, rel=5e-3)


def test_a_sonde_is_not_blamed_for_the_air_above_it():
    whole = mloz.score_runs(SONDE, MODEL).sel(region="whole")
    assert whole.column == pytest.approx(float(whole.reference_column), rel=5e-3)
    assert whole.column == pytest.approx(dobson_units(1000, 30000), rel=0.04)


def test_without_temperature_the_column_is_near():
    satellite = atmosphere(np.arange(20e3, 60001, 1e3))[["o3"]]
    assert mloz.score_runs(satellite, satellite).column[0] == pytest.approx(dobson_units(20000, 60500), rel=0.05)


def test_gaps_neither_lower_the_column_nor_are_filled_in():
    data = atmosphere(SONDE.lev.values, days=1080)
    data.o3.values[30:60, 27:] = np.nan  # an early burst
    data.o3.values[60:90, 15:] = np.nan  # too early to say
    series = mloz.score_runs(data, data.drop_isel(time=np.arange(360, 720))).reference_column_series[0].values
    missing = [2, *range(12, 24)]
    assert np.flatnonzero(np.isnan(series)).tolist() == missing
    np.testing.assert_allclose(np.delete(series, missing), dobson_units(1000, 30500), rtol=5e-3)


def test_the_trend_is_that_of_least_squares():
    random, months = np.random.default_rng(0), np.arange(600)
    series = 0.01 * months + 5 * np.sin(months * np.pi / 6) + random.normal(size=600)
    design = np.column_stack([months / 120, np.eye(12)[months % 12]])
    (slope, *_), (squares,), *_ = np.linalg.lstsq(design, series)
    error = np.sqrt(squares / 587 * np.linalg.inv(design.T @ design)[0, 0])
    found = trend(series, months)
    assert found.slope == pytest.approx(slope)
    assert found.uncertainty == pytest.approx(stats.t.ppf(0.975, 587) * error, rel=0.1)
    assert np.isnan(trend(series[:24], months[:24])).all()


@pytest.mark.parametrize("years", [4, 30])
@pytest.mark.parametrize("memory", [0, 0.5, 0.9])
def test_nineteen_intervals_in_twenty_hold_the_true_drift(years, memory):
    random, months = np.random.default_rng(1), np.arange(12 * years)
    run, reference = signal.lfilter([1], [1, -memory], random.normal(size=(2, 100 + len(months), 2000)), axis=1)[
        :, 100:
    ]
    found = drift(run + 3 * months[:, None] / 120, months, reference, months)
    assert 0.92 < np.mean(np.abs(found.slope - 3) < found.uncertainty) < 0.98
    other_years = drift(run + 3 * months[:, None] / 120, months + 1200, reference, months)
    assert np.mean(np.abs(other_years.slope - 3) < other_years.uncertainty) > 0.92


def test_the_real_sondes_column(real_data):
    """205.5 DU is the number density of their mean profile, summed from 1 to 30.5 km."""
    path = real_data / "paired/rapanui_sondes.nc"
    assert mloz.score_runs(path, path).column.item() == pytest.approx(205.5, abs=0.5)
