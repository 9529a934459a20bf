"""Output that the real CDO and NCO can work on."""

import netCDF4
import numpy as np
import pytest
import xarray as xr
from scipy.spatial import ConvexHull

import made_up
import mloz
from builders import record
from mloz.geometry.grid import on_sphere
from mloz.io.reading import Archive


@pytest.fixture(scope="module")
def mesh_run():
    """A run on triangles of unequal size, whose corners only its grid file has; and the triangles' areas."""
    vertices = made_up.cells(30)
    points = on_sphere(vertices.lon, vertices.lat)
    triangles = ConvexHull(points).simplices
    a, b, c = points[triangles].transpose(1, 0, 2)
    volume = np.einsum("ij,ij->i", a, np.cross(b, c))
    triangles[volume < 0] = triangles[volume < 0, ::-1]  # anticlockwise
    area = 2 * np.arctan2(np.abs(volume), 1 + (a * b + b * c + c * a).sum(axis=1))
    x, y, z = (a + b + c).T
    grid = xr.Dataset(attrs={"uuidOfHGrid": "ee2de080-a6c9-5fd9-9824-75cf10358e6e"})
    for name, centres, corners in (
        ("clon", np.arctan2(y, x), vertices.lon),
        ("clat", np.arctan2(z, np.hypot(x, y)), vertices.lat),
    ):
        grid[name] = ("cell", centres, {"units": "radian", "bounds": f"{name}_vertices"})
        grid[f"{name}_vertices"] = (("cell", "nv"), np.radians(corners[triangles]))
    run = record(days=90, lat=[0.0], lon=np.arange(len(area))).isel(lat=0, drop=True).drop_vars("lon")
    return run.rename(lon="ncells"), grid, area


def test_cdo_averages_and_remaps_output_on_a_mesh(mesh_run, tool, tmp_path):
    run, grid, area = mesh_run
    path = tmp_path / "o3.nc"
    predicted = mloz.train(run, grid=grid).predict(run, path, grid=grid).load()
    predicted.close()
    assert predicted.attrs["uuidOfHGrid"] == grid.attrs["uuidOfHGrid"]
    expected = np.average(predicted.o3, weights=area, axis=-1)
    np.testing.assert_allclose(xr.load_dataset(tool("cdo fldmean", path)).o3.squeeze(), expected, rtol=1e-5)
    remapped = xr.load_dataset(tool("cdo fldmean -remapcon,r36x18", path))
    np.testing.assert_allclose(remapped.o3.squeeze(), expected, rtol=1e-3)


def test_nco_joins_output_along_time(tool, tmp_path):
    run = record(days=90)
    coefficients = mloz.train(run)
    parts = [tmp_path / "first.nc", tmp_path / "second.nc"]
    for path, period in zip(parts, (":2000-01", "2000-02:"), strict=True):
        coefficients.predict(run, path, period=period).close()
    with netCDF4.Dataset(parts[0]) as file:
        assert file.dimensions["time"].isunlimited()
    xr.testing.assert_equal(xr.load_dataset(tool("ncrcat", *parts)).o3, coefficients.predict(run).o3)


def test_an_exported_climatology_keeps_the_mesh(mesh_run, tool, tmp_path):
    _, grid, area = mesh_run
    year = record(days=366, lat=[0.0], lon=np.arange(len(area))).isel(lat=0, drop=True).drop_vars("lon")
    mloz.train(year.rename(lon="cell"), tmp_path / "set.nc", grid=grid)
    exported = mloz.export_climatology(tmp_path / "set.nc", tmp_path / "o3.nc").load()
    exported.close()
    assert exported.attrs["uuidOfHGrid"] == grid.attrs["uuidOfHGrid"]
    expected = np.average(exported.o3, weights=area, axis=-1)
    averaged = xr.load_dataset(tool("cdo fldmean", tmp_path / "o3.nc"))
    np.testing.assert_allclose(averaged.o3.squeeze(), expected, rtol=1e-5)


def test_monthly_means_that_xarray_takes_of_output_can_be_dated(tmp_path):
    run = mloz.synth(years=1, latitudes=2, longitudes=1)
    run[["ta"]].resample(time="MS").mean(keep_attrs=True).to_netcdf(tmp_path / "means.nc")
    times = Archive(tmp_path / "means.nc").temperature().times
    assert (times.label(0), times.label(-1)) == ("2000-01", "2000-12")
