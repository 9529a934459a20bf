import numpy as np
import pytest
import xarray as xr

import made_up
import mloz
from mloz.geometry.coverage import covers, is_stations
from mloz.geometry.grid import Grid

RANDOM = np.random.default_rng(0)
LON = np.append(RANDOM.uniform(0, 360, 20000), [0, 0])
LAT = np.append(np.degrees(np.arcsin(RANDOM.uniform(-1, 1, 20000))), [-90, 90])
EUROPE = Grid.regular(np.arange(40.0, 61, 2), np.arange(-10.0, 31, 2))


def tilted(grid, degrees=20):
    """The same cells about another pole: a curvilinear grid that has lost its dimensions, as in a set."""
    east, north, tilt = np.radians(grid.lon), np.radians(grid.lat), np.radians(degrees)
    x, y, z = np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)
    x, z = x * np.cos(tilt) - z * np.sin(tilt), x * np.sin(tilt) + z * np.cos(tilt)
    return Grid(np.degrees(np.arctan2(y, x)) % 360, np.degrees(np.arcsin(z)), place_kind="cells")


@pytest.mark.parametrize(
    "grid",
    [
        made_up.rectilinear_grid(36, 72),
        Grid.regular(np.degrees(np.arcsin(np.polynomial.legendre.leggauss(48)[0])), np.arange(0.0, 360, 3.75)),
        Grid.regular(np.arange(-85.0, 90, 10), np.zeros(1)),
        made_up.cells(500),
        tilted(made_up.rectilinear_grid(90, 180)),
    ],
    ids=["rectilinear", "gaussian", "zonal means", "cells", "curvilinear"],
)
def test_a_global_grid_covers_the_globe(grid):
    assert covers(grid, LON, LAT).all()


def test_real_icon_grids_cover_the_globe(real_data):
    fine = xr.load_dataset(next((real_data / "formats").glob("tas_Amon_ICON*")))
    coarse = xr.load_dataset(real_data / "icon/icon_grid_R02B01.nc")
    assert covers(Grid(fine.longitude.values, fine.latitude.values, place_kind="cells"), LON, LAT).all()
    assert covers(
        Grid(np.degrees(coarse.clon.values), np.degrees(coarse.clat.values), place_kind="cells"), LON, LAT
    ).all()


def test_a_regional_rectilinear_grid_ends_at_the_edges_of_its_cells():
    lon, lat = np.array([349.1, 348.8, 30.9, 31.2, 0, 0, 0, 0]), np.array([50, 50, 50, 50, 39.1, 38.8, 60.9, 61.2])
    assert covers(EUROPE, lon, lat).tolist() == [True, False] * 4


def test_a_regional_mesh_ends_within_a_cell_or_two():
    points = tilted(Grid(LON, LAT))
    inside = covers(tilted(EUROPE), points.lon, points.lat)
    wider = Grid.regular(np.arange(38.0, 63, 2), np.arange(-14.0, 35, 2))
    assert inside[covers(EUROPE, LON, LAT)].all()
    assert not inside[~covers(wider, LON, LAT)].any()


@pytest.mark.parametrize("count", [1, 5, 40, 2000])
def test_stations_stand_for_themselves(count):
    stations = Grid(LON[:count], LAT[:count], place_kind="stations")
    assert is_stations(stations)
    assert covers(stations, stations.lon, stations.lat).all()
    assert not covers(stations, stations.lon[:1] + 1, stations.lat[:1]).any()


@pytest.mark.parametrize("places", [made_up.cells(500), Grid(LON[:40], LAT[:40])], ids=["even", "scattered"])
def test_how_evenly_places_lie_does_not_decide_what_they_are(places):
    unknown = Grid(places.lon, places.lat)
    assert covers(unknown, places.lon, places.lat).all()
    for question in (lambda: covers(unknown, places.lon + 1, places.lat), lambda: is_stations(unknown)):
        with pytest.raises(mloz.MlozError, match="--places cells or --places stations"):
            question()
