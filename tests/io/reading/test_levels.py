"""Where each level and column lies."""

import numpy as np
import pytest
import xarray as xr

import mloz
from builders import HEIGHTS, saved
from mloz.geometry.levels import Levels
from mloz.io.reading import Archive, ReadOptions
from mloz.io.reading.ground import buried_levels, fill_below_ground
from reading_builders import DATA, assert_reads_as_data, temperature_of, values_of

SIGMA = np.exp(-HEIGHTS / 7000)
B = np.array([0.85, 0.3, 0.02, 0, 0, 0, 0, 0])
AP = 1e5 * (SIGMA - B)
PS = 1e5 - 2000 * np.arange(6.0)[:, None]
OROG = 300 * np.arange(6.0)[:, None]
NUMBERED = DATA.assign_coords(lev=np.arange(8, 0, -1))
GEOPOTENTIAL_HEIGHTS = 6371e3 * HEIGHTS / (6371e3 + HEIGHTS)


def flat(values, units, **attributes):
    return ("lat", "lon"), values.reshape(2, 3), {"units": units, **attributes}


def deep(values, units, dim="lev", **attributes):
    """`values` is (level,) or (column, level)."""
    levels = np.broadcast_to(values, (6, values.shape[-1])).T
    return (dim, "lat", "lon"), levels.reshape(-1, 2, 3), {"units": units, **attributes}


def with_formula(terms, lev=SIGMA, attribute="formula_terms", **variables):
    usual = {
        "ap": ("lev", AP, {"units": "Pa"}),
        "b": ("lev", B),
        "p0": ((), 1000.0, {"units": "hPa"}),
        "ps": flat(PS, "Pa"),
        "orog": flat(OROG, "m"),
    }
    return DATA.assign_coords(lev=("lev", lev, {attribute: terms})).assign(usual | variables)


def grid_file(**variables):
    return xr.Dataset(variables, {"lat": DATA.lat, "lon": DATA.lon})


HYBRID = with_formula("ap: ap b: b ps: ps")
FORMULAS = {
    "ln pressure": (with_formula("p0: p0 lev: lev", -np.log(SIGMA)), 1e5 * SIGMA),
    "sigma": (with_formula("sigma: lev ps: ps ptop: top", top=((), 0.1, {"units": "mbar"})), 10 + SIGMA * (PS - 10)),
    "sigma without a top": (with_formula("sigma: lev ps: ps"), SIGMA * PS),
    "hybrid": (HYBRID, AP + B * PS),
    "hybrid with p0": (with_formula("A: a B: b P0: p0 PS: ps", a=("lev", AP / 1e5)), AP + B * PS),
    "a that includes p0": (with_formula("a: ap b: b p0: p0 ps: ps"), AP + B * PS),
    "the same without units": (with_formula("a: a b: b p0: p0 ps: ps", a=("lev", AP)), AP + B * PS),
    "bars": (HYBRID.assign(ap=("lev", AP / 1e5, {"units": "bar"}), ps=flat(PS / 100, "hectopascals")), AP + B * PS),
    "misspelt attribute": (with_formula("ap: ap b: b ps: ps", attribute="formula_term"), AP + B * PS),
    "terms with time": (HYBRID.assign(HYBRID[["ap", "b"]].expand_dims(time=DATA.time)), AP + B * PS),
    "lnsp": (HYBRID.drop_vars("ps").assign(lnsp=flat(np.log(PS), "Numeric")), AP + B * PS),
    "no formula, usual names": (NUMBERED.assign(hyam=HYBRID.ap.variable, hybm=("lev", B), aps=HYBRID.ps), AP + B * PS),
    "hybrid ln pressure": (with_formula("eta: lev b: b ps: ps p0: p0"), 1e5 * SIGMA * (PS / 1e5) ** B),
    "hybrid height": (
        with_formula("a: a b: b orog: orog", a=("lev", HEIGHTS / 1e3, {"units": "kilometres"})),
        HEIGHTS + B * OROG,
    ),
    "sleve": (
        with_formula(
            "a: lev b1: b b2: fine ztop: top zsurf1: orog zsurf2: rest",
            HEIGHTS / 6e4,
            fine=("lev", B**2),
            top=((), 6e4, {"units": "m"}),
            rest=flat(OROG / 10, "m"),
        ),
        HEIGHTS + (B + B**2 / 10) * OROG,
    ),
}


@pytest.mark.parametrize("name", FORMULAS)
def test_formulas(name):
    data, positions = FORMULAS[name]
    assert_reads_as_data(data, positions=positions)
    assert_reads_as_data(data.isel(lev=slice(None, None, -1)), positions=positions)


HEIGHT_FORMS = {
    "geopotential height": (NUMBERED.assign(Z3=deep(GEOPOTENTIAL_HEIGHTS, "m")), HEIGHTS),
    "geopotential": (NUMBERED.assign(z=deep(9.80665 * GEOPOTENTIAL_HEIGHTS, "m**2 s**-2")), HEIGHTS),
    "geopotential axis": (DATA.assign_coords(lev=("lev", GEOPOTENTIAL_HEIGHTS, {"units": "gpm"})), HEIGHTS),
    "ICON's zg": (NUMBERED.assign(zg=deep(HEIGHTS, "m", long_name="geometric height at full level center")), HEIGHTS),
    "above ground": (
        DATA.assign_coords(lev=DATA.lev.assign_attrs(standard_name="height")).assign(
            PHIS=flat(9.80665 * OROG, "m2/s2")
        ),
        HEIGHTS + OROG,
    ),
    "positive down": (DATA.assign_coords(lev=("lev", -HEIGHTS, {"units": "m", "positive": "down"})), HEIGHTS),
    "MERRA-2": (NUMBERED.assign(PL=deep(AP + B * PS, "Pa"), H=deep(HEIGHTS, "m")), AP + B * PS),
    "a profile beside the numbers": (NUMBERED.assign(altitude=("lev", HEIGHTS, {"units": "m"})), HEIGHTS),
}


@pytest.mark.parametrize("name", HEIGHT_FORMS)
def test_heights_and_pressures_of_every_kind(name, tmp_path):
    data, positions = HEIGHT_FORMS[name]
    assert_reads_as_data(data, positions=positions)
    # Output on those levels says where they are.
    predicted = mloz.train(data, top="60km" if name != "MERRA-2" else "0.1hPa").predict(data)
    np.testing.assert_allclose(
        Archive(predicted).ozone().levels.positions, np.broadcast_to(positions, (6, 8)), rtol=1e-6
    )


def test_levels_are_matched_by_their_numbers():
    more = np.r_[70e3, HEIGHTS[::-1], 10] + OROG
    heights = grid_file(z_mc=deep(more, "m", "k"), k=np.arange(10))
    assert_reads_as_data(NUMBERED, positions=HEIGHTS + OROG, grid=heights)
    assert_reads_as_data(NUMBERED, positions=HEIGHTS + OROG, grid=heights.isel(k=slice(8, None, -1)))
    half = grid_file(z_ifc=deep(more[:, :9], "m", "k"), k=np.arange(1, 10))
    assert_reads_as_data(NUMBERED, positions=((more[:, 1:9] + more[:, :8]) / 2)[:, ::-1], grid=half)
    xconv = DATA.assign_coords(lev=("lev", HEIGHTS, {"units": "level"})).rename(lev="hybrid_ht")
    assert_reads_as_data(xconv, positions=HEIGHTS + OROG, grid=heights.isel(k=slice(1, None)))
    for unfit, cause in ((heights.isel(k=slice(8)), "lacks the level 8"), (heights.drop_vars("k"), "10 levels for 8")):
        with pytest.raises(mloz.MlozError, match=cause):
            temperature_of(NUMBERED.assign(pres=deep(1e5 * SIGMA, "Pa")), grid=unfit)


def test_one_column_cut_from_levels_that_follow_the_ground():
    data = on_axis(HEIGHTS, units="m", long_name="hybrid model level").assign(altitude=deep(HEIGHTS + OROG, "m"))
    np.testing.assert_allclose(temperature_of(data.isel(lat=1, lon=2)).levels.positions, HEIGHTS + OROG[5:])


def test_heights_on_other_levels_are_not_taken_for_the_data_s():
    on_pressures = grid_file(ht=deep(2 * HEIGHTS, "m", "p"), p=("p", np.round(1e5 * SIGMA), {"units": "Pa"}))
    on_pressures.attrs["history"] = "XCONV V1.94"
    assert_reads_as_data([DATA.rename(lev="hybrid_ht"), on_pressures])
    with pytest.raises(mloz.MlozError, match="lacks the level"):
        temperature_of([NUMBERED, on_pressures])


def test_what_the_user_gives_comes_first():
    higher = grid_file(orog=flat(2 * OROG, "m"))
    assert_reads_as_data(FORMULAS["hybrid height"][0], positions=HEIGHTS + 2 * B * OROG, grid=higher)
    iris = NUMBERED.assign_coords(level_height=("lev", HEIGHTS, {"units": "m"}), sigma=("lev", B))
    assert_reads_as_data(iris, positions=HEIGHTS + 2 * B * OROG, grid=higher)
    assert_reads_as_data(iris)
    with pytest.raises(mloz.MlozError, match="not how they follow the orography"):
        temperature_of(iris.drop_vars("sigma"), grid=higher)
    assert_reads_as_data(DATA, positions=HEIGHTS + OROG, grid=grid_file(altitude=deep(HEIGHTS + OROG, "m", "k")))
    assert_reads_as_data(HYBRID.assign(mine=deep(HEIGHTS, "m")), level_field="mine")
    assert_reads_as_data(NUMBERED, grid=xr.Dataset({"altitude": ("k", HEIGHTS[::-1], {"units": "m"})}))
    for name, cause in (("absent", "none of the files"), ("o3", "neither a height nor"), ("ps", "has no levels")):
        with pytest.raises(mloz.MlozError, match=cause):
            temperature_of(HYBRID, level_field=name)


@pytest.mark.parametrize("axis", ["hybrid", "numbers", "pressures"])
def test_either_kind_of_level_where_a_file_holds_both(axis):
    pressure = 1e5 * SIGMA if axis == "pressures" else AP + B * PS
    data = {
        "hybrid": HYBRID,
        "numbers": NUMBERED.assign(pres=deep(pressure, "Pa")),
        "pressures": DATA.assign_coords(lev=("lev", 1e5 * SIGMA, {"units": "Pa"})),
    }[axis].assign(zg=deep(np.tile(GEOPOTENTIAL_HEIGHTS, (6, 1)), "m"))
    if axis == "pressures":
        data["zg"] = data.zg.where((data.lev < 4e4) | (data.lon > 0))
    for vertical, positions in (("height", HEIGHTS), ("pressure", pressure)):
        field = temperature_of(data.isel(lev=slice(None, None, -1)), vertical)
        np.testing.assert_allclose(field.levels.positions, np.broadcast_to(positions, (6, 8)), rtol=1e-5)
        np.testing.assert_array_equal(values_of(field), DATA.ta.values.reshape(90, 8, 6))


def on_axis(values, **attributes):
    return DATA.assign_coords(lev=("lev", values, attributes))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (HYBRID.assign(ap=("lev", AP / 100)), "do not say how it converts"),
        (HYBRID.assign(ap=("lev", AP, {"units": "furlongs"})), "furlongs"),
        (HYBRID.assign(ap=("lev", AP, {"units": "Pa-1"})), "Pa-1"),
        (HYBRID.assign(ap=HYBRID.ap * xr.DataArray(np.arange(90), dims="time")), "changes with time"),
        (HYBRID.assign(b=("lev", B[::-1])), "out of order"),
        (HYBRID.assign(b=("lev", 100 * B)), "from 0 to 1"),
        (HYBRID.assign(ps=flat(PS / 100, "Pa")), "check its units"),
        (with_formula("eta: lev depth: orog"), "unknown formula terms"),
        (on_axis(1e5 * SIGMA, units="hPa"), "cannot be right"),
        (on_axis([1000, 925, 850, 500, 100, 50, 10, 1], units="Pa"), "cannot be right"),
        (on_axis(HEIGHTS / 1000, units="m"), "cannot be right"),
        (on_axis(HEIGHTS, units="km"), "cannot be right"),
        (on_axis(HEIGHTS, units="m", positive="down"), "positive downward"),
        (on_axis(HEIGHTS, units="m", standard_name="height"), "need 'orog'"),
        (on_axis(HEIGHTS, units="m", long_name="log-pressure altitude"), "log-pressure"),
        (NUMBERED.assign(z_mc=deep(HEIGHTS[[0, 2, 1, 3, 4, 5, 6, 7]], "m")), "cross"),
    ],
)
def test_levels_that_are_open_or_impossible_are_refused(data, cause):
    with pytest.raises(mloz.MlozError, match=cause):
        temperature_of(data)


def test_the_lowest_level_needs_no_positions():
    for data in (
        NUMBERED.assign_coords(lev=NUMBERED.lev.assign_attrs(positive="down")),
        on_axis(HEIGHTS, units="m", standard_name="height"),
    ):
        lowest = Archive(data.isel(lev=slice(None, None, -1))).lowest_level("ta")
        np.testing.assert_array_equal(values_of(lowest)[:, 0], DATA.ta.values[:, 0].reshape(90, 6))


def test_the_direction_of_sigma_levels_is_not_guessed():
    with pytest.raises(mloz.MlozError, match="--grid"):
        Archive(on_axis(SIGMA, positive="up")).lowest_level("ta")


def test_only_gaps_that_ground_could_cause_are_filled():
    temperature = np.tile(np.arange(250.0, 258)[:, None], (1, 1, 3))
    temperature[0, :2, 0] = temperature[0, :5, 1] = temperature[0, 1, 2] = np.nan
    expected = temperature.copy()
    expected[0, :2, 0] = 252
    buried = buried_levels(temperature, Levels("height", np.tile(HEIGHTS, (3, 1))))
    np.testing.assert_array_equal(fill_below_ground(temperature, buried), expected)


def test_rotated_poles():
    # The corners of EURO-CORDEX's EUR-11 grid, whose pole lies at 39.25 N, 162 W.
    data = (
        DATA.isel(lon=[0, 1]).assign_coords(lat=[-23.375, 21.835], lon=[-28.375, 18.155]).rename(lat="rlat", lon="rlon")
    )
    pole = {"grid_north_pole_latitude": 39.25, "grid_north_pole_longitude": -162.0}
    data["pole"] = ((), 0, {"grid_mapping_name": "rotated_latitude_longitude", **pole})
    grid = temperature_of(data).grid
    np.testing.assert_allclose(grid.lat, [21.99, 25.11, 60.20, 66.69], atol=0.01)
    np.testing.assert_allclose(grid.lon, [349.94, 36.41, 315.41, 64.96], atol=0.01)
    with pytest.raises(mloz.MlozError, match="positions with --grid"):
        temperature_of(data.drop_vars("pole"))
    places = xr.Dataset({"lat": (("y", "x"), [[1.0, 2], [3, 4]]), "lon": (("y", "x"), [[5.0, 6], [7, 8]])})
    assert temperature_of(data, grid=places).grid.lat.tolist() == [1, 2, 3, 4]
    assert np.allclose(Archive(mloz.train(data).predict(data)).ozone().grid.lat, grid.lat)


def test_a_rectilinear_grid_from_a_grid_file():
    assert_reads_as_data(DATA.drop_vars(["lat", "lon"]).rename(lat="y", lon="x"), grid=grid_file())


def test_positions_that_were_given_a_time_axis():
    cells = DATA.stack(cell=("lat", "lon")).reset_index("cell").reset_coords(["lat", "lon"])
    joined = xr.concat([cells.isel(time=slice(45)), cells.isel(time=slice(45, None))], "time", data_vars="all")
    assert_reads_as_data(joined)
    with pytest.raises(mloz.MlozError, match="changes with time"):
        temperature_of(joined.assign(lat=joined.lat + xr.DataArray(np.arange(90) / 10, dims="time")))


def test_a_large_grid_file_is_opened_once_for_all_inputs(tmp_path, monkeypatch):
    count = 70_000
    places = {"clon": ("cell", np.linspace(0, 6, count)), "clat": ("cell", np.linspace(-1, 1, count))}
    grid = saved(xr.Dataset(places), tmp_path / "grid.nc")
    data = DATA[["ta"]].isel(lev=0, lat=0, lon=0, drop=True).expand_dims(ncells=count, axis=1)
    archive = Archive([data.isel(time=[day]) for day in range(5)], ReadOptions(grid=grid))
    opened, acquire = [], xr.backends.CachingFileManager._acquire_with_cache_info

    def counting(manager, *arguments, **keywords):
        file, was_open = acquire(manager, *arguments, **keywords)
        opened.append(not was_open)
        return file, was_open

    monkeypatch.setattr(xr.backends.CachingFileManager, "_acquire_with_cache_info", counting)
    assert len(archive.temperature().times) == 5
    assert sum(opened) == 1
