import numpy as np
import pytest
import xarray as xr

import mloz
from builders import monthly_means, on_pressure, record, saved, scaled

GLOBE = {"lat": np.arange(-80.0, 81, 20), "lon": np.arange(0.0, 360, 30)}


def smooth(days=360, heights=None, calendar="360_day", **grid):
    """Ozone with a strong annual cycle that is linear in height and latitude, so interpolation is exact."""
    heights = np.linspace(2e3, 50e3, 7) if heights is None else heights
    data = record(days, **GLOBE | grid, heights=heights, calendar=calendar)
    season = 1 + 0.3 * np.sin(2 * np.pi * (data.time.dt.month - 1) / 12)
    place = (1 + data.lev / 10e3) * (1 + data.lat / 200) * (1 + 0.2 * np.cos(np.radians(data.lon)))
    return data.assign(o3=data.o3.copy(data=(1e-6 * season * place).transpose(*data.o3.dims).values.astype("f4")))


def test_a_known_bias_drift_and_response():
    data = record(days=1080, lat=(-60.0, 0.0, 60.0), lon=(0.0, 180.0))
    reference = on_pressure(data).assign(o3=lambda data: data.o3.copy(data=np.full(data.o3.shape, 1e-6)))
    decades = xr.DataArray((np.arange(1080) - 539.5) / 3600, {"time": data.time})
    run = scaled(reference, o3=1.05 + 0.2 * decades).isel(lon=[0])
    metrics = mloz.score_runs(run, reference, forced=scaled(run, o3=2), forced_against=scaled(reference, o3=2))
    layer = metrics.sel(layer="100-10 hPa", region="whole")
    assert (layer.bias, layer.drift) == pytest.approx((5, 20), rel=1e-3)
    assert layer.drift_uncertainty < 0.01
    # 1 ppmv through 1 hPa of air is 0.789 DU.
    assert layer.reference_column == pytest.approx(0.789 * float(reference.lev[0]), rel=1e-3)
    assert layer.column_drift == pytest.approx(0.2 * float(layer.reference_column), rel=1e-3)
    np.testing.assert_allclose(metrics.ozone_response - metrics.reference_ozone_response, 0.05, rtol=1e-3)


def test_other_grids_levels_calendars_and_dates():
    reference = smooth()
    finer = {"lat": np.arange(-87.5, 90, 5), "lon": np.arange(5.0, 360, 15), "heights": np.linspace(0, 40e3, 11)}
    run = scaled(smooth(days=730, calendar="noleap", **finer), o3=1.1).isel(
        time=slice(365, None), lat=slice(None, None, -1)
    )
    metrics = mloz.score_runs(run, reference)
    reached = metrics.level <= 40e3
    np.testing.assert_allclose(metrics.zonal_bias[reached], 10, atol=0.01)
    assert metrics.zonal_bias[~reached].isnull().all()
    np.testing.assert_allclose(metrics.column / metrics.reference_column, 1.1, rtol=1e-4)
    assert metrics.region.values.tolist() == ["whole", "tropics", "south_cap", "north_cap"]
    assert metrics.region_label[0] == "Global"
    # The run's series is interpolated to the reference's level.
    point = metrics.sel(point="0°, 180°, 26 km")
    assert float(point.series.mean() / point.reference_series.mean()) == pytest.approx(1.1, rel=0.02)


@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize(
    ("part", "label"),
    [
        ({"lat": [40.0, 60.0]}, "40°N to 60°N"),
        ({"lat": [45.0, 50.0, 55.0], "lon": [0.0, 30.0, 330.0]}, "45°N to 55°N, 30°W to 30°E"),
        ({"lat": [70.0, 75.0], "lon": [0.0, 30.0]}, "70°N to 75°N, 0° to 30°E"),
        ({"lat": [-5.0], "lon": [240.0]}, "5°S, 120°W"),
    ],
)
def test_a_part_of_the_globe_is_compared_with_the_same_part(part, label, swapped):
    metrics = mloz.score_runs(*[smooth(days=30, **part), smooth(days=30)][:: -1 if swapped else 1])
    np.testing.assert_allclose(metrics.zonal_bias, 0, atol=1e-3)
    assert metrics.lat.values.tolist() == part["lat"]
    assert metrics.region_label.values.tolist() == [label]


def test_zonal_means_are_set_beside_every_longitude():
    run = smooth(days=30)
    metrics = mloz.score_runs(run, run.mean("lon", keep_attrs=True).sel(lat=slice(-60, 60)))
    np.testing.assert_allclose(metrics.zonal_bias, 0, atol=1e-3)


def test_the_annual_cycle_is_no_bias():
    for days in (90, 450):
        metrics = mloz.score_runs(smooth(days, lon=[0.0]), smooth(lon=[0.0]))
        np.testing.assert_allclose(metrics.zonal_bias, 0, atol=1e-3)
    np.testing.assert_allclose(mloz.score_runs(smooth(90), smooth()).zonal_std_ratio, 1, rtol=1e-3)


def test_days_are_averaged_beside_months():
    daily = record(days=720)
    monthly = daily.resample(time="MS").mean(keep_attrs=True)
    np.testing.assert_allclose(mloz.score_runs(daily, monthly).zonal_std_ratio, 1, rtol=1e-3)
    assert mloz.score_runs(daily.isel(time=np.arange(720) % 30 < 2), monthly).zonal_std_ratio.isnull().all()


@pytest.mark.parametrize(("days", "compares"), [(23, False), (24, True)])
def test_standard_deviations_need_most_days_of_a_month(days, compares):
    daily = record(days=720)
    metrics = mloz.score_runs(daily.isel(time=np.arange(720) % 30 < days), monthly_means(daily))
    assert metrics.zonal_std_ratio.notnull().all() == compares


@pytest.mark.parametrize(
    ("run", "reference", "keywords", "message"),
    [
        (smooth(30, lat=[40.0, 50.0]), smooth(30, lat=[-40.0, -50.0]), {}, "no place in common"),
        (smooth(30), smooth(90).isel(time=slice(60, None)), {}, "no month of the year"),
        (smooth(30, heights=np.array([60e3, 70e3])), smooth(30), {}, "never have ozone at the same"),
        (on_pressure(smooth(30)), smooth(30), {}, "some on pressures"),
        (smooth(30, lat=[40.0, 50.0]), smooth(30), {"points": ["0,0,20km"]}, "lies outside the data"),
        (smooth(30), smooth(30), {"memory": "100MB"}, "too little"),
    ],
)
def test_what_cannot_be_compared_is_refused(run, reference, keywords, message):
    with pytest.raises(mloz.MlozError, match=message):
        mloz.score_runs(run, reference, **keywords)


def test_little_memory_gives_the_same_metrics(monkeypatch, started_groups):
    run, reference = (record(days=120, **GLOBE, seed=seed) for seed in (0, 1))
    whole = mloz.score_runs(run, reference)
    started_groups.clear()
    monkeypatch.setattr("mloz.runtime.memory.PROCESS_BYTES", 0)
    xr.testing.assert_allclose(mloz.score_runs(run, reference, memory="300kB"), whole, rtol=1e-4, atol=1e-3)
    assert len(started_groups) > 6  # of three fields


def test_each_side_has_its_own_reading_options(tmp_path):
    reference = smooth(60)
    run = reference.rename(o3="mine").assign(o3=scaled(reference, o3=2).o3)
    run = run.assign_coords(time=xr.date_range("2000-01-02", periods=60, calendar="360_day", use_cftime=True))
    cells = run.stack(cell=["lat", "lon"]).reset_index("cell")
    grid = saved(cells[["lat", "lon"]], tmp_path / "grid.nc")
    run = cells.drop_vars(["lat", "lon"])
    metrics = mloz.score_runs(run, reference, run_grid=grid, run_ozone="mine", run_stamp="end")
    np.testing.assert_allclose(metrics.zonal_bias, 0, atol=1e-3)
    metrics = mloz.score_runs(reference, run, ozone="o3", against_grid=grid, against_ozone="mine", against_stamp="end")
    np.testing.assert_allclose(metrics.zonal_bias, 0, atol=1e-3)
