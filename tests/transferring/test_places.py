"""A set of stations stands for no other place, and one that does not say what it is must be told."""

from dataclasses import replace

import numpy as np
import pytest

import made_up
import mloz

HEIGHTS = np.linspace(500, 48e3, 14)


@pytest.fixture(scope="module")
def host():
    return mloz.synth(years=3, latitudes=3, longitudes=2)[["ta"]].resample(time="MS").mean(keep_attrs=True)


def set_on(place_kind):
    return made_up.random_set(replace(made_up.cells(60), place_kind=place_kind), HEIGHTS, stable=True)


def test_stations_do_not_cover_a_host(host):
    with pytest.raises(mloz.MlozError, match="outside"):
        mloz.transfer(set_on("stations"), host, is_control=True)


def test_a_set_that_does_not_say_is_transferred_once_it_is_told(host):
    with pytest.raises(mloz.MlozError, match="`places` cells"):
        mloz.transfer(set_on(None), host, is_control=True)
    told = mloz.transfer(set_on(None), host, is_control=True, places="cells")
    recorded = mloz.transfer(set_on("cells"), host, is_control=True)
    np.testing.assert_array_equal(told.columns().ozone_mean, recorded.columns().ozone_mean)
