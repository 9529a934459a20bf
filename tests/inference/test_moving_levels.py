"""`predict`, `transfer` and `verify` on levels that move or end at the ground, against a host and SciPy."""

from datetime import timedelta
from functools import cache

import numpy as np
import pytest
import xarray as xr
from scipy.interpolate import CubicSpline

import mloz
from builders import saved
from mloz.geometry.levels import Levels, upward
from mloz.inference.runner import RecordRunner
from mloz.io.reading import Archive, ReadOptions
from mloz.runtime.memory import PROCESS_BYTES
from mloz.transferring.host_record import HostRecord
from moving_builders import FORMS, LAT, LON, NOMINAL, SURFACE, by_column, fixed_run, host_set, moving_run

host_set = cache(host_set)
STANDARD = 100 * np.array([1000, 925, 850, 700, 600, 500, 400, 300, 200, 100, 50, 30, 10, 5, 2, 1, 0.5, 0.3])
WANTED = [400, 100, 20, 3]  # hPa


def predict(coefficients, data, **options):
    return mloz.predict(coefficients, data, extrapolate=True, **options)


def in_a_host(coefficients, days, temperature, positions, columns=None):
    """(time, level, column) ozone from a host that sets its levels each day."""
    options = {"columns": columns, "moving_levels": True, "extrapolate": True, "allow_unsafe": True}
    model = mloz.stepper(coefficients, mloz.Host(positions[0], coefficients.vertical, "360_day", "mol/mol", **options))
    ozone = []
    for noon, kelvin, levels in zip(days, temperature, positions, strict=True):
        model.set_levels(levels)
        model.step(noon + timedelta(hours=12), 86400, kelvin.astype(float))
        ozone.append(model.ozone())
    return np.array(ozone)


def interpolated(ozone, pressure, hectopascals):
    result = np.empty((len(ozone), len(hectopascals), ozone.shape[2]))
    for step, column in np.ndindex(len(ozone), ozone.shape[2]):
        own = -np.log(pressure[step, :, column])
        result[step, :, column] = np.interp(-np.log(100 * np.array(hectopascals)), own, ozone[step, :, column])
    return result


def splined(temperature, positions, predictors):
    """(time, predictor, column) by SciPy, from the levels that have a value."""
    result = np.empty((len(temperature), *predictors.positions.T.shape))
    for step, column in np.ndindex(len(temperature), temperature.shape[2]):
        known = ~np.isnan(temperature[step, :, column])
        own = upward(positions[step, known, column], predictors.vertical)
        spline = CubicSpline(own, temperature[step, known, column], bc_type="natural", extrapolate=False)
        result[step, :, column] = spline(upward(predictors.positions[column], predictors.vertical))
    return result


def with_ground(steps, step):
    """Temperature on pressure levels, missing below a ground whose pressure changes from step to step."""
    run = fixed_run("field", STANDARD, steps, step)
    surface = 1e5 * SURFACE * np.random.default_rng(0).uniform(0.95, 1.05, (steps, 1, len(LAT), len(LON)))
    run.ta.values[STANDARD[:, None, None] > surface] = np.nan
    return run


@pytest.mark.parametrize("form", FORMS)
def test_predict_gives_a_hosts_ozone_on_each_days_levels(form, engine, tmp_path):
    run, positions = moving_run(form, 40, "day", seed=1)
    result = predict(host_set(form), saved(run, tmp_path / "run.nc"), output=tmp_path / "o3.nc", engine=engine)
    expected = in_a_host(host_set(form), run.time.values, by_column(run.ta), positions)
    np.testing.assert_allclose(by_column(result.o3), expected, rtol=1e-4)
    written = result.o3.coords["altitude" if form == "heights" else "air_pressure"]
    np.testing.assert_allclose(by_column(written), positions, rtol=1e-6)
    assert Archive(tmp_path / "o3.nc").ozone().motion is not None


@pytest.mark.parametrize("form", ["field", "hybrid"])
def test_pressure_levels_are_taken_from_each_days_own(form):
    run, positions = moving_run(form, 59, "day", seed=1)
    expected = interpolated(by_column(predict(host_set(form), run).o3), positions, WANTED)
    daily = predict(host_set(form), run, pressure_levels=WANTED).o3
    np.testing.assert_allclose(daily.values.reshape(59, 4, 6), expected, rtol=2e-4)
    monthly = predict(host_set(form), run, pressure_levels=WANTED, monthly=True).o3
    np.testing.assert_allclose(monthly, daily.resample(time="MS").mean(), rtol=1e-5)


def test_pressure_levels_from_heights_that_move():
    """Each day alone has fixed levels."""
    run, _ = moving_run("heights", 3, "day")
    together = predict(host_set("heights"), run, pressure_levels=WANTED).o3
    for day in range(3):
        alone = predict(host_set("heights"), run.isel(time=[day]), pressure_levels=WANTED).o3
        np.testing.assert_allclose(together[day], alone[0], rtol=1e-4)


def test_monthly_means_have_the_months_levels():
    run, _ = moving_run("field", 59, "day")
    daily, monthly = (predict(host_set("field"), run, monthly=each).reset_coords() for each in (False, True))
    for name in ("o3", "air_pressure"):
        np.testing.assert_allclose(monthly[name], daily[name].resample(time="MS").mean(), rtol=1e-5)


def test_a_set_on_the_models_own_levels_moves_with_them():
    run, positions = moving_run("hybrid", 48)
    trained = mloz.train(run, workers=1)
    result = predict(trained, run)
    np.testing.assert_allclose(by_column(result.air_pressure), positions, rtol=1e-6)
    on_pressures = predict(trained, run, pressure_levels=[990, *WANTED]).o3.values.reshape(48, 5, 6)
    np.testing.assert_allclose(on_pressures, interpolated(by_column(result.o3), positions, [990, *WANTED]), rtol=2e-4)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("options", [{}, {"monthly": True, "pressure_levels": WANTED}])
def test_lazy_input_gives_the_same(form, options):
    run, _ = moving_run(form, 400, "day")
    lazy = predict(host_set(form), run.chunk(time=70), **options)
    assert lazy.o3.chunks is not None
    xr.testing.assert_equal(lazy.compute(), predict(host_set(form), run, **options))


def test_each_member_has_its_own_levels():
    runs = [moving_run("field", seed=seed)[0] for seed in range(2)]
    ensemble = xr.concat(runs, "member")
    for data in (ensemble, ensemble.chunk()):
        result = predict(host_set("field"), data)
        for member, run in enumerate(runs):
            alone = predict(host_set("field"), run)
            np.testing.assert_array_equal(result.o3[member], alone.o3)
            np.testing.assert_array_equal(result.air_pressure[member], alone.air_pressure)


@pytest.mark.parametrize("gappy", [False, True])
def test_bands_of_columns_change_no_bit(gappy):
    run = with_ground(40, "day") if gappy else moving_run("field", 40, "day")[0]
    runner = RecordRunner(host_set("field"), Archive(run).temperature(), None)

    def ozone(column_bytes):
        bands = [
            np.concatenate([block.ozone for block in blocks])
            for _, blocks in runner.bands(PROCESS_BYTES + 30_000_000, lambda share: None, column_bytes)
        ]
        return len(bands), np.concatenate(bands, axis=-1)

    (few, whole), (many, parts) = ozone(0), ozone(10_000_000)
    assert few < many
    np.testing.assert_array_equal(parts, whole)


def test_a_column_with_ground_is_that_of_a_host_that_ends_there(engine):
    run = with_ground(5, "day")
    temperature, result = by_column(run.ta), by_column(predict(host_set("field"), run, engine=engine).o3)
    buried = np.isnan(temperature).sum(axis=1)
    assert len(np.unique(buried)) > 3
    for day, column in np.ndindex(buried.shape):
        first = buried[day, column]
        kelvin, levels = temperature[[day], first:, column, None], STANDARD[None, first:, None]
        expected = in_a_host(host_set("field"), run.time.values[[day]], kelvin, levels, [column])[0, :, 0]
        np.testing.assert_allclose(result[day, :, column], np.pad(expected, (first, 0), "edge"), rtol=1e-4)


@pytest.mark.parametrize("form", [*FORMS, "ground"])
def test_transfer_splines_each_day_from_its_own_levels(form):
    if form == "ground":
        run, positions = with_ground(360, "day"), np.broadcast_to(STANDARD[:, None], (360, len(STANDARD), 6))
    else:
        run, positions = moving_run(form, 360, "day")
    heights = np.linspace(100, 50e3, 30)
    vertical, wanted = ("height", heights) if form == "heights" else ("pressure", 1e5 * np.exp(-heights / 7e3))
    predictors = Levels(vertical, np.tile(wanted, (6, 1)))
    expected = splined(by_column(run.ta), positions, predictors).reshape(12, 30, -1, 6).mean(axis=1)
    reached = ~np.isnan(expected).any(axis=0)
    record = HostRecord(Archive(run).temperature(), predictors)
    assert not reached.all()
    means = record.monthly_means(lambda share: None)
    np.testing.assert_array_equal(~np.isnan(means[0]), reached)
    np.testing.assert_allclose(means[:, reached], expected[:, reached], atol=1e-3)


@pytest.mark.parametrize("form", FORMS)
def test_verify_follows_levels_of_every_form(form):
    run, positions = moving_run(form, 8, "day")
    ozone = in_a_host(host_set(form), run.time.values, by_column(run.ta), positions)
    in_file_order = ozone if form == "hybrid" else ozone[:, ::-1]
    run.o3.values[1:] = in_file_order[:-1].reshape(7, len(NOMINAL), len(LAT), len(LON))
    assert mloz.verify(host_set(form), run).differences.max() < 1e-5
    assert mloz.verify(host_set(form), run.isel(time=[0, 1, 2, 6, 7])).agrees


def test_transfer_from_icons_output(real_data):
    folder = real_data / "icon" / "mountains"
    files = sorted((folder / "restart_year").glob("mon_*.nc"))
    stored = xr.concat([xr.load_dataset(file, decode_times=False)[["temp", "pres"]] for file in files], "time")
    # The files begin in May. A time axis with bounds says that the first record is a mean too.
    bounds = xr.date_range("2000-05", periods=13, freq="MS").values
    stored = stored.assign_coords(time=("time", bounds[1:], {"bounds": "time_bnds"}))
    stored["time_bnds"] = (("time", "bnds"), np.column_stack([bounds[:-1], bounds[1:]]))
    field = Archive(stored, ReadOptions(grid=folder / "grids" / "R2B1.nc")).temperature()
    predictors = Levels("pressure", np.tile(100 * np.geomspace(300, 1, 20), (320, 1)))
    expected = splined(stored.temp.values[:, ::-1], stored.pres.values[:, ::-1].astype(float), predictors)
    found = HostRecord(field, predictors).monthly_means(lambda share: None)
    np.testing.assert_allclose(found, np.roll(expected, 4, axis=0), atol=1e-3)
