"""Ozone that is no truth to learn from: prescribed, or a 0 that stands for a gap."""

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import make_interp_spline

import mloz
from builders import assert_same_bits, monthly_means, on_pressure, record


@pytest.fixture(scope="module")
def days():
    return mloz.synth(years=10, latitudes=3, longitudes=1)[["ta", "o3"]]


@pytest.fixture(scope="module")
def months(days):
    return monthly_means(days)


def prescribed(months, kind):
    """(month, level, lat, lon) ozone that knows nothing of the run's weather."""
    ozone, years = months.o3.values, np.arange(120)[:, None, None, None] / 12
    climatology = np.tile(ozone.reshape(10, 12, *ozone.shape[1:]).mean(axis=0), (10, 1, 1, 1))
    return {
        "climatology": climatology,
        "trend and solar cycle": climatology * (1 - 0.01 * years + 0.02 * np.sin(2 * np.pi * years / 11)),
        "another run's": np.roll(ozone, 60, axis=0),
    }[kind]


@pytest.mark.parametrize("kind", ["climatology", "trend and solar cycle", "another run's"])
@pytest.mark.parametrize("daily", [False, True])
def test_prescribed_ozone_is_refused_though_temperature_has_a_trend_too(days, months, kind, daily):
    ozone, run = prescribed(months, kind), (days if daily else months).copy(deep=True)
    if daily:
        ozone = make_interp_spline(30 * np.arange(120) + 15, ozone, k=1)(np.arange(3600).clip(15, 3584) + 0.5)
    run.o3.values[:] = ozone
    run.ta.values[:] -= np.linspace(0, 5, len(ozone))[:, None, None, None]
    with pytest.raises(mloz.MlozError, match=r"prescribed.*interactive"):
        mloz.train(run)


def test_five_years_show_a_prescribed_trend(months):
    with pytest.raises(mloz.MlozError, match="prescribed"):
        mloz.train(months.assign(o3=months.o3.copy(data=prescribed(months, "trend and solar cycle"))), period=":2004")


def test_a_repeated_climatology_is_refused_in_the_least_of_records_and_in_any_pooled_run(months):
    repeated = months.assign(o3=months.o3.copy(data=prescribed(months, "climatology")))
    with pytest.raises(mloz.MlozError, match="prescribed"):
        mloz.train(repeated.isel(time=slice(24), lat=[0]), scheme="paper")
    with pytest.raises(mloz.MlozError, match="prescribed"):
        mloz.train(runs=[months, repeated], climatology_run=1)


@settings(max_examples=15)
@given(
    start=st.integers(0, 60),
    length=st.integers(24, 120),
    columns=st.sets(st.integers(0, 2), min_size=1),
    daily=st.booleans(),
)
def test_no_part_of_the_test_atmosphere_is_refused(days, months, start, length, columns, daily):
    part = (
        days.isel(time=slice(30 * start, 30 * start + 8 * length))
        if daily
        else months.isel(time=slice(start, start + length))
    )
    assert len(mloz.train(part.isel(lat=sorted(columns)), alphas=[10])) == len(columns)


def test_no_real_record_is_refused(real_data):
    sondes = [real_data / f"paired/{name}.nc" for name in ("rapanui_sondes", "sondes_macquarie", "sondes_melbourne")]
    for path in [*sondes, *real_data.glob("spectral/*.nc")]:
        assert len(mloz.train(path, alphas=[10]))
    satellite = xr.load_dataset(real_data / "paired/erai_gozcards_monthly.nc")
    for year in range(1984, 2009, 4):
        assert len(mloz.train(satellite, period=f"{year}:{year + 4}", alphas=[10])) == 18


@pytest.mark.parametrize("scheme", ["stable", "paper"])
@pytest.mark.parametrize("on_levels", [lambda data: data, on_pressure], ids=["height", "pressure"])
def test_zeros_aloft_give_the_very_set_that_gaps_give(scheme, on_levels):
    zeros = on_levels(record(days=800))
    zeros.o3.values[zeros.time.dt.month.isin([5, 6, 7]).values, 2:, 0] = 0
    given_zeros = zeros.copy(deep=True)
    assert_same_bits(
        mloz.train(zeros, scheme=scheme), mloz.train(zeros.assign(o3=zeros.o3.where(zeros.o3 > 0)), scheme=scheme)
    )
    xr.testing.assert_identical(zeros, given_zeros)


def test_a_zero_near_the_ground_is_data():
    data = record()
    data.o3.values[::10, 0] = 0
    assert (mloz.train(data).columns().samples == 399).all()
