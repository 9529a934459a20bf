"""Radiative kernels: how each level's clear-sky heating changes with each level's temperature and ozone.

Radiation is one stream upward and one downward, in each of the few terms of `spectrum`. The kernels are its exact
derivatives on a column's own levels, since the gain of a set with few levels depends on just where they lie.

Kernels are (..., heated level, changed level). Arrays by term are (..., term, level).
"""

from typing import NamedTuple

import numpy as np

from mloz.arrays import Floats
from mloz.constants import GRAVITY
from mloz.stability.air import interface_pressure
from mloz.stability.spectrum import Longwave, Shortwave

_KELVIN_PER_DAY = 86400 * GRAVITY / (1004.6 * 100)  # the heating of 1 hPa of air by 1 W m-2
_DIFFUSE_PATH = 1.66  # of scattered light through a layer, over the layer's thickness
_OPAQUE = 6.0  # the optical depth of a layer that lets next to nothing through
_DEEPEST_COLUMN = 650.0  # exp of this optical depth is still within float64
_UP, _DOWN = 1, -1


class Atmosphere(NamedTuple):
    """Fields are (..., level), from the bottom up. The ground is as warm as the lowest level."""

    pressure: Floats  # Pa
    temperature: Floats  # K
    ozone: Floats  # mol/mol
    humidity: Floats  # kg/kg
    daylight: Floats  # (..., 1), the daylit share of the day
    cosine: Floats  # (..., 1), of the sun's mean zenith angle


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
        return _Response(
            self._receiver, added / self._to_far_edge, (kept - added).sum(axis=-2) * self._heating_per_flux
        )


def longwave_kernels(air: Atmosphere, terms: Longwave) -> tuple[Floats, Floats]:
    """Return the heating in K/day for each K, and for each mol/mol of ozone."""
    term = Longwave(*(field[:, None] for field in terms))
    pressure, temperature, ozone, humidity = (field[..., None, :] for field in air[:4])
    thickness = _thickness(pressure)
    heating_per_flux = _KELVIN_PER_DAY / thickness

    path = thickness * np.exp(term.broadening * np.log(pressure / 1e4) + term.hot_lines * (temperature - 230))
    depth = _capped((term.air + term.water * humidity + term.ozone * ozone) * path)
    emissivity = -np.expm1(-depth)
    transmitted = 1 - emissivity
    photons = 1 / np.expm1(term.photon_kelvin / temperature)
    planck = term.strength * photons
    planck_per_kelvin = planck * (1 + photons) * (term.photon_kelvin / temperature**2)
    # As in RRTMG, Planck's function is linear within a layer, and halfway to the next level's at its far edge. A layer
    # then emits emissivity * planck + leaning * (the next level's planck - planck).
    leaning = (1 + transmitted) / 2 - emissivity / depth

    to_kelvin, to_ozone, cooling_before = {}, {}, {}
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

    per_kelvin, level = _kernel(to_kelvin[_UP], to_kelvin[_DOWN]), np.arange(depth.shape[-1])
    per_kelvin[..., level[:-1], level[1:]] -= cooling_before[_UP][..., 1:]
    per_kelvin[..., level[1:], level[:-1]] -= cooling_before[_DOWN][..., :-1]
    return per_kelvin, _kernel(to_ozone[_UP], to_ozone[_DOWN])


def solar_kernel(air: Atmosphere, terms: Shortwave) -> Floats:
    """Return the day's mean heating by sunlight, in K/day for each mol/mol of ozone."""
    strength, per_ozone, albedo = (field[:, None] for field in terms)
    ozone, daylight, cosine = (field[..., None, :] for field in (air.ozone, air.daylight, air.cosine))
    thickness = _thickness(air.pressure[..., None, :])

    def absorb(start: Floats, path: Floats | float, direction: int) -> tuple[_Response, Floats]:
        """Return a beam's response to ozone, and the flux that each layer passes on."""
        depth_per_ozone = per_ozone * thickness * path
        transmitted = np.exp(-_capped(depth_per_ozone * ozone))
        stream = _Stream(transmitted, _KELVIN_PER_DAY / thickness, direction)
        passed = stream.incoming(start) * transmitted
        return stream.response(-depth_per_ozone * passed), passed

    direct, passed_down = absorb(strength * daylight * cosine, 1 / cosine, _DOWN)
    reflected, _ = absorb(albedo * passed_down[..., :1], _DIFFUSE_PATH, _UP)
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
    return np.ascontiguousarray(-np.diff(interface_pressure(pressure.T).T) / 100)
