"""What is data, and what is missing."""

import os

import netCDF4
import numpy as np
import pytest
import xarray as xr

import mloz
from builders import saved
from mloz.io.reading import Archive
from reading_builders import DATA, assert_reads_as_data, numeric_time, read, values_of, with_units

PPBV = with_units("o3", "ppbv", 1e9)


def stored(tmp_path, name, values, **attributes):
    data = DATA.assign({name: (DATA[name].dims, values, attributes)})
    return saved(data, tmp_path / "run.nc", encoding={name: {"_FillValue": None}})


def missing_steps(inputs, name="o3"):
    values = read(inputs)[1 if name == "ta" else 2]
    assert np.isnan(values).any(axis=(1, 2)).tolist() == np.isnan(values).all(axis=(1, 2)).tolist()
    return np.flatnonzero(np.isnan(values).any(axis=(1, 2))).tolist()


@pytest.mark.parametrize(
    ("code", "limits"),
    [
        (25000, {"valid_range": [0, 2e4]}),
        (25000, {"valid_min": 0.0, "valid_max": 2e4}),
        (25000, {"valid_max": 19999.5}),
        (-1, {"valid_min": 0}),
        (999999, {"valid_min": 12.3456, "valid_max": 9876.54}),
        (-999, {}),
        (-99, {}),
    ],
)
def test_codes_outside_the_valid_range_are_missing(tmp_path, code, limits):
    values = PPBV.o3.values.copy()
    values[3:60] = code
    assert missing_steps(stored(tmp_path, "o3", values, units="ppbv", **limits)) == list(range(3, 60))


@pytest.mark.parametrize(
    ("code", "limits"),
    [
        (-32767, {}),
        (30000, {"valid_range": np.int16([-20000, 20000])}),
        (30000, {"valid_range": np.float32([150, 290])}),
    ],
)
def test_packed_data(tmp_path, code, limits):
    values = np.round((DATA.ta.values - 240) / 0.002).astype("i2")
    values[3] = code
    path = stored(tmp_path, "ta", values, units="K", scale_factor=0.002, add_offset=240.0, **limits)
    assert missing_steps(path, "ta") == [3]
    if limits:
        assert missing_steps(xr.load_dataset(path), "ta") == [3]


def test_the_extremes_of_one_file_do_not_cut_the_records_joined_to_it():
    extremes = {
        name: {"valid_min": DATA[name][0].min().values, "valid_max": DATA[name][0].max().values} for name in DATA
    }
    joined = DATA.assign({name: DATA[name].assign_attrs(extremes[name]) for name in DATA})
    assert_reads_as_data(joined.assign_attrs(history="XCONV V1.94 03-May-2018"))
    assert_reads_as_data(joined, convention="xconv")
    assert_reads_as_data(joined, attribute=["ta:valid_range=100,400", "o3:valid_min=", "o3:valid_max="])
    with pytest.raises(mloz.MlozError, match="--attribute ta:valid_range"):
        read(joined)


@pytest.mark.parametrize("highest", [252.0, 252.1234])
def test_limits_mean_the_same_whether_they_are_round_or_not(highest):
    limited = DATA.assign(ta=DATA.ta.assign_attrs(valid_min=200.0, valid_max=highest))
    assert 0 < (DATA.ta > highest).mean() < 0.05
    with pytest.raises(mloz.MlozError, match="--attribute"):
        read(limited)
    assert_reads_as_data(limited, convention="xconv")
    coded = limited.assign(ta=limited.ta.clip(max=251).where(DATA.time != DATA.time[3], 300))
    assert missing_steps(coded.assign(ta=coded.ta.assign_attrs(limited.ta.attrs)), "ta") == [3]


@pytest.mark.parametrize(
    "data",
    [with_units("o3", "ppmv", 1e6, valid_range=[0, 1]), with_units("o3", "ppmv", 1e6, offset=-3)],
    ids=["limits left from other units", "anomalies"],
)
def test_much_varied_data_is_never_silently_dropped(data):
    with pytest.raises(mloz.MlozError, match="is valid in 'ppmv'"):
        values_of(Archive(data).ozone())


@pytest.mark.parametrize("version", ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"])
@pytest.mark.parametrize("records", [["time"], []])
def test_a_classic_file_that_lacks_one_byte_is_refused(tmp_path, version, records):
    data = numeric_time(DATA, np.arange(90) + 0.5).assign_attrs(history="x" * 8001, numbers=np.arange(3, dtype="i2"))
    data = data.assign(flag=("time", np.ones(90, "i2")))[["flag", "ta", "o3"]]
    path = tmp_path / "run.nc"
    with netCDF4.Dataset(path, "w", format=version) as file:
        file.setncatts(data.attrs)
        for dim, size in data.sizes.items():
            file.createDimension(dim, None if dim in records else size)
        for name, variable in data.variables.items():
            file.createVariable(name, variable.dtype, variable.dims).setncatts(variable.attrs)
        for name, variable in data.variables.items():
            file[name][:] = variable.values
    assert_reads_as_data(path)
    os.truncate(path, path.stat().st_size - 1)
    with pytest.raises(mloz.MlozError, match="truncated"):
        Archive(path)


def test_predictions_are_marked(tmp_path):
    predicted = mloz.train(DATA).predict(DATA, tmp_path / "o3.nc")
    assert Archive(tmp_path / "o3.nc").ozone().predicted_in == [str(tmp_path / "o3.nc")]
    assert Archive(predicted.o3).ozone().predicted_in == ["the dataset"]
    assert Archive(DATA).ozone().predicted_in == []
