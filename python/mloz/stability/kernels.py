"""Radiative kernels: how each level's clear-sky heating changes with each level's temperature and ozone.

Radiation is one stream upward and one downward, in each of a few spectral terms that stand for RRTMG's hundreds.
tools/make_kernels.py fits those, and writes spectrum.json. The kernels are the exact derivatives on a column's own
levels, since the gain of a set with few levels depends on just where they lie.

Kernels are (..., heated level, changed level). Arrays by term are (..., term, level).
"""

import json
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from mloz.arrays import Floats
from mloz.constants import DAY_SECONDS, GRAVITY
from mloz.stability.air import interface_pressure

_HEAT_CAPACITY = 1004.6  # J kg-1 K-1, of dry air
_KELVIN_PER_DAY = DAY_SECONDS * GRAVITY / (_HEAT_CAPACITY * 100)  # the heating of 1 hPa of air by 1 W m-2
_DIFFUSE_PATH = 1.66  # of scattered light through a layer, over the layer's thickness
_OPAQUE = 6.0  # the optical depth of a layer that lets next to nothing through
_DEEPEST_COLUMN = 650.0  # exp of this optical depth is still within float64
_REFERENCE_PRESSURE = 1e4  # Pa, at which the longwave terms are given
_REFERENCE_TEMPERATURE = 230  # K, likewise
_UP = 1
_DOWN = -1


class Longwave(NamedTuple):
    """The longwave terms. Each field is (term,). A term is the part of a band that absorbs about equally well.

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
    """The shortwave terms. Each field is (term,). A layer of Δp hPa has the optical depth ozone χ Δp."""

    strength: Floats  # W m-2, facing the sun
    ozone: Floats
    albedo: Floats  # of the ground and the troposphere together


class Spectrum(NamedTuple):
    """All the spectral terms."""

    longwave: Longwave
    shortwave: Shortwave


@cache
def fitted_spectrum() -> Spectrum:
    """Return the terms that come with mloz."""
    stored = json.loads(files(__package__).joinpath("spectrum.json").read_text("utf-8"))
    longwave = {name: np.array(values) for name, values in stored["longwave"].items()}
    shortwave = {name: np.array(values) for name, values in stored["shortwave"].items()}
    return Spectrum(Longwave(**longwave), Shortwave(**shortwave))


class Atmosphere(NamedTuple):
    """The radiating state, (..., level) from the bottom up. The ground is as warm as the lowest level."""

    pressure: Floats  # Pa
    temperature: Floats  # K
    ozone: Floats  # mol/mol
    humidity: Floats  # kg/kg
    daylight: Floats  # (..., 1), the daylit share of the day
    cosine: Floats  # (..., 1), of the sun's mean zenith angle

    def by_term(self) -> "Atmosphere":
        """Return the same state with fields (..., 1, level), which broadcast against the terms."""
        return Atmosphere(*[field[..., None, :] for field in self])


class _Response(NamedTuple):
    """What a change at level j does through one stream. Level i, further along it, warms by Σ receiver_i sender_j."""

    receiver: Floats  # (..., term, level)
    sender: Floats  # (..., term, level)
    own: Floats  # (..., level): the heating of level j itself


class _Stream:
    """Radiation that runs through the layers one way.

    Between layers j and i, the share exp(-(τ_j+1 + ... + τ_i-1)) gets through. That is a factor for j times a factor
    for i, so the sum over the terms is a product of matrices.
    """

    def __init__(self, transmitted: Floats, heating_per_flux: Floats, direction: int) -> None:
        """`transmitted` (..., term, level) is the share that each layer lets through."""
        self._in_order = np.s_[..., ::direction]
        self._to_far_edge = np.cumprod(transmitted[self._in_order], axis=-1)[self._in_order]
        self._to_near_edge = self._to_far_edge / transmitted
        self._receiver = (self._to_near_edge - self._to_far_edge) * heating_per_flux
        self._heating_per_flux = heating_per_flux[..., 0, :]

    def incoming(self, start: Floats | float, emitted: Floats | None = None) -> Floats:
        """Return the flux that enters each layer, from that at the `start` and any that the layers emit."""
        if emitted is None:
            return self._to_near_edge * start
        as_at_start = emitted / self._to_far_edge
        so_far = np.cumsum(as_at_start[self._in_order], axis=-1)[self._in_order]
        return np.asarray(self._to_near_edge * (start + so_far - as_at_start))

    def response(self, added: Floats, kept: Floats | float = 0.0) -> _Response:
        """Return the response if each layer adds a flux to the stream. It cools by that, less the flux `kept`."""
        own = (kept - added).sum(axis=-2) * self._heating_per_flux
        return _Response(self._receiver, added / self._to_far_edge, own)


def longwave_kernels(air: Atmosphere, terms: Longwave) -> tuple[Floats, Floats]:
    """Return the heating in K/day for each K, and for each mol/mol of ozone."""
    term = Longwave(*np.array(terms)[:, :, None])  # each field is (term, 1)
    air = air.by_term()
    temperature = air.temperature
    thickness = _thickness(air.pressure)
    heating_per_flux = _KELVIN_PER_DAY / thickness

    from_pressure = term.broadening * np.log(air.pressure / _REFERENCE_PRESSURE)
    from_temperature = term.hot_lines * (temperature - _REFERENCE_TEMPERATURE)
    path = thickness * np.exp(from_pressure + from_temperature)
    absorption = term.air + term.water * air.humidity + term.ozone * air.ozone
    depth = _capped(absorption * path)
    emissivity = -np.expm1(-depth)
    transmitted = 1 - emissivity
    photons = 1 / np.expm1(term.photon_kelvin / temperature)
    planck = term.strength * photons
    planck_per_kelvin = planck * (1 + photons) * (term.photon_kelvin / temperature**2)
    # As in RRTMG, Planck's function is linear within a layer, and halfway to the next level's at its far edge. A layer
    # then emits emissivity * planck + leaning * (the next level's planck - planck).
    leaning = (1 + transmitted) / 2 - emissivity / depth

    # These hold one entry for each direction.
    to_kelvin = {}
    to_ozone = {}
    cooling_before = {}
    for direction, start in ((_UP, planck[..., :1]), (_DOWN, 0.0)):
        stream = _Stream(transmitted, heating_per_flux, direction)
        # A deeper layer replaces more of what came in by its own emission.
        added_per_depth = transmitted * (planck - stream.incoming(start, emitted=emissivity * planck))
        to_ozone[direction] = stream.response(added_per_depth * term.ozone * path)

        # A warmer level emits more, is deeper, and makes the layer before it emit more, some of which it absorbs.
        from_before = _shifted(leaning, direction) * planck_per_kelvin
        added = (emissivity - leaning) * planck_per_kelvin + added_per_depth * term.hot_lines * depth
        to_kelvin[direction] = stream.response(added + transmitted * from_before, kept=from_before)
        cooling_before[direction] = (from_before * _shifted(heating_per_flux, direction)).sum(axis=-2)

    per_kelvin = _kernel(to_kelvin[_UP], to_kelvin[_DOWN])
    level = np.arange(depth.shape[-1])
    per_kelvin[..., level[:-1], level[1:]] -= cooling_before[_UP][..., 1:]
    per_kelvin[..., level[1:], level[:-1]] -= cooling_before[_DOWN][..., :-1]
    return per_kelvin, _kernel(to_ozone[_UP], to_ozone[_DOWN])


def solar_kernel(air: Atmosphere, terms: Shortwave) -> Floats:
    """Return the day's mean heating by sunlight, in K/day for each mol/mol of ozone."""
    term = Shortwave(*np.array(terms)[:, :, None])  # each field is (term, 1)
    air = air.by_term()
    thickness = _thickness(air.pressure)

    def absorb(start: Floats, path: Floats | float, direction: int) -> tuple[_Response, Floats]:
        """Return a beam's response to ozone, and the flux that each layer passes on."""
        depth_per_ozone = term.ozone * thickness * path
        transmitted = np.exp(-_capped(depth_per_ozone * air.ozone))
        stream = _Stream(transmitted, _KELVIN_PER_DAY / thickness, direction)
        passed = stream.incoming(start) * transmitted
        return stream.response(-depth_per_ozone * passed), passed

    direct, passed_down = absorb(term.strength * air.daylight * air.cosine, 1 / air.cosine, _DOWN)
    reflected, _ = absorb(term.albedo * passed_down[..., :1], _DIFFUSE_PATH, _UP)
    return _kernel(reflected, direct)


def _kernel(upward: _Response, downward: _Response) -> Floats:
    """Return the kernel: the upward stream heats the levels above a change, and the downward one those below."""
    level = np.arange(upward.own.shape[-1])
    kernel = downward.receiver.mT @ downward.sender
    np.copyto(kernel, upward.receiver.mT @ upward.sender, where=level[:, None] > level)
    kernel[..., level, level] = upward.own + downward.own
    return np.asarray(kernel)


def _capped(depth: Floats) -> Floats:
    """Return the layers' optical depths, limited so that a `_Stream` can divide by what gets through them all."""
    return np.minimum(depth, min(_OPAQUE, _DEEPEST_COLUMN / depth.shape[-1]))


def _shifted(values: Floats, direction: int) -> Floats:
    """Return the values moved one level up or down. The level that is left open keeps its own."""
    if direction == _UP:
        return np.concatenate([values[..., :1], values[..., :-1]], axis=-1)
    return np.concatenate([values[..., 1:], values[..., -1:]], axis=-1)


def _thickness(pressure: Floats) -> Floats:
    """Return each layer's thickness in hPa, for levels (..., level) in Pa."""
    edges = interface_pressure(pressure.T).T
    return np.ascontiguousarray(-np.diff(edges) / 100)
