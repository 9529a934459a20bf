"""A set on columns other than its own."""

from dataclasses import replace

import cftime
import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator

import made_up
import mloz
from mloz.geometry.coverage import covers
from mloz.geometry.grid import Grid
from mloz.storage import Header

HEIGHTS, DAY = made_up.heights(14), cftime.datetime(2000, 3, 5, calendar="360_day")
RECTILINEAR = Grid.regular(np.arange(-75.0, 90, 30), np.arange(15.0, 360, 30))
GRIDS = {
    "rectilinear": RECTILINEAR,
    "zonal": Grid.regular(np.arange(-75.0, 90, 30), np.zeros(1)),
    "cells": made_up.cells(90),
}


def ozone_at(engine, coefficients, lon, lat, warming=0.0, **options):
    levels = np.tile(HEIGHTS[:, None], len(lon))
    options = {"regrid": True, "extrapolate": True} | options  # these sets were never transferred
    host = mloz.Host(levels, "height", "360_day", "mol/mol", lon=lon, lat=lat, **options)
    stepper = mloz.stepper(coefficients, host, engine)
    stepper.step(DAY, 86400, made_up.mean_temperature(levels) + warming)
    return stepper.ozone()


@pytest.mark.parametrize("name", GRIDS)
def test_on_the_sets_own_columns_it_changes_nothing(engine, name):
    grid = GRIDS[name]
    coefficients = made_up.random_set(grid, HEIGHTS, stable=True)
    own = ozone_at(engine, coefficients, grid.lon, grid.lat, regrid=False)
    np.testing.assert_allclose(ozone_at(engine, coefficients, grid.lon, grid.lat), own, rtol=1e-6)


def test_means_are_bilinear_and_the_response_is_the_nearest_columns(engine):
    data = made_up.random_columns(RECTILINEAR, np.arange(len(RECTILINEAR)), HEIGHTS)
    random, trained = np.random.default_rng(0), data.ozone_mean.shape[1]
    lon, lat = random.uniform(-180, 180, 70), random.uniform(-75, 75, 70)

    def between(values, method="linear"):
        rows = values.reshape(6, 12, *values.shape[1:]).astype(float)
        axes = (np.arange(-75.0, 90, 30), np.arange(-15.0, 390, 30))
        return RegularGridInterpolator(axes, rows[:, np.r_[11, :12, 0]], method)((lat, lon % 360))

    anomaly = made_up.mean_temperature(HEIGHTS[:trained]) + 2 - between(data.temperature_mean)
    response = np.einsum(
        "ckj,cj->ck", between(data.coefficient, "nearest"), anomaly / between(data.temperature_scale, "nearest")
    )
    expected = between(data.ozone_mean) + between(data.ozone_scale, "nearest") * response
    ozone = ozone_at(engine, mloz.Coefficients.from_columns(Header("day", 1, {}), data), lon, lat, warming=2)
    np.testing.assert_allclose(ozone[:trained], expected.T, rtol=3e-6)


@pytest.mark.parametrize("name", GRIDS)
def test_the_climatology_has_no_steps(name):
    coefficients = made_up.random_set(GRIDS[name], HEIGHTS)
    along = np.linspace(0, 1, 4001)
    ozone = ozone_at("fortran", coefficients, 400 * along, 160 * along - 80, mode="climatology")[8]
    # Neighbouring columns of the set differ by up to 40%, and lie about 300 of these points apart.
    assert np.ptp(ozone) > 0.1 * ozone.mean()
    assert np.abs(np.diff(ozone)).max() < 0.005 * ozone.mean()


def test_a_level_below_ground_in_one_corner_does_not_spoil_its_neighbours(engine):
    data = made_up.random_columns(RECTILINEAR, np.arange(len(RECTILINEAR)), HEIGHTS)
    used, mean = data.predictor_used.copy(), data.temperature_mean.copy()
    used[1, 0] = 0
    results = []
    for mean[1, 0] in (250, 150):
        coefficients = mloz.Coefficients.from_columns(
            Header("day", 1, {}), replace(data, predictor_used=used, temperature_mean=mean.copy())
        )
        results.append(ozone_at(engine, coefficients, np.array([25.0]), np.array([-75.0])))
    np.testing.assert_array_equal(*results)


REGION = Grid.regular(np.arange(30.0, 61, 10), np.arange(0.0, 41, 10))
TILTED = Grid(REGION.lon + REGION.lat / 10, REGION.lat + REGION.lon / 10, place_kind="cells")


@pytest.mark.parametrize(
    ("grid", "lon", "lat"), [(REGION, 46, 40), (REGION, -6, 40), (REGION, 20, 66), (TILTED, 100, 40)]
)
def test_a_regional_set_is_not_stretched(engine, grid, lon, lat):
    coefficients = made_up.random_set(grid, HEIGHTS)
    assert np.isfinite(ozone_at(engine, coefficients, np.array([44.0, 20]), np.array([40.0, 50]))).all()
    with pytest.raises(mloz.MlozError, match=r"column 2, at .*lies outside the set's grid"):
        ozone_at(engine, coefficients, np.array([20.0, lon]), np.array([40.0, lat]))


def regional_mesh():
    cells = made_up.cells(3000)
    return cells.select(np.flatnonzero((np.abs(cells.lon - 40) < 35) & (np.abs(cells.lat - 45) < 20)))


@pytest.mark.parametrize(
    "grid",
    [
        regional_mesh(),
        TILTED,
        Grid.regular(np.arange(30.0, 61, 10), np.array([0.0, 5, 15, 40, 340, 355])),
        Grid.regular(np.arange(40.0, 86, 9), np.arange(0.0, 91, 10)),
        Grid.regular(np.arange(-60.0, 86, 29), np.arange(0.0, 360, 40)),
    ],
    ids=["mesh", "curvilinear", "uneven across 0", "region near a pole", "global but for a pole"],
)
def test_a_host_covers_the_same_places_as_the_commands(engine, grid):
    coefficients = made_up.random_set(grid, HEIGHTS)
    random = np.random.default_rng(0)
    near = random.integers(len(grid), size=3000)
    lon = grid.lon[near] + random.normal(0, 12, 3000)
    lat = np.clip(grid.lat[near] + random.normal(0, 12, 3000), -90, 90)
    covered = covers(grid, lon, lat)
    assert np.isfinite(ozone_at(engine, coefficients, lon[covered], lat[covered], mode="climatology")).all()
    # The host stops at its first uncovered column, so try those just beyond the edge one by one.
    distance, _ = Grid(lon[covered], lat[covered]).tree.query(Grid(lon[~covered], lat[~covered]).tree.data)
    just_beyond = np.flatnonzero(~covered)[np.argsort(distance)[:25]]
    assert len(just_beyond) == 25
    for point in just_beyond:
        with pytest.raises(mloz.MlozError, match="lies outside the set's grid"):
            ozone_at(engine, coefficients, lon[[point]], lat[[point]], mode="climatology", in_degrees=True)
