"""The Fortran engine, through f90wrap. A C-ordered array's transpose is the Fortran array, with no copy."""

import sys
from typing import Any

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.errors import MlozError
from mloz.geometry.levels import Levels
from mloz.inference.extension import load_facade
from mloz.inference.interface import Counters, Date, Host, Restart, seconds_of_day
from mloz.storage import StoredSet, TimeTerms

_facade = load_facade()
_NOT_FOR_INFERENCE = ("alpha", "cv_r2", "samples")
_RESTART_FIELDS = 6


def _check(message: bytes) -> None:
    if text := message.decode(errors="replace").strip():
        raise MlozError(text)


def _load(engine: Any, coefficients: StoredSet, columns: Ints) -> None:
    # f2py takes no empty array, so a host with no columns shows it one, for the sizes.
    for places, part in coefficients.parts(columns if len(columns) else np.zeros(1, int)):
        arrays = dict.fromkeys(("temperature_harmonics", "ozone_harmonics"), np.zeros((1, 1, 1), np.float32))
        arrays |= {name: values.T for name, values in part.arrays().items() if name not in _NOT_FOR_INFERENCE}
        header = coefficients.header
        attributes = (part.vertical, header.time_step, header.lag, part.first_target, coefficients.seasonal)
        _check(_facade.load(engine, places[0], len(columns), *attributes, **arrays))


class _Room:
    """Space for results, which is used again two calls later, because fresh pages are slow."""

    def __init__(self, levels: int, columns: int) -> None:
        self._arrays = [np.empty((0, levels, columns), np.float32)] * 2

    def for_steps(self, steps: int) -> Floats:
        self._arrays.reverse()
        if steps > len(self._arrays[0]):
            self._arrays[0] = np.empty((steps, *self._arrays[0].shape[1:]), np.float32)
        return self._arrays[0][:steps]


class FortranMap:
    def __init__(self, coefficients: StoredSet, columns: Ints, host: Levels | None) -> None:
        self._engine = _facade.engine()
        sizes = coefficients.dataset.sizes
        self._shape_in = (len(host) if host else sizes["predictor"], len(columns))
        self._room = _Room(len(host) if host else sizes["level"], len(columns))
        if host:
            _facade.describe_levels(self._engine, host.positions)
        _load(self._engine, coefficients, columns)

    def predict(self, temperature: Floats, terms: TimeTerms) -> Floats:
        season = terms.season
        if temperature.shape != (len(season.month), *self._shape_in):
            raise MlozError(f"temperature has the shape {temperature.shape}, not (time, *{self._shape_in})")
        ozone = self._room.for_steps(len(temperature))
        given = np.ascontiguousarray(temperature, np.float32)
        _facade.predict(self._engine, season.month + 1, season.weight, season.phase, given.T, ozone.T)
        return ozone


class FortranSpline:
    def __init__(self, host: Levels, training: Levels) -> None:
        self._engine = _facade.engine()
        self._room = _Room(len(training), len(training.positions))
        _check(
            _facade.prepare_spline(self._engine, host.positions.T, training.positions.T, host.vertical == "pressure")
        )

    def interpolate(self, temperature: Floats) -> Floats:
        training = self._room.for_steps(len(temperature))
        _facade.interpolate(self._engine, np.ascontiguousarray(temperature, np.float32).T, training.T)
        return training


class FortranStepper:
    def __init__(self, coefficients: StoredSet, host: Host) -> None:
        assert host.columns is not None and host.lon is not None and host.lat is not None
        self._engine = _facade.engine()
        self._shape = np.shape(host.levels)
        _facade.describe_levels(self._engine, self._block(host.levels)[:, :, 0])
        _facade.describe_host(
            self._engine,
            *(host.calendar, host.vertical, host.ozone_units),
            *(sys.float_info.max if limit is None else limit for limit in (host.bottom, host.top)),
            *(host.moving_levels, host.native_levels),
            *(self._block(values[None])[:, 0] for values in (host.columns + 1, host.lon, host.lat)),
        )
        _load(self._engine, coefficients, host.columns)

    def _block(self, field: np.ndarray) -> np.ndarray:
        """(level, column) as Fortran's (column, level, 1). No columns become one empty slot."""
        field = np.asarray(field)
        if field.ndim != 2 or field.shape[1] != self._shape[1]:
            raise MlozError(f"a field has the shape {field.shape}, but set-up had {self._shape}")
        return (field if self._shape[1] else np.zeros((len(field), 1), field.dtype))[None].T

    def step(self, time: Date, dt: float, temperature: Floats) -> bool:
        field = self._block(temperature)
        step = _facade.step_single if field.dtype == np.float32 else _facade.step_double
        changed, message = step(self._engine, (time.year, time.month, time.day), seconds_of_day(time), dt, field)
        _check(message)
        return bool(changed)

    def ozone(self, out: Floats | None = None) -> Floats:
        out = np.full(self._shape, np.nan) if out is None else out
        contiguous = np.ascontiguousarray(out, np.float64)
        _check(_facade.get_ozone(self._engine, self._block(contiguous)))
        if contiguous is not out:
            out[...] = contiguous
        return out

    def set_levels(self, levels: Floats) -> None:
        _check(_facade.set_levels(self._engine, self._block(levels)[:, :, 0]))

    def get_restart(self) -> Restart:
        state = Restart(np.empty(self._shape), np.empty(self._shape), np.empty((_RESTART_FIELDS, self._shape[1])))
        ozone, sums, columns = map(self._block, state)
        _check(_facade.get_restart(self._engine, ozone, sums, columns.transpose(0, 2, 1)))
        return state

    def set_restart(
        self, ozone: Floats, temperature_sum: Floats | None = None, columns: Floats | None = None, branch: bool = False
    ) -> None:
        absent = np.empty((0, 0, 0))
        sums = absent if temperature_sum is None else self._block(temperature_sum)
        per_column = absent if columns is None else self._block(columns).transpose(0, 2, 1)
        _check(_facade.set_restart(self._engine, self._block(ozone), sums, per_column, branch))

    def counters(self) -> Counters:
        return Counters(*map(int, _facade.counters(self._engine)))
