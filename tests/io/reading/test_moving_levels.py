"""Where the levels are on each day or month."""

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import mloz
from builders import monthly_means, saved
from mloz.io.reading import Archive, LevelReader
from moving_builders import DIMS, FORMS, fixed_run, height_of, moving_run
from reading_builders import DATA, temperature_of, values_of

STANDARD = 1e5 * np.exp(-np.arange(8.0))


def levels_of(field, rows=slice(None)):
    with LevelReader(field) as reader:
        return reader.read(rows)


@pytest.mark.parametrize("form", FORMS)
@given(st.integers(0, 10), st.integers(0, 40), st.permutations(range(6)))
def test_any_part_of_a_field_has_its_own_levels(form, first_row, first_level, columns):
    run, positions = moving_run(form)
    field = temperature_of(run).at_rows(slice(first_row, None)).at_levels(slice(first_level, None))
    found = levels_of(field.at_columns(np.array(columns[:4])), slice(1, None)).positions
    np.testing.assert_allclose(found, positions[first_row + 1 :, first_level:, columns[:4]], rtol=1e-6)


def test_levels_that_are_repeated_for_each_step_do_not_move():
    run, positions = moving_run("heights")
    run.z_mc.values[:] = run.z_mc.values[0]
    field = temperature_of(run)
    assert field.motion is None
    np.testing.assert_allclose(levels_of(field).positions, positions[:1])
    assert "which move with z_mc" in temperature_of(moving_run("heights")[0]).describe()


def test_the_logarithm_of_surface_pressure():
    run, positions = moving_run("hybrid")
    run = run.drop_vars("ps").assign(lnsp=np.log(run.ps.astype(float)).drop_attrs(deep=False))
    np.testing.assert_allclose(levels_of(temperature_of(run)).positions, positions, rtol=2e-6)


def test_half_levels_above_the_ground():
    run, positions = moving_run("heights")
    half = run.z_mc.rename(lev="half").assign_attrs(long_name="half level height above ground")
    orography = xr.full_like(run.ta.isel(time=0, lev=0, drop=True), 500).assign_attrs(units="m")
    data = run[["ta"]].isel(lev=slice(-1)).assign(z_ifc=half, orog=orography)
    expected = 500 + (positions[:, 1:] + positions[:, :-1]) / 2
    np.testing.assert_allclose(levels_of(temperature_of(data)).positions, expected, rtol=1e-6)


def test_days_take_their_months_levels_and_months_the_mean_of_their_days():
    run, positions = moving_run("field", 90, "day")
    months, means = monthly_means(run), positions.reshape(3, 30, -1, 6).mean(axis=1)
    months["time"] = months.indexes["time"].shift(15, "D")
    daily = temperature_of([run[["ta"]], months[["pres"]]])
    np.testing.assert_allclose(levels_of(daily, slice(25, 65)).positions, means.repeat(30, 0)[25:65], rtol=1e-6)
    np.testing.assert_allclose(levels_of(temperature_of([months[["ta"]], run[["pres"]]])).positions, means, rtol=1e-6)


def test_a_step_without_levels_is_refused_unless_a_grid_file_gives_their_mean(tmp_path):
    run, positions = moving_run("field")
    half_year = run[["pres"]].isel(time=slice(6))
    with pytest.raises(mloz.MlozError, match=r"does not say where they are at 2001-07.*--period.*--grid"):
        LevelReader(temperature_of([run[["ta"]], half_year]))
    grid = saved(half_year, tmp_path / "pres.nc")
    found = levels_of(temperature_of(run[["ta"]], grid=grid)).positions
    np.testing.assert_allclose(found, positions[None, :6].mean(axis=1), rtol=1e-6)
    found = levels_of(temperature_of(run[["ta"]], grid=grid, period="2001-02:2001-04")).positions
    np.testing.assert_allclose(found, positions[1:4], rtol=1e-6)


def test_levels_that_cross_on_one_day_are_refused():
    run, _ = moving_run("field")
    run.pres.values[4, 20, 1, 1] = run.pres.values[4, 21, 1, 1]
    with pytest.raises(mloz.MlozError, match="repeat or cross at 2001-05"):
        levels_of(temperature_of(run), slice(2, 8))


def test_a_value_whose_level_has_no_position_is_missing():
    run = fixed_run("field", STANDARD)
    heights = height_of(STANDARD)[:, None, None] + 50 * np.arange(12.0)[:, None, None, None] + np.zeros((3, 2))
    expected = heights.reshape(12, 8, 6).copy()
    heights[3, :2, 0, 1] = np.nan
    field = temperature_of(run.assign(altitude=(DIMS, heights, {"units": "m"})), "height")
    levels = levels_of(field)
    np.testing.assert_allclose(levels.positions, expected, atol=15)  # the gap moves the mean distance by 11 m
    assert np.argwhere(np.isnan(levels.blank(values_of(field)))).tolist() == [[3, 0, 1], [3, 1, 1]]


def test_ozone_of_exactly_zero_is_a_gap_aloft_but_not_near_the_ground():
    data = DATA.copy(deep=True)
    data.o3.values[10:20, :, 0, 0] = 0
    expected = data.o3.values.reshape(90, 8, 6).copy()
    expected[10:20, 2:, 0] = np.nan  # from 14 km up
    np.testing.assert_array_equal(values_of(Archive(data).ozone()), expected)
    assert not np.isnan(data.o3).any()
