"""Files that the real CDO and NCO have been through."""

import numpy as np
import pytest
import xarray as xr

from builders import record
from reading_builders import DATA, assert_reads_as_data, labels, numeric_time, temperature_of, values_of

DAILY = numeric_time(DATA, np.arange(90) + 0.5)


def snapshots(per_day):
    """Their daily means are DATA. As in a model's output, a last snapshot ends the last day."""
    step = np.arange(90 * per_day + 1)
    data = DATA.isel(time=step // per_day % 90)
    swing = xr.DataArray(3 * np.cos(2 * np.pi * step / per_day), dims="time")
    return numeric_time(
        data.assign(ta=(data.ta + swing).assign_attrs(units="K")), step * 24.0 / per_day, "hours since 2000-01-01"
    )


@pytest.mark.parametrize("per_day", [2, 4, 24])
def test_cdo_daymean(tool, per_day):
    assert_reads_as_data(tool("cdo daymean", snapshots(per_day)))


@pytest.mark.parametrize(
    "command",
    [
        "cdo daymean",
        "cdo -a copy",
        "cdo -a settime,00:00:00",
        "cdo -f nc2 invertlat",
        "cdo -f nc5 invertlev",
        "cdo -f nc4 -z zip sellonlatbox,-180,180,-90,90",
        "cdo setgridtype,curvilinear",
        "cdo setgridtype,unstructured",
        "cdo setreftime,1990-01-01,00:00:00,1month",
        "ncpdq -a time,lon,-lev,lat",
        "ncks -G deep/down -4",
        "ncks -3",
    ],
)
def test_the_same_data(tool, command):
    assert_reads_as_data(tool(command, DAILY))


def test_packing(tool):
    for command in ("ncpdq -P all_new", "cdo pack"):
        assert_reads_as_data(tool(command, DAILY.drop_encoding().assign(o3=DAILY.o3.astype(float))), rtol=1e-4)


@pytest.mark.parametrize("command", ["ncrcat", "cdo mergetime"])
def test_joined_files_whose_limits_are_the_first_one_s_extremes(tool, command):
    first = DAILY.isel(time=slice(3))
    first["ta"] = first.ta.assign_attrs(valid_min=first.ta.min().values, valid_max=first.ta.max().values)
    first.ta.attrs["source"] = "Unified Model Output (Vn10.7):"  # as xconv marks its fields
    assert_reads_as_data(tool(command, first, DAILY.isel(time=slice(3, None))))


def test_monthly_means(tool):
    expected = DATA.ta.resample(time="MS").mean().values.reshape(3, 8, 6)
    for source in (DAILY, snapshots(4).isel(time=slice(-1))):
        field = temperature_of(tool("cdo monmean", source))
        assert labels(field) == ["2000-01", "2000-02", "2000-03"]
        np.testing.assert_allclose(values_of(field), expected, rtol=1e-6)
    # The two days of a month that had barely begun make no monthly mean.
    assert labels(temperature_of(tool("cdo monmean", DAILY.isel(time=slice(62))))) == ["2000-01", "2000-02"]


@pytest.mark.parametrize("command", ["cdo ymonmean", "cdo ymonmean -monmean"])
def test_cdo_climatologies(tool, command):
    years = record(days=900)
    field = temperature_of(tool(command, years))
    assert (field.times.months % 12).tolist() == list(range(12))
    np.testing.assert_allclose(
        values_of(field), years.ta.groupby("time.month").mean().values.reshape(12, 8, 6), rtol=1e-6
    )


def test_icon_s_monthly_means_through_cdo(tool):
    ends = [(2001 + month // 12) * 1e4 + (month % 12 + 1) * 100 + 1 for month in range(25)]
    run = numeric_time(DATA.isel(time=slice(25)), ends, "day as %Y%m%d.%f").assign_attrs(title="ICON simulation")
    for command in ("cdo mergetime", "cdo -r mergetime", "ncrcat"):
        field = temperature_of(
            tool(command, run.isel(time=slice(13)), run.isel(time=slice(13, None))), first_record="initial"
        )
        assert (labels(field)[0], labels(field)[-1]) == ("2001-01", "2002-12")
    field = temperature_of(tool("cdo ymonmean", run.isel(time=slice(1, None))))
    assert (field.times.months % 12).tolist() == list(range(12))
    np.testing.assert_allclose(values_of(field), DATA.ta.values[1:25].reshape(2, 12, 8, 6).mean(axis=0), rtol=1e-6)


@pytest.mark.parametrize(
    ("command", "kept"),
    [("cdo copy", slice(None)), ("cdo sellevel,0,3,4,5,6", slice(2, 6)), ("cdo invertlev", slice(None))],
)
def test_cdo_s_hybrid_levels(tool, command, kept):
    ap = np.array([0, 100, 1e3, 5e3, 15e3, 20e3, 15e3, 5e3, 0])
    b = np.array([0, 0, 0, 0, 0, 0.1, 0.4, 0.8, 1])
    full = {name: (values[1:] + values[:-1]) / 2 for name, values in (("ap", ap), ("b", b))}
    level = {"standard_name": "hybrid_sigma_pressure", "long_name": "hybrid level at layer midpoints", "units": "level"}
    level |= {
        "formula": "hyam hybm (mlev=hyam+hybm*aps)",
        "formula_terms": "ap: hyam b: hybm ps: aps",
        "positive": "down",
    }
    data = DAILY.isel(lev=slice(None, None, -1)).assign_coords(lev=("lev", np.arange(1.0, 9), level))
    data = data.assign(
        hyai=("nhyi", ap, {"units": "Pa"}),
        hybi=("nhyi", b),
        hyam=("nhym", full["ap"], {"units": "Pa"}),
        hybm=("nhym", full["b"]),
        aps=(("time", "lat", "lon"), np.full((90, 2, 3), 9e4), {"units": "Pa"}),
    )
    field = temperature_of(tool(command, data))
    np.testing.assert_allclose(field.levels.positions[0], (full["ap"] + 9e4 * full["b"])[kept][::-1], rtol=1e-6)
    np.testing.assert_array_equal(values_of(field), data.ta.values[:, kept][:, ::-1].reshape(90, -1, 6))
