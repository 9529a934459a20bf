"""The few spectral terms that stand for RRTMG's hundreds. tools/make_kernels.py fits them, and writes spectrum.json."""

import json
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from mloz.arrays import Floats


class Longwave(NamedTuple):
    """Each field is (term,). A term is the part of a band in which the air absorbs about equally well.

    A layer of Δp hPa has the optical depth (air + water q + ozone χ) Δp, with q in kg/kg and χ in mol/mol,
    times (p / 100 hPa)^broadening exp(hot_lines (T - 230 K)).
    A black body emits strength / (exp(photon_kelvin / T) - 1).
    """

    strength: Floats  # W m-2
    photon_kelvin: Floats  # K: hν / k
    air: Floats  # CO2, which is evenly mixed
    water: Floats
    ozone: Floats
    broadening: Floats
    hot_lines: Floats  # per K: weak lines grow stronger in warm air, and strong ones weaker


class Shortwave(NamedTuple):
    """Each field is (term,). A layer of Δp hPa has the optical depth ozone χ Δp."""

    strength: Floats  # W m-2, facing the sun
    ozone: Floats
    albedo: Floats  # of the ground and the troposphere together


class Spectrum(NamedTuple):
    longwave: Longwave
    shortwave: Shortwave


@cache
def fitted_spectrum() -> Spectrum:
    """Return the terms that come with mloz."""
    stored = json.loads(files(__package__).joinpath("spectrum.json").read_text("utf-8"))
    longwave = {name: np.array(values) for name, values in stored["longwave"].items()}
    shortwave = {name: np.array(values) for name, values in stored["shortwave"].items()}
    return Spectrum(Longwave(**longwave), Shortwave(**shortwave))
