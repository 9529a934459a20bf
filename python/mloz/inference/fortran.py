"""The Fortran engine, through f90wrap. A C-ordered array's transpose is the Fortran array, with no copy."""

import sys
from typing import Any

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.errors import MlozError
from mloz.geometry.levels import Levels
from mloz.inference.extension import load_facade
from mloz.inference.interface import RESTART_FIELDS, Counters, Host, Moment, Report, Restart, Stepper
from mloz.storage import StoredSet, TimeTerms

_facade = load_facade()
_PART_COLUMNS = 256


def _check(message: bytes) -> None:
    if text := message.decode(errors="replace").strip():
        raise MlozError(text.replace("=.true.", "=True"))


def _hand_over(engine: Any, coefficients: StoredSet, columns: Ints) -> None:
    """The library lists the arrays that it knows, so this need not."""
    header, arrays = coefficients.header, coefficients.engine_arrays(columns)
    scenario_start = -1
    if header.forcings:
        arrays["forcing_reference"] = np.asarray(header.forcings.reference, float)
        if scenario := header.forcings.scenario:
            scenario_start = scenario.start
            arrays["scenario"] = np.asarray(scenario.values, float)
    unseen = " ".join(map(str, header.unseen_months))
    first_target = coefficients.targets.start
    timing = (header.time_step, header.lag)
    _facade.describe_set(
        engine, coefficients.vertical, *timing, first_target, unseen, scenario_start, coefficients.transferred
    )
    for dim, size in {**coefficients.dataset.sizes, "column": len(columns)}.items():
        _facade.set_size(engine, dim, size)
    for name, values in arrays.items():
        _check(_facade.hand_over(engine, name, np.ascontiguousarray(values).reshape(-1).view(np.int8)))
    _check(_facade.check_part(engine))


def _load(engine: Any, coefficients: StoredSet, columns: Ints) -> None:
    for start in range(0, len(columns), _PART_COLUMNS):
        _hand_over(engine, coefficients, columns[start : start + _PART_COLUMNS])
        _check(_facade.load_part(engine, start))


class FortranMap:
    def __init__(self, coefficients: StoredSet, columns: Ints, host: Levels | None) -> None:
        self._engine = _facade.engine()
        sizes = coefficients.dataset.sizes
        self._shape_in = (len(host) if host else sizes["predictor"], len(columns))
        self._shape_out = (len(host) if host else sizes["level"], len(columns))
        _hand_over(self._engine, coefficients, columns[:1])
        _check(_facade.begin_map(self._engine, len(columns), self._shape_in[0]))
        _load(self._engine, coefficients, columns)
        if host:
            self.place(host.positions)

    def place(self, host_levels: Floats) -> None:
        _check(_facade.place_map(self._engine, host_levels.T))

    def predict(self, temperature: Floats, terms: TimeTerms) -> tuple[Floats, Floats]:
        if temperature.shape != (len(terms), *self._shape_in):
            raise MlozError(f"temperature has the shape {temperature.shape}, not (time, *{self._shape_in})")
        ozone = np.empty((len(terms), *self._shape_out), np.float32)
        # f2py takes no empty array.
        factors = [
            (each if each.size else np.zeros((len(terms), 1))).T
            for each in (terms.temperature, terms.ozone, terms.forcing)
        ]
        given = np.ascontiguousarray(temperature, np.float32)
        anomaly = np.empty((len(terms), self._shape_out[1]))
        season = (terms.season.month + 1, terms.season.weight)
        _facade.predict(self._engine, *season, *factors, given.T, ozone.T, anomaly.T)
        return ozone, anomaly


class FortranSpline:
    def __init__(self, host: Levels, training: Levels) -> None:
        self._engine, self._shape_out = _facade.engine(), training.positions.T.shape
        pressure = host.vertical == "pressure"
        _check(_facade.prepare_spline(self._engine, host.positions.T, training.positions.T, pressure))

    def interpolate(self, temperature: Floats) -> Floats:
        training = np.empty((len(temperature), *self._shape_out), np.float32)
        _facade.interpolate(self._engine, np.ascontiguousarray(temperature, np.float32).T, training.T)
        return training


class FortranStepper(Stepper):
    def __init__(self, coefficients: StoredSet, host: Host) -> None:
        assert host.columns is not None and host.lon is not None and host.lat is not None
        super().__init__(host)
        self._engine = _facade.engine()
        names, lon, lat = (self._block(values[None])[:, 0] for values in (host.columns + 1, host.lon, host.lat))
        place = (lon, lat, self._block(host.levels))
        _hand_over(self._engine, coefficients, np.zeros(1, int))
        sources, message = _facade.begin_stepper(
            self._engine,
            *(host.calendar, host.vertical, host.ozone_units),
            *(sys.float_info.max if limit is None else limit for limit in (host.bottom, host.top)),
            *(host.moving_levels, host.native_levels, host.mode, host.regrid),
            *(host.extrapolate, host.allow_unsafe, host.in_degrees),
            *(coefficients.array("lon"), coefficients.array("lat"), names, *place),
        )
        _check(message)
        if sources:
            wanted = np.empty(sources, np.int32)
            _facade.get_wanted(self._engine, wanted)
            _load(self._engine, coefficients, wanted - 1)
        _check(_facade.finish_stepper(self._engine, *place))

    def _block(self, field: np.ndarray) -> np.ndarray:
        """(level, column) as Fortran's (column, level, 1). No columns become one empty slot."""
        field = np.asarray(field)
        if field.ndim != 2 or field.shape[1] != self._shape[1]:
            raise MlozError(f"a field has the shape {field.shape}, but set-up had {self._shape}")
        return (field if self._shape[1] else np.zeros((len(field), 1), field.dtype))[None].T

    def _step(self, time: Moment, dt: float, temperature: Floats) -> bool:
        step = _facade.step_single if temperature.dtype == np.float32 else _facade.step_double
        changed, message = step(self._engine, time[:3], time.seconds, dt, self._block(temperature))
        _check(message)
        return bool(changed)

    def _copy_ozone(self, out: Floats) -> None:
        contiguous = np.ascontiguousarray(out, np.float64)
        _check(_facade.get_diagnostic(self._engine, self._block(contiguous)))
        if contiguous is not out:
            out[...] = contiguous

    def set_levels(self, levels: Floats) -> None:
        _check(_facade.set_levels(self._engine, self._block(levels)[:, :, 0]))

    def get_restart(self) -> Restart:
        state = Restart(np.empty(self._shape), np.empty(self._shape), np.empty((RESTART_FIELDS, self._shape[1])))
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

    def report(self) -> Report:
        return Report(*_facade.get_report(self._engine))
