import json
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import mloz
from builders import saved
from mloz import surface
from mloz.surface.data.samples import SEASON, Samples, geographic
from mloz.surface.model.attribution import shap_values
from mloz.surface.model.splits import split_samples
from surface_world import DRIVERS, NOISE, surface_world

WORLD, FUTURE = surface_world(24, 36, 11), surface_world(24, 36, 3, future=True)
SMALL = surface_world(8, 12, 4)


def model_output(world):
    return world.drop_vars(["reference", "truth"])


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    path = tmp_path_factory.mktemp("surface") / "model.nc"
    return surface.train([model_output(WORLD), WORLD[["reference", "truth"]]], path, model="o3", reference="reference")


def test_held_out_years_are_near_the_noise_floor(trained):
    assert "whole years held out: 2014 to test" in trained.notes[-1]
    assert trained.scores["network"]["rmse"] < 1.1 * NOISE
    assert list(trained.scores)[1:] == ["no correction", "monthly mean bias of each site", "ridge", "gradient boosting"]
    bias = WORLD.o3 - WORLD.reference
    miss = bias[-12:].groupby("time.month") - bias[:-24].groupby("time.month").mean()
    assert trained.scores["monthly mean bias of each site"]["rmse"] == pytest.approx(
        float(np.sqrt((miss**2).mean())), rel=1e-4
    )


def test_predictors_and_scalings_come_from_the_models_training_years(trained):
    names = [each.name for each in trained.model.predictors]
    assert len(names) == 23
    assert "truth" not in names
    assert trained.model.ranges.high[names.index("tracer_01")] == WORLD.tracer_01[:-24].max()


def test_inspect_describes_the_model(trained, cli):
    assert "Bias: o3 minus reference, in ppb" in cli("inspect", trained.model.path).stdout


def test_seasons_run_from_midwinter_in_each_hemisphere():
    months = np.array([0, 3, 6, 11])
    assert geographic(SEASON, np.full(4, 50.0), None, months).tolist() == [0, 3, 6, 1]
    assert geographic(SEASON, np.full(4, -50.0), None, months).tolist() == [6, 3, 0, 5]


def test_the_corrected_change_is_closer_to_the_truth(trained, cli, tmp_path):
    present, future = (saved(model_output(world), tmp_path / f"{k}.nc") for k, world in enumerate((WORLD, FUTURE)))
    cli("surface", "correct", trained.model.path, present, "--future", future, "-o", tmp_path / "out.nc")
    changes = json.loads((tmp_path / "out.changes/metrics.json").read_text())["change"]
    assert list(changes) == ["globe", "North America", "Europe", "East Asia", "South Asia"]

    def summer_change(name):
        summers = [world[name].groupby("time.season").mean().sel(season="JJA") for world in (FUTURE, WORLD)]
        return float((summers[0] - summers[1]).weighted(np.cos(np.radians(WORLD.lat))).mean())

    found = changes["globe"]["JJA"]
    assert found["raw"] == pytest.approx(summer_change("o3"), rel=1e-4)
    assert abs(found["corrected"] - summer_change("truth")) < 0.2 * abs(found["raw"] - summer_change("truth"))
    result = xr.load_dataset(tmp_path / "out.future.nc")
    np.testing.assert_allclose(result.ozone_corrected, FUTURE.o3 - result.ozone_bias, atol=1e-4)


def test_metrics_need_no_report(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    changes = surface.correct(trained.model, SMALL, future=SMALL.assign(o3=SMALL.o3 + 1), period=slice(2004, 2007))
    assert changes.changes["change"]["globe"]["annual"]["raw"] == pytest.approx(1, abs=1e-4)
    assert len(surface.explain(trained.model, SMALL, sets=2)["importance"]["all"]) == 23
    assert not list(tmp_path.iterdir())


def test_other_units_are_converted_or_refused_by_name(trained):
    year = model_output(WORLD).isel(time=slice(12))

    def changed(name, factor, offset, units):
        return year.assign({name: (year[name].astype(float) * factor + offset).assign_attrs(units=units)})

    expected = surface.correct(trained.model, year).data
    assert not expected.outside_training_range.any()
    np.testing.assert_allclose(
        surface.correct(trained.model, changed("temperature", 1, -273.15, "degC")).data.ozone_bias,
        expected.ozone_bias,
        atol=1e-3,
    )
    by_mass = surface.correct(trained.model, changed("o3", 1.65682e-9, 0, "kg kg-1")).data.ozone_bias
    np.testing.assert_allclose(by_mass / 1.65682e-9, expected.ozone_bias, atol=1e-3)
    assert by_mass.units == "kg kg-1"
    for inputs, cause in [
        (changed("humidity", 1, 0, "kg/kg"), "humidity .* cannot be converted"),
        (changed("temperature", 1, -273.15, "K"), "temperature .* another unit"),
        (year.drop_vars("nox"), "needs nox"),
    ]:
        with pytest.raises(mloz.MlozError, match=cause):
            surface.correct(trained.model, inputs)


def test_flags_gaps_and_the_floor(trained):
    month = model_output(WORLD).isel(time=[0]).copy(deep=True)
    month.humidity[0, 0, 0], month.nox[0, 0, 1], month.o3[0, 12] = 150, np.nan, 0
    result = surface.correct(trained.model, month).data.isel(time=0)
    assert result.outside_training_range[0, :3].values.tolist() == [1, 0, 0]
    assert np.argwhere(result.ozone_corrected.isnull().values).tolist() == [[0, 1]]
    assert result.ozone_corrected.min() == 0


def test_shap_values_add_up_to_the_prediction(trained):
    low, high = trained.model.ranges.low[:, None], trained.model.ranges.high[:, None]
    points, background = (
        low + (high - low) * np.random.default_rng(n).uniform(0.2, 0.8, (23, n)).astype("f4") for n in (15, 20)
    )
    values, base = shap_values(trained.model, points, background, seed=0)
    np.testing.assert_allclose(values.sum(axis=0) + base, trained.model.bias(points), atol=1e-4)
    assert base == pytest.approx(trained.model.bias(background).mean(), abs=1e-4)


def test_shap_ranks_the_planted_drivers_first(trained, tmp_path):
    metrics = surface.explain(trained.model, model_output(WORLD), folder=tmp_path, land_mask="land", sets=12)
    importance = metrics["importance"]
    assert set(list(importance["all"])[:4]) == set(DRIVERS)
    assert importance["all"]["temperature"]["sign"] == "positive"
    assert importance["land"]["nox"]["percent"] > importance["ocean"]["nox"]["percent"]
    assert metrics["sensitivity"]["temperature"]["mean"] > 0.3
    assert "between a predictor and its own SHAP values" in (tmp_path / "report.html").read_text()


def test_two_scenarios_are_refused_with_a_remedy_that_the_command_has(trained):
    with pytest.raises(mloz.MlozError, match="keep separate experiments apart") as refusal:
        surface.correct(trained.model, SMALL, future=[SMALL, SMALL.assign(o3=SMALL.o3 + 1)])
    assert "--run" not in refusal.value.for_shell


def test_a_reference_on_another_grid_and_calendar_with_the_same_name(tmp_path):
    lat, lon = np.linspace(-90, 90, 19), np.arange(-180.0, 180, 20)
    reference = xr.DataArray(
        np.broadcast_to(1e-9 * (40 + lat / 10)[:, None], (48, 19, 18)).copy(),
        {"time": pd.date_range("2005-01-01", periods=48, freq="MS"), "latitude": lat, "longitude": lon},
        attrs={"units": "mol mol-1"},
    )
    reference[0] = np.nan
    result = surface.train(
        model_output(SMALL), model="o3", reference="o3", reference_files=reference.to_dataset(name="o3")
    )
    assert "Samples: 3,360; skipped 96 gaps" in result.notes[2]
    bias = (SMALL.o3 - (40 + SMALL.lat / 10))[-12:]
    assert result.scores["no correction"]["rmse"] == pytest.approx(float(np.sqrt((bias**2).mean())), rel=1e-5)


@pytest.mark.parametrize(("kind", "group"), [("stations", "site"), ("years", "month")])
def test_held_out_groups_share_nothing_with_training(kind, group):
    samples = Samples(np.zeros((1, 2400)), np.zeros(2400), site=np.arange(2400) % 20, month=np.arange(2400) // 20)
    parts = [
        set(getattr(samples, group)[rows] // (12 if kind == "years" else 1))
        for rows in split_samples(samples, kind, 0)[:3]
    ]
    assert [len(part) for part in parts] == ([8, 1, 1] if kind == "years" else [16, 2, 2])
    assert len(set.union(*parts)) == sum(map(len, parts))


def test_stations_are_collocated_by_position_and_month(tmp_path):
    lat, lon = (xr.DataArray(values, dims="site") for values in ([-30.0, 5, 44, 51], [100.0, 200, 10, 320]))
    rows = (SMALL.o3.astype(float).interp(lat=lat, lon=lon) - 3).to_dataframe("Obs (ppb)").reset_index()
    rows["date"] = [f"{time.year}-{time.month:02d}-10" for time in rows.pop("time")]
    rows.to_csv(tmp_path / "stations.csv", index=False)
    result = surface.train([model_output(SMALL), tmp_path / "stations.csv"], model="o3", reference="obs")
    assert "Samples: 192" in result.notes[2]
    assert result.scores["no correction"]["rmse"] == pytest.approx(3, abs=1e-3)


def test_correcting_needs_none_of_the_extra(trained, shell, tmp_path):
    run = saved(model_output(SMALL), tmp_path / "run.nc")
    script = "import sys, mloz; mloz.train, mloz.evaluate; mloz.surface.correct(*sys.argv[1:]); print(*sys.modules)"
    loaded = set(shell(sys.executable, "-c", script, trained.model.path, run).split())
    assert "mloz.surface.model" in loaded
    assert not loaded & {"jax", "optax", "shap", "sklearn"}
