"""The other conventions, how they are chosen, and the user's own attributes."""

import numpy as np
import pytest
import xarray as xr

import mloz
from builders import HEIGHTS, saved
from mloz.io import conventions
from mloz.io.reading import Archive, ReadOptions
from reading_builders import DATA, MASS, assert_reads_as_data, labels, numeric_time, read, temperature_of

SURFACE = np.array([[6.5e4] * 3, [1e5] * 3])
A = np.array([0, 100, 1e3, 5e3, 15e3, 20e3, 15e3, 5e3, 0])  # Pa, on half levels from the top
B = np.array([0, 0, 0, 0, 0, 0.1, 0.4, 0.8, 1])
HALF_LEVELS = A + B * SURFACE.reshape(6, 1)
PRESSURES = ((HALF_LEVELS[:, 1:] + HALF_LEVELS[:, :-1]) / 2)[:, ::-1]
TOP_FIRST = DATA.isel(lev=slice(None, None, -1))


def on_reference_pressures(long_name="ref full pressure level"):
    attributes = {"units": "mb", "long_name": long_name, "positive": "down"}
    return TOP_FIRST.rename(lev="pfull").assign_coords(pfull=("pfull", PRESSURES[-1, ::-1] / 100, attributes))


def test_ufs():
    run = on_reference_pressures().rename(ta="tmp", o3="o3mr").assign_attrs(ak=A, bk=B)
    run["o3mr"] = (run.o3mr.astype(float) * MASS).assign_attrs(units="kg/kg")
    run["pressfc"] = (("lat", "lon"), SURFACE, {"units": "pa"})
    assert_reads_as_data(run, positions=PRESSURES)


def test_reference_pressures_are_not_taken_for_every_columns():
    with pytest.raises(mloz.MlozError, match="hybrid levels with no formula"):
        read(on_reference_pressures())
    assert_reads_as_data(on_reference_pressures("pressure"), positions=PRESSURES[-1])


def test_cam_monthly_means_without_their_bounds():
    ends = numeric_time(DATA.isel(time=slice(3)), [31.0, 60, 91])
    for signed in (ends.assign_attrs(source="CAM"), ends.ta.assign_attrs(mdims=1)):
        with pytest.raises(mloz.MlozError, match="--stamp"):
            temperature_of(signed)
        assert labels(temperature_of(signed, stamp="end")) == ["2000-01", "2000-02", "2000-03"]


def test_a_geopotential_is_the_orography_only_at_the_surface():
    above_ground = DATA.assign_coords(lev=DATA.lev.assign_attrs(standard_name="height"))
    z = xr.DataArray(np.full((2, 3), 9806.65), dims=("lat", "lon"), attrs={"units": "m**2 s**-2", "GRIB_paramId": 129})
    for elsewhere in (z, z.assign_attrs(GRIB_typeOfLevel="isobaricInhPa", standard_name="geopotential")):
        with pytest.raises(mloz.MlozError, match="standard_name=surface_altitude"):
            read(above_ground.assign(z=elsewhere))
    assert_reads_as_data(above_ground.assign(z=z.assign_attrs(GRIB_typeOfLevel="surface")), positions=HEIGHTS + 1000)
    said = "z:standard_name=surface_geopotential"
    assert_reads_as_data(above_ground.assign(z=z), positions=HEIGHTS + 1000, attribute=said)


def test_a_standard_name_counts_for_more_than_a_usual_name():
    with pytest.raises(mloz.MlozError, match="found no temperature"):
        read(DATA.assign(ta=DATA.ta.assign_attrs(standard_name="air_potential_temperature")))


def test_a_few_pressures_are_not_taken_for_level_numbers():
    data = DATA.isel(lev=[5, 6, 7]).assign_coords(lev=("lev", [3, 2, 1], {"units": "millibars"}))
    assert temperature_of(data).levels.positions[0].tolist() == [300, 200, 100]


def test_the_user_states_the_unit_of_levels():
    bare_axis = DATA.assign_coords(lev=HEIGHTS / 1000)
    pressure = (0 * DATA.ta[0] + xr.DataArray(PRESSURES[-1] / 100, dims="lev")).drop_vars("time").drop_attrs()
    bare_field = DATA.assign(pres=pressure.variable).assign_coords(lev=np.arange(8))
    for data, name, units, positions in ((bare_axis, "lev", "km", HEIGHTS), (bare_field, "pres", "hPa", PRESSURES[-1])):
        with pytest.raises(mloz.MlozError, match=f"--attribute {name}:units=UNITS"):
            read(data)
        assert_reads_as_data(data, positions=positions, attribute={f"{name}:units": units})


def test_the_user_states_renamed_formula_terms():
    terms = {"my_a": ("half", A, {"units": "Pa"}), "b": ("half", B), "psfc": (("lat", "lon"), SURFACE, {"units": "Pa"})}
    run = TOP_FIRST.assign_coords(lev=("lev", np.arange(1, 9), {"formula_terms": "ap: ap b: b ps: ps"})).assign(terms)
    with pytest.raises(mloz.MlozError, match=r"formula term ap.*--attribute 'lev:formula_terms"):
        read(run)
    assert_reads_as_data(run, positions=PRESSURES, attribute="lev:formula_terms=ap: my_a b: b ps: psfc")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"attribute": "level:units=m"}, "'level', which is in none of the files"),
        ({"attribute": "units=m"}, "VARIABLE:NAME=VALUE"),
        ({"attribute": "ta:valid_range=low"}, "takes numbers"),
        ({"convention": "icno"}, "--convention is one of .*icon"),
        ({"first_record": "drop"}, "--first-record is initial or mean"),
    ],
)
def test_mistyped_options_are_refused(options, cause):
    with pytest.raises(mloz.MlozError, match=cause):
        read(DATA, **options)


def test_the_strict_reader_knows_only_cf():
    with pytest.raises(mloz.MlozError, match="found no temperature"):
        read(DATA, convention="cf")
    named = DATA.assign(
        ta=DATA.ta.assign_attrs(standard_name="air_temperature"),
        o3=DATA.o3.assign_attrs(standard_name="mole_fraction_of_ozone_in_air"),
    )
    assert_reads_as_data(named, convention="cf")


@pytest.mark.parametrize("name", conventions.CONVENTIONS)
def test_a_convention_changes_neither_plain_data_nor_the_users_dataset(name):
    given = DATA.copy(deep=True)
    assert_reads_as_data(given, convention=name)
    xr.testing.assert_identical(given, DATA)


def test_inspect_says_which_conventions_ran(cli, tmp_path):
    path = saved(DATA.assign_attrs(source="CAM", history="cdo copy a b"), tmp_path / "run.nc")
    assert "Conventions applied: cam, cdo, usual-names" in cli("inspect", path).stdout
    assert Archive(path, ReadOptions(convention="cf")).conventions == []
