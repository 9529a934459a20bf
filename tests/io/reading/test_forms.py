"""The same data, written as different models and converters write it, gives the same result."""

import netCDF4
import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import mloz
from builders import HEIGHTS, assert_same_bits, record, saved
from mloz.io.reading import Archive, Reader
from reading_builders import DATA, MASS, as_cells, assert_reads_as_data, numeric_time, read, with_units

FORMS = {
    "xconv": DATA.rename(
        ta="temp", o3="field2101", time="t", lev="hybrid_ht", lat="latitude", lon="longitude"
    ).assign_coords(hybrid_ht=("hybrid_ht", HEIGHTS, {"units": "level"})),
    "iris": DATA.rename(ta="air_temperature", lev="model_level_number").assign_coords(
        model_level_number=np.arange(1, 9), level_height=("model_level_number", HEIGHTS, {"units": "m"})
    ),
    "capitals": DATA.rename(ta="T", o3="O3"),
    "standard names": DATA.rename(ta="x").assign(x=DATA.ta.assign_attrs(standard_name="air_temperature")),
    "with surface temperature": DATA.assign(
        tas=DATA.ta[:, 0].drop_vars("lev").assign_attrs(standard_name="air_temperature")
    ),
    "extra dimensions": DATA.expand_dims(member=[1], surface=[0.0]),
    "kilometres": DATA.assign_coords(lev=("lev", HEIGHTS / 1000, {"units": "km"})),
    "western longitudes": DATA.assign_coords(lon=(DATA.lon + 180) % 360 - 180).sortby("lon"),
    "cells": as_cells(DATA),
    "midnight": DATA.assign_coords(time=DATA.time.dt.floor("D")),
    "celsius": with_units("ta", "°C", offset=-273.15),
    "fahrenheit": with_units("ta", "degF", 1.8, -459.67),
    "micromoles": with_units("o3", "micromole mole-1", 1e6),
    "dry air": with_units("o3", "mol mol-1 dry"),
    "ug/g": with_units("o3", "µg/g", 1e6 * MASS),
    "scaled ratio": with_units("o3", "1e-9 mol mol-1", 1e9),
    "ppmv": with_units("o3", "ppmv", 1e6),
    "ppbv": with_units("o3", "ppbv", 1e9),
    "mole mole-1": with_units("o3", "mole mole-1"),
    "1e-6": with_units("o3", "1e-6", 1e6, standard_name="mole_fraction_of_ozone_in_air"),
    "kg kg**-1": with_units("o3", "kg kg**-1", MASS),
    "1 by mass": with_units("o3", "1", MASS, standard_name="mass_fraction_of_ozone_in_air"),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms(form, tmp_path):
    assert_reads_as_data(saved(FORMS[form], tmp_path / "run.nc"))
    assert_reads_as_data(FORMS[form])


@given(
    order=st.permutations(["time", "lev", "lat", "lon"]), flips=st.sets(st.sampled_from(["time", "lev", "lat", "lon"]))
)
def test_any_order_and_direction_trains_to_the_same_bits(order, flips):
    turned = DATA.transpose(*order).isel({dim: slice(None, None, -1) for dim in flips})
    assert_same_bits(mloz.train([turned[["ta"]], DATA[["o3"]]]), mloz.train(DATA))


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_zarr(tmp_path, zarr_format):
    DATA.to_zarr(
        tmp_path / "run.zarr", zarr_format=zarr_format, consolidated=False, encoding={"ta": {"chunks": (7, 3, 1, 2)}}
    )
    assert_reads_as_data(tmp_path / "run.zarr")


def test_many_files_packed_and_dated_differently_with_overlaps(tmp_path):
    for number, rows in enumerate((slice(60, 90), slice(0, 31), slice(30, 61))):
        packing = {
            "dtype": "int16",
            "scale_factor": 0.002 + number * 1e-4,
            "add_offset": 240.0 + number,
            "_FillValue": -32767,
        }
        time = {
            "units": ["days since 1850-01-01", "hours since 2000-02-01", "seconds since 1970-01-01"][number],
            "dtype": "f8",
        }
        part = DATA.isel(time=rows, lat=slice(None, None, -1 if number else 1))
        saved(
            part,
            tmp_path / f"part{number}.nc",
            encoding={"ta": packing, "time": time},
            format=["NETCDF4", "NETCDF3_CLASSIC"][number % 2],
        )
    for inputs in (tmp_path, str(tmp_path / "part*.nc"), [tmp_path / f"part{k}.nc" for k in (2, 0, 1, 0)]):
        assert_reads_as_data(inputs, rtol=1e-5)


def test_repeated_times_with_other_data_name_both_files(tmp_path):
    saved(DATA, tmp_path / "a.nc")
    saved(record(days=90, calendar="standard", seed=1).isel(time=[5]), tmp_path / "b.nc")
    with pytest.raises(mloz.MlozError, match=r"a\.nc and .*b\.nc hold different data for 2000-01-06"):
        read(tmp_path)


@pytest.mark.parametrize("attributes", [{"_FillValue": -999.0}, {"missing_value": 1e20}, {}])
def test_fill_values(tmp_path, attributes):
    path = saved(DATA, tmp_path / "run.nc", encoding={"o3": {"_FillValue": attributes.get("_FillValue")}})
    with netCDF4.Dataset(path, "a") as file:
        file.set_auto_mask(False)
        file["o3"].setncatts({name: np.float64(v) for name, v in attributes.items() if name == "missing_value"})
        file["o3"][3, 2] = next(iter(attributes.values()), netCDF4.default_fillvals["f4"])
    assert np.argwhere(np.isnan(read(path)[2]).all(axis=2)).tolist() == [[3, 2]]


def test_stamps_at_the_end_follow_the_bounds_or_the_option():
    late = numeric_time(DATA[["o3"]], np.arange(90) + 1.0)
    with pytest.raises(mloz.MlozError, match="stamp"):
        mloz.train([DATA[["ta"]], late])
    assert_same_bits(mloz.train([DATA[["ta"]], late], stamp="end"), mloz.train(DATA))
    bounded = late.assign(time_bnds=(("time", "nv"), np.arange(90)[:, None] + [0.0, 1.0]))
    assert_same_bits(mloz.train([DATA[["ta"]], bounded]), mloz.train(DATA))


def test_icon_dates_and_grid_file(tmp_path):
    cells = as_cells(DATA).isel(lev=slice(None, None, -1)).rename(ta="temp", lev="height")
    stamps = DATA.time.dt.strftime("%Y%m%d.5").values.astype(float)
    output = numeric_time(cells.drop_vars(["clon", "clat"]), stamps, "day as %Y%m%d.%f").assign_coords(
        height=np.arange(1.0, 9)
    )
    heights = HEIGHTS + np.arange(6)[:, None] * 100
    grid = xr.Dataset(
        {"z_mc": (("level", "cell"), heights.T[::-1], {"units": "m"})},
        {n: ("cell", cells[n].values, cells[n].attrs) for n in ("clon", "clat")},
    )
    run = saved(output, tmp_path / "run.nc")
    assert_reads_as_data(run, positions=heights, grid=saved(grid, tmp_path / "grid.nc"), first_record="mean")
    with pytest.raises(mloz.MlozError, match="positions with --grid"):
        read(run)
    with pytest.raises(mloz.MlozError, match="heights or pressures with --grid"):
        read(run, grid=saved(grid.drop_vars("z_mc"), tmp_path / "flat.nc"), first_record="mean")


@pytest.mark.parametrize(("first_hour", "stamp"), [(0, None), (3, None), (6, "end")])
def test_sub_daily_data_is_averaged_to_whole_days(first_hour, stamp):
    steps = DATA.isel(time=np.arange(362) // 4 % 90)
    steps["ta"] = (steps.ta + xr.DataArray(np.resize([3.0, -1, -4, 2], 362), dims="time")).assign_attrs(units="K")
    assert_reads_as_data(numeric_time(steps, first_hour + 6 * np.arange(362), "hours since 2000-01-01"), stamp=stamp)


def test_hybrid_height_and_pressure(tmp_path):
    b, orography = np.linspace(0.9, 0, 8), np.arange(6.0).reshape(2, 3) * 400
    hybrid = DATA.assign(b=("lev", b), orog=(("lat", "lon"), orography, {"units": "m"}))
    hybrid.lev.attrs |= {"formula_terms": "a: lev b: b orog: orog"}
    assert_reads_as_data(hybrid, positions=HEIGHTS + b * orography.reshape(6, 1))
    with pytest.raises(mloz.MlozError, match=r"need 'orog'.*--grid"):
        read(hybrid.drop_vars("orog"))

    a, surface = np.linspace(0.05, 0.001, 8), 9e4 + 100 * DATA.ta[:, 0].drop_vars("lev")
    cam = DATA.assign(hyam=("lev", a), hybm=("lev", b), P0=1e5, PS=surface.assign_attrs(units="Pa"))
    cam = cam.assign_coords(
        lev=("lev", 1000 * (a + b), {"units": "hPa", "formula_terms": "a: hyam b: hybm p0: P0 ps: PS"})
    )
    expected = 1e5 * a + b * surface.astype(float).mean("time").values.reshape(6, 1)
    assert_reads_as_data(saved(cam.isel(lev=slice(None, None, -1)), tmp_path / "cam.nc"), positions=expected)


@pytest.mark.parametrize("calendar", ["standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day"])
def test_every_calendar_even_in_the_first_century(calendar, tmp_path):
    dates = xr.date_range("0004-02-01T12:00", periods=90, calendar=calendar, use_cftime=True)
    path = saved(DATA.assign_coords(time=dates), tmp_path / "run.nc")
    predicted = mloz.train(path, period="4-02-20:4").predict(path, tmp_path / "o3.nc")
    assert predicted.time.values[:-1].tolist() == dates[1:].tolist()


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        (with_units("o3", "mol mol-1", standard_name="mass_fraction_of_ozone_in_air"), "mole or a mass fraction"),
        (with_units("o3", "ppm", 1e6), "mole or a mass fraction"),
        (DATA.expand_dims(member=[1, 2]), "member, lev"),
        (DATA.assign(temp=DATA.ta), "ta and temp"),
        (DATA.isel(time=slice(None, None, 5)), "step of 5 days"),
        (DATA.assign_coords(time=np.arange(90)), "time axis has the units"),
        ([DATA[["ta"]], record(days=90)[["o3"]]], "calendars differ"),
        ([DATA[["ta"]], DATA[["o3"]].assign_coords(lat=[-40, 51])], "grids differ"),
        ([DATA[["ta"]], DATA[["o3"]].resample(time="MS").mean(keep_attrs=True)], "time steps differ"),
        ([DATA.isel(time=slice(40)), DATA.isel(time=slice(40, None), lev=slice(7))], "levels differ"),
    ],
)
def test_what_is_open_is_refused(inputs, cause):
    with pytest.raises(mloz.MlozError, match=cause):
        mloz.train(inputs)


def test_gaps_are_reported(cli, tmp_path):
    printed = cli("inspect", saved(DATA.drop_isel(time=[10, 11]), tmp_path / "run.nc")).stdout
    assert "1 gap(s) in time: 2000-01-10 to 2000-01-13" in printed


def test_a_file_can_be_rewritten_once_it_has_been_read(tmp_path):
    # Positions this many are read on demand, which reopens the file.
    count = 70_000
    cells = {
        "lon": ("cell", np.linspace(0, 359, count), {"units": "degrees_east"}),
        "lat": ("cell", np.linspace(-89, 89, count), {"units": "degrees_north"}),
    }
    data = DATA[["ta"]].isel(time=[0, 1], lat=0, lon=0, drop=True).expand_dims(cell=count).assign_coords(cells)
    archive = Archive(saved(data, tmp_path / "ta.nc"))
    assert len(archive.temperature().grid) == count
    saved(DATA, tmp_path / "ta.nc")
    assert len(Archive(tmp_path / "ta.nc").temperature().grid) == 6


def test_groups(tmp_path):
    path = saved(DATA.coords.to_dataset(), tmp_path / "run.nc")
    DATA[["ta"]].drop_vars(DATA.coords).to_netcdf(path, mode="a", group="model/daily")
    DATA[["o3"]].to_netcdf(path, mode="a", group="Merged")
    assert_reads_as_data(path)
    with_units("o3", "ppmv", 2e6)[["o3"]].to_netcdf(path, mode="a", group="Other")
    with pytest.raises(mloz.MlozError, match="Merged/o3 or Other/o3"):
        read(path)
    assert_reads_as_data(path, ozone="Merged/o3")


@pytest.mark.parametrize(
    ("name", "start", "command"),
    [("a.grib", b"GRIB\0\0\0\2", "cdo -f nc4"), ("a.pp", b"\0\0\1\0", "iris.save"), ("a.pp", b"\0\1\0\0", "iris.save")],
)
def test_other_formats_get_the_command_that_converts_them(tmp_path, name, start, command):
    (tmp_path / name).write_bytes(start + bytes(2000))
    for inputs in (tmp_path / name, tmp_path):
        with pytest.raises(mloz.MlozError, match=f"{command}.*{name}.nc"):
            Archive(inputs)


def test_a_tiny_file_that_declares_a_huge_grid_is_refused_before_the_grid_is_made(tmp_path):
    with netCDF4.Dataset(tmp_path / "huge.nc", "w") as file:
        for name, size in (("time", 1), ("lev", 8), ("cell", 10**9)):
            file.createDimension(name, size)
        file.createVariable("time", "f8", "time").units = "days since 2000-01-01"
        file["time"][:] = 0
        for name in ("lat", "lon"):
            file.createVariable(name, "f8", "cell", chunksizes=[1000])
        file.createVariable("ta", "f4", ("time", "lev", "cell"), chunksizes=[1, 1, 1000]).units = "K"
    with pytest.raises(mloz.MlozError, match="1,000,000,000 columns of 8 levels"):
        Archive(tmp_path / "huge.nc", memory=500_000_000).temperature()


def test_blocks_stay_as_they_were_read(tmp_path):
    for start in range(0, 90, 7):
        saved(DATA.isel(time=slice(start, start + 7)), tmp_path / f"{start}.nc")
    with Reader(Archive(tmp_path).temperature()) as reader:
        blocks = [block for _, block in reader.blocks(10)]
    np.testing.assert_array_equal(np.concatenate(blocks), DATA.ta.values.reshape(90, 8, 6))


def test_two_fields_open_each_file_once_and_leave_none_open(tmp_path, monkeypatch):
    for start in range(0, 90, 9):
        saved(DATA.isel(time=slice(start, start + 9)), tmp_path / f"{start}.nc")
    archive, opened, open_file = Archive(tmp_path), [], netCDF4.Dataset
    fields = archive.temperature(), archive.ozone()
    monkeypatch.setattr(netCDF4, "Dataset", lambda path: opened.append(open_file(path)) or opened[-1])
    with Reader(fields[0]) as temperature, Reader(fields[1]) as ozone:
        blocks = [second for _, (_, second) in zip(temperature.blocks(40), ozone.blocks(40), strict=True)]
    np.testing.assert_array_equal(np.concatenate(blocks), DATA.o3.values.reshape(90, 8, 6))
    assert [file.isopen() for file in opened] == [False] * 10
