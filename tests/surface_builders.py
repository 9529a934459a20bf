"""Inputs for the surface tests, and a way to see the samples without fitting a network."""

import numpy as np
import pandas as pd
import xarray as xr

from mloz.surface.data.inputs import SortedInputs
from mloz.surface.data.matching import Request, match
from mloz.surface.data.options import InputOptions
from mloz.surface.data.reference import Reference

MONTHS = pd.date_range("2018-01-01", periods=2, freq="MS")


def matched(
    inputs,
    *,
    model="o3",
    reference="obs",
    reference_units=None,
    standard_temperature=None,
    measure=None,
    predictors=None,
    **reading,
):
    given = SortedInputs.of(inputs)
    options = InputOptions.of(reading, bool(given.tables), bool(given.gridded))
    wanted = Reference(reference, reference_units, standard_temperature)
    return match(given, None, Request(model, wanted, options, predictors, measure=measure))


def field(values=40.0, units="ppb", name="o3", times=MONTHS, lat=range(-80, 81, 20), lon=range(0, 360, 30)):
    coords = {"time": times, "lat": np.array(lat, float), "lon": np.array(lon, float)}
    filled = np.broadcast_to(values, [len(axis) for axis in coords.values()]).astype(float)
    return xr.DataArray(filled, coords, attrs={"units": units}).to_dataset(name=name)
