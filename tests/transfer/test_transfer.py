import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline, RegularGridInterpolator

import made_up
import mloz
from builders import HEIGHTS, record, saved
from mloz.geometry.grid import Grid
from mloz.geometry.regrid import interpolation_matrix

pytestmark = pytest.mark.filterwarnings("ignore:the host")
CONTROL = record(days=1081)


def with_temperature(data, values):
    return data.assign(ta=values.transpose(*data.ta.dims).assign_attrs(units="K"))


@given(rows=st.integers(2, 9), row_length=st.integers(3, 9), shift=st.floats(-180, 180))
def test_bilinear_equals_scipy_across_the_date_line(rows, row_length, shift):
    random = np.random.default_rng(0)
    lat, lon = np.linspace(90, -90, rows), np.round(shift + np.arange(row_length) * 360 / row_length, 3)
    field, east, north = (
        random.normal(size=(rows, row_length)),
        random.uniform(-180, 540, 50),
        random.uniform(-90, 90, 50),
    )
    scipy = RegularGridInterpolator((lat, np.append(lon, lon[0] + 360)), np.hstack([field, field[:, :1]]))
    ours = interpolation_matrix(Grid.regular(lat, lon), east, north, "source") @ field.ravel()
    np.testing.assert_allclose(ours, scipy((north, (east - lon[0]) % 360 + lon[0])), atol=1e-4)


def test_poles_cells_and_regions():
    grid, lon = made_up.lattice(36, 72), np.linspace(0, 360, 13)

    def smooth(lon, lat):
        return np.sin(np.radians(lat)) + np.cos(np.radians(lat)) * np.cos(np.radians(lon))

    for lat in (np.full(13, 90.0), np.full(13, -88.7)):
        np.testing.assert_allclose(
            interpolation_matrix(grid, lon, lat, "s") @ smooth(grid.lon, grid.lat), smooth(lon, lat), atol=2e-3
        )
    cells = made_up.cells(500)
    np.testing.assert_array_equal(interpolation_matrix(cells, cells.lon + 0.5, cells.lat, "s").toarray(), np.eye(500))
    europe = Grid.regular(np.arange(40.0, 60, 5), np.arange(-10.0, 30, 5))
    assert interpolation_matrix(europe, np.array([357.5]), np.array([42.0]), "s").nnz == 4
    with pytest.raises(mloz.MlozError, match="lies outside"):
        interpolation_matrix(europe, np.array([120.0]), np.array([42.0]), "s")


@pytest.mark.parametrize("seasonal", [False, True])
def test_a_biased_host_gives_back_the_sources_ozone_in_both_climates(engine, seasonal):
    cooling = xr.DataArray(np.linspace(2, -14, 8), dims="lev")
    forced = record(days=1081, seed=1)
    forced = with_temperature(forced, forced.ta + cooling).assign(o3=forced.o3.copy(data=1.2 * forced.o3.values))
    sets = [mloz.train(run, seasonal=seasonal) for run in (CONTROL, forced)]
    # The host is 6 K warmer and varies 1.4 times as much about each climate's mean.
    centres = [run.ta[:-1].astype(float).mean("time") for run in (CONTROL, forced)]
    hosts = [
        with_temperature(run, c + 6 + 1.4 * (run.ta - c)) for run, c in zip((CONTROL, forced), centres, strict=True)
    ]
    moved = [mloz.transfer(sets[0], hosts[0], is_control=True), mloz.transfer(sets[1], hosts[0], control=sets[0])]
    assert "16-32 km 1.400" in moved[1].header.provenance["transfer_scale_ratios"]
    assert [each.header.provenance["transfer_control"] for each in moved] == ["itself", "the coefficient set"]
    for source, run, transferred, host in zip(sets, (CONTROL, forced), moved, hosts, strict=True):
        difference = transferred.predict(host, engine=engine).o3 - source.predict(run).o3
        # The harmonics of the two source runs differ by sampling, and the host's stretch that too.
        assert (abs(difference).max("time") / run.o3.std("time")).max() < (0.15 if seasonal and run is forced else 2e-3)


def test_scalings_are_the_hosts_after_the_spline_over_whole_years(engine):
    heights = np.linspace(3e3, 70e3, 15)
    host = record(days=900, heights=heights, calendar="noleap", lat=(-20.0, 10.0, 30.0), lon=(10.0, 350.0), seed=2)[
        ["ta"]
    ]
    moved = mloz.transfer(mloz.train(CONTROL), host.isel(time=slice(20, None)), is_control=True)
    splined = CubicSpline(
        heights, host.ta.sel(time=slice("2000-02", "2002-01")).values.astype(float), axis=1, bc_type="natural"
    )(HEIGHTS[1:7])
    np.testing.assert_allclose(moved.columns().temperature_mean[:, 1:], splined.mean(axis=0).reshape(6, 6).T, rtol=1e-6)
    np.testing.assert_allclose(moved.columns().temperature_scale[:, 1:], splined.std(axis=0).reshape(6, 6).T, rtol=1e-5)
    result = moved.predict(host, engine=engine)
    assert result.lev.values.tolist() == heights.tolist()
    assert np.isfinite(result.o3).all()


def test_a_pooled_set_keeps_its_scales():
    pooled = mloz.train(runs=[CONTROL, with_temperature(CONTROL, CONTROL.ta - 10)], climatology_run=1)
    host = with_temperature(CONTROL, 1.1 * CONTROL.ta)
    moved = mloz.transfer(pooled, host, control=mloz.train(CONTROL)).columns()
    np.testing.assert_allclose(moved.temperature_scale, pooled.columns().temperature_scale)
    np.testing.assert_allclose(moved.temperature_mean - pooled.columns().temperature_mean, 24, atol=0.1)


def test_a_host_that_varies_less_is_warned_of():
    with pytest.warns(UserWarning, match="0.70 times .* --recalibrate mean"):
        mloz.transfer(mloz.train(CONTROL), with_temperature(CONTROL, 72 + 0.7 * CONTROL.ta), is_control=True)


def test_refusals_and_the_warning(cli, tmp_path):
    source, host = tmp_path / "c.nc", saved(CONTROL, tmp_path / "host.nc")
    mloz.train(CONTROL, source)
    result = cli("transfer", source, host, "--is-control", "-o", tmp_path / "moved.nc")
    assert "warning: the host has only 3 whole year(s)" in result.stderr
    assert "32-50 km 1.000" in result.stdout
    for arguments, options, cause in [
        ((source, host), {}, "--is-control"),
        ((source, host), {"is_control": True, "control": source}, "either"),
        ((tmp_path / "moved.nc", host), {"is_control": True}, "already transferred"),
        ((source, CONTROL.resample(time="MS").mean(keep_attrs=True)), {"is_control": True}, "has months"),
        ((source, CONTROL.isel(time=slice(300))), {"is_control": True}, "one whole year"),
        ((source, CONTROL.isel(lev=slice(5))), {"is_control": True}, "falls well short"),
        ((source, host), {"control": mloz.train(CONTROL, seasonal=True)}, "--seasonal"),
    ]:
        with pytest.raises(mloz.MlozError, match=cause):
            mloz.transfer(*arguments, **options)


def test_n96_to_the_real_icon_grid(real_data, tmp_path):
    cells = xr.open_dataset(next((real_data / "formats").glob("tas_Amon_ICON*")))
    n96 = made_up.lattice(144, 192)
    source = made_up.random_set(n96, HEIGHTS[2:])
    source.dataset["ozone_mean"][:] = 1e-6 * (3 + np.cos(np.radians(n96.lat)) * np.sin(np.radians(n96.lon)))[:, None]
    grid = Grid(cells.longitude.values, cells.latitude.values).with_dimensions()
    host = made_up.write_record(tmp_path / "host.nc", grid, np.linspace(10e3, 60e3, 7), range(360), ozone=False)
    moved = mloz.transfer(source, host, is_control=True)
    expected = 1e-6 * (3 + np.cos(np.radians(grid.lat)) * np.sin(np.radians(grid.lon)))
    np.testing.assert_allclose(moved.columns().ozone_mean[:, 0], expected, rtol=1e-4)
    assert moved.predict(host, period="2000-01-01").o3.shape == (1, 7, 20480)
