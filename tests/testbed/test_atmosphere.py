import numpy as np
import pytest
import xarray as xr
from sklearn.linear_model import LinearRegression

import mloz
from mloz.testbed.atmosphere.world import World


@pytest.fixture(scope="module", params=["um", "icon"])
def run(request):
    data = mloz.synth(years=10, latitudes=9, longitudes=2, levels=request.param)
    return data.assign_coords(lev=data.lev / 1000), World(9, 2, request.param)


def test_ozone_looks_right(run):
    data, world = run
    tropical = data.o3.sel(lat=0).mean(["time", "lon"])
    assert 8e-6 < tropical.max() < 11e-6
    assert 30 < tropical.idxmax() < 36
    monthly = data.o3.values.reshape(120, 30, -1, 18).mean(axis=1)
    dobson = -np.trapezoid(monthly, world.pressure[None], axis=1) * 7.89e3
    assert 220 < dobson.min() < dobson.max() < 450
    assert np.ptp(data.altitude[0].values) > 1000, "there are mountains"


def test_temperature_has_a_qbo_and_disturbed_winters(run):
    anomaly = run[0].ta.isel(lon=0).groupby("time.dayofyear").map(lambda day: day - day.mean("time"))
    power = np.abs(np.fft.rfft(anomaly.sel(lat=0).sel(lev=25, method="nearest")))
    assert 24 <= 120 / power.argmax() <= 32
    spread = anomaly.sel(lat=80).sel(lev=35, method="nearest").groupby("time.season").std()
    assert spread.sel(season="DJF") > 1.8 * spread.sel(season="JJA")


def test_ozone_is_not_linear_in_temperature_plus_noise(run):
    column = run[0].sel(lat=60).isel(lon=0)
    x, y = column.ta.values[:-1].astype(float), column.o3.sel(lev=30, method="nearest").values[1:] * 1e6
    residual = y - LinearRegression().fit(x, y).predict(x)
    assert np.corrcoef(residual[:-5], residual[5:])[0, 1] > 0.4, "ozone has a memory of its own"


def test_co2_cools_the_upper_stratosphere_and_adds_ozone_there():
    control, forced = (mloz.synth(years=1, latitudes=1, longitudes=1, co2=co2).mean("time").squeeze() for co2 in (1, 4))
    change = (forced - control).drop_vars("time_bnds", errors="ignore")
    upper, lower = (change.sel(lev=height, method="nearest") for height in (42e3, 22e3))
    assert upper.ta < -8
    assert upper.o3 > 1e-6
    assert lower.o3 < 0


def test_the_seed_decides(cli, tmp_path):
    cli(
        "synth",
        "-o",
        tmp_path / "a.nc",
        "--years",
        1,
        "--latitudes",
        2,
        "--longitudes",
        1,
        "--seed",
        3,
        "--calendar",
        "standard",
    )
    same, other = (mloz.synth(years=1, latitudes=2, longitudes=1, seed=seed, calendar="standard") for seed in (3, 4))
    np.testing.assert_array_equal(xr.load_dataset(tmp_path / "a.nc").o3, same.o3)
    assert len(same.time) == 366
    assert not np.array_equal(same.o3, other.o3)


def test_chlorine_opens_an_ozone_hole_in_spring_and_thins_the_upper_stratosphere():
    clean, chlorinated = (mloz.synth(years=1, latitudes=9, longitudes=1, chlorine=c).o3.squeeze("lon") for c in (1, 3))
    change = (chlorinated / clean - 1).groupby("time.month").mean()
    antarctic = change.sel(lat=-80).sel(lev=19e3, method="nearest")
    assert antarctic.sel(month=10) < -0.4
    assert antarctic.sel(month=slice(1, 7)).min() > -0.15
    assert -0.2 < change.sel(lat=40).sel(lev=42e3, method="nearest").mean() < -0.1
    assert abs(change.sel(lat=0).sel(lev=19e3, method="nearest")).max() < 0.02


def test_synth_replaces_only_its_own_file(tmp_path):
    small = {"years": 1, "latitudes": 1, "longitudes": 1}
    for seed in (1, 2):
        mloz.synth(tmp_path / "own.nc", seed=seed, **small).close()
    (tmp_path / "other.nc").write_text("mine")
    with pytest.raises(mloz.MlozError, match="overwrite"):
        mloz.synth(tmp_path / "other.nc", **small)
    assert (tmp_path / "other.nc").read_text() == "mine"
    assert "o3" in mloz.synth(tmp_path / "other.nc", overwrite=True, **small)


@pytest.mark.parametrize(("name", "value"), [("chlorine", 0.5), ("co2", np.nan), ("years", 0), ("seed", -1)])
def test_synth_names_a_value_out_of_range(name, value):
    with pytest.raises(mloz.MlozError, match=f"{name}.*not {value}"):
        mloz.synth(**{name: value})
