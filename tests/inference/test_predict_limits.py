"""`predict` gives ozone only where the set has data for it."""

import numpy as np
import pytest
import xarray as xr

import mloz
from builders import HEIGHTS, record
from mloz import MlozError
from mloz.inference.runner import RecordRunner
from mloz.io.reading import Archive
from mloz.runtime.memory import PROCESS_BYTES

SMALL = {"latitudes": 6, "longitudes": 1}


@pytest.fixture(scope="module")
def control():
    return mloz.synth(years=8, **SMALL)


@pytest.fixture(scope="module", params=["stable", "paper"])
def trained(request, control):
    return mloz.train(control, period="2000:2003", scheme=request.param)


@pytest.fixture(scope="module")
def quadrupled():
    return mloz.synth(years=1, co2=4, **SMALL).ta


def changed(temperature, by):
    return (temperature + by).assign_attrs(units="K").rename("ta")


@pytest.mark.parametrize(
    "part", [{}, {"time": slice(100, 103)}, {"lat": [2]}, {"lat": [3], "time": slice(180)}], ids=str
)
def test_four_times_co2_is_refused_unless_asked_for(trained, quadrupled, part, tmp_path):
    with pytest.raises(MlozError, match=r"outside the climate .* colder.*`extrapolate=True`"):
        trained.predict(quadrupled.isel(part), tmp_path / "o3.nc")
    assert not list(tmp_path.iterdir())
    assert np.isfinite(trained.predict(quadrupled.isel(part), extrapolate=True).o3).all()


def test_the_message_gives_the_first_departure_whatever_the_bands(trained, control):
    last_year_warm = changed(control.ta, 20.0 * (control.time.dt.year == 2003)).isel(time=slice(4 * 360))
    messages, little = set(), PROCESS_BYTES + 6_000_000
    assert len(list(RecordRunner(trained, Archive(last_year_warm).temperature(), None).bands(little, print))) > 1
    for memory in ("4GB", little):
        with pytest.raises(MlozError, match=r"on 2003-0[3-5]-\d\d at 15°[NS] .* over [3-5]\.\d K warmer") as caught:
            trained.predict(last_year_warm, memory=memory)
        messages.add(str(caught.value))
    assert len(messages) == 1


def test_weather_and_sudden_warmings_pass(trained, control):
    later = control.ta.sel(time=slice("2004", None))
    height = xr.DataArray(trained.ozone_levels.typical, dims="lev")
    # Six weeks with the polar stratosphere 60 K warmer, the mid-latitudes 20 K warmer and the tropics 6 K colder.
    warming = xr.DataArray([0, 0, -6, -6, 20, 60], dims="lat") * np.exp(-(((height - 35e3) / 12e3) ** 2))
    disturbed = changed(later, warming * xr.DataArray(np.arange(len(later)) < 42, dims="time"))
    for temperature in (later, disturbed):
        for time in (slice(None), slice(90), slice(42), slice(20, 22)):
            for lat in (slice(None), [5], [3]):
                assert np.isfinite(trained.predict(temperature.isel(time=time, lat=lat)).o3).all()


@pytest.mark.parametrize("scheme", ["stable", "paper"])
def test_the_real_record_passes_whole_and_in_parts(real_data, scheme):
    data = xr.load_dataset(real_data / "paired" / "erai_gozcards_monthly.nc")
    trained = mloz.train(data, period="1984:2006", scheme=scheme)
    # The south's only major sudden warming, and the north's strongest.
    for period in (None, "2002-09:2002-10", "2009-01:2009-02"):
        for lat in (slice(None), [0], [9], [-1]):
            assert trained.predict(data.ta.isel(lat=lat), period=period).o3.size


@pytest.fixture(scope="module")
def transferred():
    return mloz.transfer(mloz.train(record()), record(720), is_control=True)


def test_a_transferred_set_is_checked_on_the_hosts_levels(transferred):
    host = record(360, heights=np.linspace(0, 58e3, 21)).ta
    assert np.isfinite(transferred.predict(host).o3).all()
    with pytest.raises(MlozError, match="warmer"):
        transferred.predict(changed(host, 30))


def test_only_a_gap_below_ground_is_allowed(transferred, engine):
    data = record(5)
    whole = transferred.predict(data, engine=engine).o3.values
    from_the_ground = transferred.predict(data.isel(lev=slice(1, None)), engine=engine).o3.values
    data.ta.values[1, :1] = data.ta.values[3, :6] = np.nan
    ozone = transferred.predict(data, engine=engine).o3.values
    assert np.isnan(ozone[3]).all()
    np.testing.assert_array_equal(ozone[[0, 2, 4]], whole[[0, 2, 4]])
    np.testing.assert_allclose(ozone[1, 1:], from_the_ground[1], rtol=1e-5)


def test_nothing_is_given_far_above_the_sets_ozone_and_a_thermosphere_is_not_read(transferred, engine):
    tall = record(5, heights=np.r_[HEIGHTS, 60e3, 62e3, 80e3, 130e3])
    tall.ta.values[:, -1] = 740
    ozone = transferred.predict(tall, engine=engine).o3
    assert np.isfinite(ozone[:, :-3]).all()
    assert np.isnan(ozone[:, -3:]).all()
