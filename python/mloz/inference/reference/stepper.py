"""The time stepper of docs/fortran.md."""

import cftime
import numpy as np

from mloz.arrays import Floats, Mask
from mloz.constants import OZONE_TO_AIR_MOLAR_MASS, TEMPERATURE_RANGE
from mloz.errors import MlozError
from mloz.geometry.levels import upward
from mloz.geometry.timeline import DAY_UNITS, Timeline
from mloz.inference.interface import Counters, Date, Host, Restart, seconds_of_day
from mloz.inference.reference.column_map import ReferenceMap
from mloz.storage import ColumnSet, Status, StoredSet

_DAY = 86400.0
_NONE, _CLIMATOLOGY, _HELD = range(3)
_CALENDARS = {"365_day": "noleap", "noleap": "noleap", "360_day": "360_day"} | dict.fromkeys(
    ("proleptic_gregorian", "gregorian", "standard"), "proleptic_gregorian"
)
_FACTORS = {"mol/mol": 1.0, "kg/kg": OZONE_TO_AIR_MOLAR_MASS}


class ReferenceStepper:
    def __init__(self, coefficients: StoredSet, host: Host) -> None:
        assert host.columns is not None
        self._host, self._names, self._set = host, host.columns + 1, coefficients.columns(host.columns)
        _check_setup(coefficients, self._set, host)
        self._calendar = _CALENDARS[host.calendar]
        self._shape = np.shape(host.levels)
        top_first = (host.levels[0] > host.levels[-1]).any() != (host.vertical == "pressure")
        self._upward = slice(None, None, -1 if top_first else 1)
        self._map = ReferenceMap(self._set, None, self._names)
        self._place(host.levels)

        self._ozone, self._sum = np.zeros(self._shape), np.zeros(self._shape)
        self._columns = np.zeros((6, self._shape[1]))
        self._seconds, self._clock, self._source, self._floored, self._outliers, self._fingerprint = self._columns
        self._clock[:] = -1
        self._fingerprint[:] = _fingerprint(self._set)
        self._announced = False

    def _place(self, levels: Floats) -> None:
        host, vertical = self._host, self._set.vertical
        positions = self._set.ozone_levels if host.native_levels else self._checked(levels)[self._upward].T
        self._map.place(positions)
        height = upward(positions.T[self._upward], vertical)
        self._owned = np.ones(self._shape, bool)
        if host.bottom is not None:
            self._owned &= height >= upward(np.array(host.bottom), vertical)
        if host.top is not None:
            self._owned &= height <= upward(np.array(host.top), vertical)

    def _checked(self, field: Floats) -> Floats:
        if np.shape(field) != self._shape:
            raise MlozError(f"a field has the shape {np.shape(field)}, but set-up had {self._shape}")
        return np.asarray(field, float)

    def step(self, time: Date, dt: float, temperature: Floats) -> bool:
        temperature = self._checked(temperature)
        if not 0 <= dt <= _DAY:
            raise MlozError(f"the time step is {dt} s; it must be from 0 to 86400")
        try:
            date = cftime.datetime(time.year, time.month, time.day, calendar=self._calendar, has_year_zero=True)
        except ValueError as error:
            raise MlozError(f"{time} is not on the calendar") from error
        seconds = seconds_of_day(time)
        now = cftime.date2num(date, "days since 0000-01-01", has_year_zero=True) * _DAY + seconds
        if dt and (astray := (self._clock >= 0) & (np.abs(now - dt - self._clock) > 0.01)).any():
            raise MlozError(f"column {self._names[astray][0]}: pass each step once, with the time at its end")
        sound = np.asarray(((TEMPERATURE_RANGE[0] <= temperature) & (temperature < TEMPERATURE_RANGE[1])).all(axis=0))

        ends_day = seconds < dt
        if ends_day:
            self._add(temperature, dt - seconds, sound)
        changed = self._renew(int(cftime.date2num(date, DAY_UNITS, has_year_zero=True)), ends_day)
        if today := seconds if ends_day else dt:
            self._add(temperature, today, sound)
        if dt:
            self._clock[:] = now
        if dt and not sound.all():
            raise MlozError(f"column {self._names[~sound][0]} has a temperature that is not between 100 and 400 K")
        return changed

    def _add(self, temperature: Floats, seconds: float, sound: Mask) -> None:
        self._sum[:] = np.where(sound, self._sum + seconds * temperature, 0)
        self._seconds[:] = np.where(sound, self._seconds + seconds, 0)

    def _renew(self, day: int, ends_day: bool) -> bool:
        whole = ends_day & (np.abs(self._seconds - _DAY) <= 1)
        due = whole | (self._source == _NONE) | (ends_day & (self._source == _CLIMATOLOGY))
        season = Timeline(self._calendar, "day", np.array([day])).season()
        for c in np.flatnonzero(due).tolist():
            if whole[c]:
                mean = self._sum[None, self._upward, c] / self._seconds[c]
                ozone, floored, outliers = self._map.predict_column(c, mean, season)
                self._floored[c] += floored
                self._outliers[c] += outliers
            else:
                ozone = self._map.climatology_column(c, season)
            self._ozone[self._upward, c] = ozone[0] * _FACTORS[self._host.ozone_units]
            self._source[c] = _HELD if whole[c] else _CLIMATOLOGY
        if ends_day:
            self._sum[:] = self._seconds[:] = 0
        changed, self._announced = bool((due | (not self._announced)).any()), True
        return changed

    def ozone(self, out: Floats | None = None) -> Floats:
        if (self._source == _NONE).any():
            raise MlozError("there is no date yet; call step first, with a dt of 0 before the time loop")
        out = np.full(self._shape, np.nan) if out is None else out
        np.copyto(out, self._ozone, where=self._owned)
        return out

    def set_levels(self, levels: Floats) -> None:
        if not self._host.moving_levels:
            raise MlozError("set-up did not have moving_levels")
        self._place(levels)

    def get_restart(self) -> Restart:
        return Restart(self._ozone.copy(), self._sum.copy(), self._columns.copy())

    def set_restart(
        self, ozone: Floats, temperature_sum: Floats | None = None, columns: Floats | None = None, branch: bool = False
    ) -> None:
        if not ((self._checked(ozone) >= 0) & (ozone <= 1e-2)).all():
            raise MlozError(f"the restart ozone is missing, negative or not in {self._host.ozone_units}")
        if temperature_sum is not None and columns is not None:
            if not (np.isfinite(columns).all() and np.isfinite(self._checked(temperature_sum)).all()):
                raise MlozError("a column has impossible restart state")
            if not branch and (columns[-1] != self._fingerprint).any():
                raise MlozError("the restart state is from another coefficient set; pass branch=True if that is meant")
            self._sum[:], self._columns[:-1] = temperature_sum, columns[:-1]
            if branch:
                self._clock[:] = -1
        elif temperature_sum is not None or columns is not None:
            raise MlozError("temperature_sum and columns must be given together")
        else:
            self._source[:] = _HELD
        self._ozone[:], self._announced = ozone, False

    def counters(self) -> Counters:
        return Counters(int(self._floored.sum()), int(self._outliers.sum()))


def _check_setup(coefficients: StoredSet, columns: ColumnSet, host: Host) -> None:
    assert host.columns is not None and host.lon is not None and host.lat is not None
    header = coefficients.header
    if host.calendar not in _CALENDARS:
        raise MlozError(f"the calendar {host.calendar!r} is not proleptic_gregorian, 365_day or 360_day")
    if host.ozone_units not in _FACTORS:
        raise MlozError(f"ozone_units {host.ozone_units!r} is not mol/mol or kg/kg")
    if host.vertical != columns.vertical:
        raise MlozError(
            f"the host's levels are given as {host.vertical!r}, but the set was trained on {columns.vertical}"
        )
    if (header.time_step, header.lag) != ("day", 1):
        raise MlozError(
            f"the set is by the {header.time_step} with lag {header.lag}; a host needs a day and a lag of 1"
        )
    if host.native_levels and len(host.levels) != columns.ozone_levels.shape[1]:
        raise MlozError(f"native_levels is set, but the host has {len(host.levels)} levels")
    apart = np.maximum(np.abs((host.lon - columns.lon + 180) % 360 - 180), np.abs(host.lat - columns.lat))
    for c in np.flatnonzero(~(apart <= 0.01)):
        raise MlozError(
            f"column {host.columns[c] + 1} is at longitude {host.lon[c]}, latitude {host.lat[c]} in the host only"
        )
    for c in np.flatnonzero((columns.status == Status.NEVER_OBSERVED).all(axis=1)):
        raise MlozError(f"column {host.columns[c] + 1} has no ozone to give: it was never observed")


def _fingerprint(columns: ColumnSet) -> Floats:
    arrays = (columns.coefficient, columns.ozone_mean, columns.temperature_mean, columns.temperature_scale)
    bits = [
        values.astype(np.float32).view(np.int32).sum(axis=tuple(range(1, values.ndim)), dtype=int) for values in arrays
    ]
    return np.asarray(sum(bits) % 16777213, float)
