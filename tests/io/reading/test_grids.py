"""What a list of places is, and how large its cells are."""

import numpy as np
import pytest
import xarray as xr

from reading_builders import DATA, temperature_of

PLACES = DATA.stack(i=("lat", "lon")).reset_index("i")
AREA = np.arange(1.0, 7).reshape(2, 3)


@pytest.mark.parametrize(
    ("data", "options", "kind"),
    [
        (PLACES, {}, None),
        (PLACES, {"places": "cells"}, "cells"),
        (PLACES.rename(i="ncol"), {}, "cells"),
        (PLACES.rename(i="station"), {}, "stations"),
        (PLACES.assign_attrs(featureType="timeSeriesProfile"), {}, "stations"),
        (PLACES.assign(areacella=("i", AREA.ravel())), {}, "cells"),
        (PLACES.assign(corners=(("i", "v"), np.ones((6, 3)))), {"attribute": "lat:bounds=corners"}, "cells"),
        (DATA, {}, "cells"),
    ],
)
def test_cells_and_stations_are_told_apart_by_what_the_files_say(data, options, kind):
    assert temperature_of(data, **options).grid.place_kind == kind


@pytest.mark.parametrize("where", ["by name", "by cell_measures", "transposed", "in a grid file"])
def test_the_areas_of_a_curvilinear_grid(where):
    lat, lon = xr.broadcast(DATA.lat + DATA.lon / 100, DATA.lon)
    positions = {"lat": (("y", "x"), lat.values), "lon": (("y", "x"), lon.values)}
    data = DATA.drop_vars(["lat", "lon"]).rename(lat="y", lon="x")
    grid = None
    if where == "in a grid file":
        grid = xr.Dataset({"cell_area": (("y", "x"), AREA), **positions}).rename(y="j", x="i")
    else:
        data = data.assign_coords(positions)
    if where == "by name":
        data["cell_area"] = (("y", "x"), AREA)
    if where == "transposed":
        data["cell_area"] = (("x", "y"), AREA.T)
    if where == "by cell_measures":
        data = data.assign(size=(("y", "x"), AREA), ta=data.ta.assign_attrs(cell_measures="area: size"))
    np.testing.assert_allclose(temperature_of(data, grid=grid).grid.weights(), AREA.ravel() / 21)
