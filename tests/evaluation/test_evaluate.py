import json
import re

import numpy as np
import pytest
import xarray as xr
from sklearn.metrics import r2_score

import mloz
from builders import on_pressure, record, saved

DATA = record(days=1080, lat=(-60.0, 0.0, 60.0), lon=(0.0, 180.0))
SET = mloz.train(DATA, period="2000")
AREA = xr.DataArray([0.25, 0.5, 0.25], {"lat": DATA.lat})


def scaled(data, **factors):
    return data.assign({name: (data[name] * factor).assign_attrs(data[name].attrs) for name, factor in factors.items()})


def test_metrics_equal_a_plain_calculation(tmp_path):
    data = DATA.copy(deep=True)
    data.o3.values[np.random.default_rng(0).random(data.o3.shape) < 0.1] = np.nan
    metrics = mloz.evaluate(SET, data, tmp_path, period="2001:")
    assert metrics == json.loads((tmp_path / "metrics.json").read_text())
    assert (metrics["overlaps_training"], metrics["warnings"]) == (False, [])

    ours, truth = xr.align(SET.predict(data, period="2001:").o3.astype(float), data.o3.astype(float))
    ours = ours.where(truth.notnull())
    pairs = zip(*(field[:, :7].values.reshape(719, -1).T for field in (truth, ours)), strict=True)
    r2 = [r2_score(t[~np.isnan(t)], p[~np.isnan(t)]) for t, p in pairs]
    assert metrics["skill"]["all"]["median_r2"] == pytest.approx(np.median(r2), rel=1e-4)
    rmse = 1e6 * np.sqrt(((ours - truth)[:, :7] ** 2).mean("time").weighted(AREA).mean())
    assert metrics["skill"]["all"]["rmse_ppmv"] == pytest.approx(float(rmse), rel=1e-4)
    bias = 100 * (ours.mean("time").mean("lon") / truth.mean("time").mean("lon") - 1)
    np.testing.assert_allclose(metrics["zonal"]["bias_percent"], bias, atol=1e-3)
    np.testing.assert_allclose(
        metrics["zonal"]["std_ratio"], np.sqrt(ours.var("time").mean("lon") / truth.var("time").mean("lon")), rtol=1e-3
    )
    z = abs(data.ta[360:-1, :7] - data.ta[:359, :7].mean("time")) / data.ta[:359, :7].std("time")
    assert metrics["inputs_outside_range"]["beyond_3_sigma"] == pytest.approx(
        float((z > 3).weighted(AREA).mean()), rel=0.02
    )


def test_the_climatology_baseline_is_a_set_without_regressions(tmp_path):
    flat = mloz.Coefficients(SET.dataset.assign(status=SET.dataset.status * 0 + 2))
    error = (flat.predict(DATA, period="2001:").o3 - DATA.o3)[:, :7].astype(float)
    found = mloz.evaluate(SET, DATA, tmp_path, period="2001:")["skill"]["all"]["climatology_rmse_ppmv"]
    assert found == pytest.approx(1e6 * float(np.sqrt((error**2).mean("time").weighted(AREA).mean())), rel=1e-4)


def test_overlap_is_prominent_and_names_stay_text(cli, tmp_path):
    name = "<img src=x onerror=alert(1)>"
    SET.save(tmp_path / f"{name}.nc")
    run = saved(DATA.rename(o3="o3<b>"), tmp_path / "<script>.nc")
    result = cli(
        "evaluate", tmp_path / f"{name}.nc", run, "--ozone", "o3<b>", "--point", "0,10,25km", "-o", tmp_path / "report"
    )
    page = (tmp_path / "report/report.html").read_text()
    assert "359 of the 1,079 days scored overlap the training period" in result.stderr
    assert page.index("overlap the training period") < page.index("<h2>")
    assert not re.search("<script|<b>|<img src=x", page)
    assert "&lt;script&gt;" in page
    assert {source[:26] for source in re.findall('src="([^"]*)', page)} == {"data:image/svg+xml;base64,"}


def test_the_response_with_a_forced_run(tmp_path):
    forced = scaled(DATA, o3=1.1, ta=0.9)
    metrics = mloz.evaluate(
        SET, DATA, tmp_path, forced=forced, forced_coefficients=mloz.train(forced, period="2000"), period="2001:"
    )
    assert metrics["response"]["ozone"]["largest_ppmv"] == pytest.approx(0.68, abs=0.01)
    assert abs(metrics["response"]["ozone"]["largest_error_ppmv"]) < 0.01
    assert metrics["response"]["temperature"]["largest_K"] == pytest.approx(-24, abs=0.1)
    assert "extrapolating" in mloz.evaluate(SET, forced, tmp_path, period="2001:")["warnings"][0]


@pytest.mark.filterwarnings("ignore:the host has only")
def test_a_transferred_set_on_the_hosts_levels(tmp_path):
    moved = mloz.transfer(SET, DATA, is_control=True, period="2000")
    own, transferred = (mloz.evaluate(each, DATA, tmp_path, period="2001:")["skill"]["all"] for each in (SET, moved))
    assert transferred == pytest.approx(own, rel=0.02)


def test_two_runs_with_a_known_bias_drift_and_column(cli, tmp_path):
    reference = on_pressure(DATA).assign(o3=lambda data: data.o3.copy(data=np.full(data.o3.shape, 1e-6)))
    decades = xr.DataArray((np.arange(1080) - 539.5) / 3600, {"time": DATA.time})
    run = scaled(reference, o3=1.05 + 0.2 * decades).isel(lon=[0])
    paths = [
        saved(data, tmp_path / f"{k}.nc")
        for k, data in enumerate((run, reference, scaled(run, o3=2), scaled(reference, o3=2)))
    ]
    cli("evaluate", paths[0], "--against", paths[1], "--forced", paths[2], "--forced-against", paths[3], "-o", tmp_path)
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    layer = metrics["climate"]["100-10 hPa"]
    assert (layer["bias_percent"], layer["drift_percent_per_decade"]) == pytest.approx((5, 20), rel=1e-3)
    # 1 ppmv through 1 hPa of air is 0.789 DU.
    assert metrics["column"]["reference_du"] == pytest.approx(0.789 * float(reference.lev[0]), rel=1e-3)
    assert metrics["response"]["ozone"]["largest_error_ppmv"] == pytest.approx(0.05, rel=1e-3)


def test_real_data_with_gaps(real_data, tmp_path):
    path = real_data / "paired/erai_gozcards_monthly.nc"
    skill = mloz.evaluate(mloz.train(path, period=":2006"), path, tmp_path, period="2007:")["skill"]["100-10 hPa"]
    assert 0.6 < skill["median_r2"] < 0.9
