"""The time stepper of docs/fortran.md."""

import cftime
import numpy as np

from mloz.arrays import Floats, Ints, Mask
from mloz.constants import OZONE_TO_AIR_MOLAR_MASS, TEMPERATURE_RANGE
from mloz.errors import MlozError
from mloz.geometry.levels import LEVEL_UNITS, TOP_MARGIN, Vertical, upward
from mloz.geometry.timeline import DAY_UNITS, Timeline
from mloz.inference.interface import RESTART_FIELDS, Counters, Host, Moment, Report, Restart, Stepper
from mloz.inference.reference.column_map import ReferenceMap
from mloz.inference.reference.corners import Corners, find_corners
from mloz.inference.reference.fingerprint import fingerprint, same_set
from mloz.inference.reference.host_checks import CALENDARS, MOST_HECTOPASCALS, check_coupling, check_degrees, check_host
from mloz.inference.reference.watch import ClimateWatch
from mloz.storage import OZONE_FLOOR, Status, StoredSet, TimeTerms
from mloz.storage.climate import describe_departure

_DAY = 86400.0
_NONE, _CLIMATOLOGY, _HELD = range(3)
_MOST_OZONE = 1e-4  # mol/mol
_BOTTOM_MARGIN: dict[Vertical, float] = {"height": 8e3, "pressure": 1.12}
_CHOSEN_MARGIN: dict[Vertical, float] = {"height": 10e3, "pressure": 1.4}  # where the host has set a limit
_MOST_DAYS_ON_LEVELS = 3  # midnights that moving levels serve before they are stale
_SOURCE_FIELD = 2  # of a restart; the running anomaly is added to it, in units of _ANOMALY_UNIT
_ANOMALY_UNIT = 2.0**14  # K
_FIELD_LIMITS = np.array([[0, -1, _NONE, 0, 0, 0], [2 * _DAY, 1e14, _HELD + 0.25, 1e15, 1e15, 1e16]])[:, :, None]


class ReferenceStepper(Stepper):
    def __init__(self, coefficients: StoredSet, host: Host) -> None:
        assert host.columns is not None
        super().__init__(host)
        check_host(coefficients, host)
        self._coefficients, self._names, self._calendar = coefficients, host.columns + 1, CALENDARS[host.calendar]
        self._factor = OZONE_TO_AIR_MOLAR_MASS if host.ozone_units == "kg/kg" else 1.0
        top_first = (host.levels[0] > host.levels[-1]).any() != (host.vertical == "pressure")
        self._upward = slice(None, None, -1 if top_first else 1)

        corners = _corners(coefficients, host)
        wanted, places = np.unique(corners.column, return_inverse=True)
        self._set = coefficients.columns(wanted)
        for source in wanted[(self._set.status == Status.NEVER_OBSERVED).all(axis=1)]:
            raise MlozError(f"column {source + 1} has no ozone to give: it was never observed")
        check_coupling(coefficients, host, wanted, corners.nearest)
        self._watch, self._days_on_levels = ClimateWatch(coefficients, corners.nearest), 0
        self._map = ReferenceMap(
            self._set, None, self._names, Corners(places.reshape(corners.column.shape), corners.share)
        )
        positions, self._is_read = self._place(host.levels)
        self._is_read |= host.moving_levels and not host.native_levels
        self._check_limits(positions)

        self._ozone, self._sum = np.zeros(self._shape), np.zeros(self._shape)
        self._columns = np.zeros((RESTART_FIELDS, self._shape[1]))
        self._seconds, self._clock, self._source, self._bounded, self._outliers, self._fingerprint = self._columns
        self._clock[:] = -1
        self._fingerprint[:] = fingerprint(coefficients.engine_arrays(wanted))[self._map.source]
        self._announced = False

    def _place(self, levels: Floats) -> tuple[Floats, Mask]:
        """Returns the positions (column, level), bottom first, and the field of those whose temperature matters."""
        host, vertical = self._host, self._set.vertical
        positions = self._map.ozone_levels if host.native_levels else self._checked(levels)[self._upward].T
        lowest = positions[:, 0]
        if vertical == "pressure" and ((lowest >= 1) & (lowest <= MOST_HECTOPASCALS)).any():
            raise MlozError(f"a lowest level at {lowest.min()} looks like hPa, but levels are in Pa")
        is_read = self._map.place(positions)
        up, own = (1 if vertical == "height" else -1), positions.T[self._upward]
        self._owned = np.ones(self._shape, bool)
        if host.bottom is not None:
            self._owned &= up * own >= up * host.bottom
        if host.top is not None:
            self._owned &= up * own <= up * host.top
        return positions, is_read.T[self._upward]

    def _check_limits(self, positions: Floats) -> None:
        vertical = self._set.vertical
        for name in self._names[~self._owned.any(axis=0)]:
            raise MlozError(f"column {name} has no level from bottom to top; both are in {LEVEL_UNITS[vertical]}")
        observed, levels = self._set.status != Status.NEVER_OBSERVED, upward(self._set.ozone_levels, vertical)
        # mloz's ozone ends at a limit that lies within the host's column, and otherwise where the column does.
        owned, source = self._owned[self._upward], self._map.source
        top = upward(np.where(owned[-1], positions[:, -1], self._host.top or 0), vertical)
        bottom = upward(np.where(owned[0], positions[:, 0], self._host.bottom or 0), vertical)
        above = top - levels.max(axis=1, where=observed, initial=-np.inf)[source]
        below = levels.min(axis=1, where=observed, initial=np.inf)[source] - bottom
        ends = [("top", "above", above, TOP_MARGIN), ("bottom", "below", below, _BOTTOM_MARGIN)]
        for option, side, distance, usual_margin in ends:
            margin = usual_margin if getattr(self._host, option) is None else _CHOSEN_MARGIN
            beyond = distance > margin[vertical]
            if beyond.any():
                raise MlozError(
                    f"column {self._names[beyond][0]}: mloz would give ozone well {side} the set's ozone; "
                    f"set {option} near that, in {LEVEL_UNITS[vertical]}, to keep the host's own beyond"
                )

    def _step(self, time: Moment, dt: float, temperature: Floats) -> bool:
        try:
            date = cftime.datetime(*time[:3], calendar=self._calendar, has_year_zero=True)
        except ValueError as error:
            raise MlozError(f"{time} is not on the calendar") from error
        if not 0 <= dt <= _DAY:
            raise MlozError(f"the time step is {dt} s; it must be from 0 to 86400")
        yesterday = int(cftime.date2num(date, DAY_UNITS, has_year_zero=True)) - 1
        terms = self._coefficients.time_terms(Timeline(self._calendar, "day", np.array([yesterday])))
        now = cftime.date2num(date, "days since 0000-01-01", has_year_zero=True) * _DAY + time.seconds
        if dt and (astray := (self._clock >= 0) & (np.abs(now - dt - self._clock) > 0.01)).any():
            raise MlozError(f"column {self._names[astray][0]}: pass each step once, with the time at its end")
        possible = (TEMPERATURE_RANGE[0] <= temperature) & (temperature < TEMPERATURE_RANGE[1])
        sound = np.asarray((possible | ~self._is_read).all(axis=0))
        temperature = np.where(possible & self._is_read, temperature, 0).astype(float)

        ends_day = time.seconds < dt
        if ends_day:
            self._add(temperature, dt - time.seconds, sound)
        changed, outside = self._renew(terms, ends_day, new_month=time.day == 2)
        if today := time.seconds if ends_day else dt:
            self._add(temperature, today, sound)
        if dt:
            self._clock[:] = now
        if dt and not sound.all():
            raise MlozError(f"column {self._names[~sound][0]} has a temperature that is not between 100 and 400 K")
        if ends_day:
            self._check_levels_are_fresh()
        if len(outside) and not self._host.extrapolate:
            raise MlozError(
                f"column {self._names[outside[0]]} is outside the climate of the set: "
                f"{describe_departure(self._watch.running[outside[0]])}. Train on runs that span this climate, or "
                "take out the host's bias with `mloz transfer`; extrapolate=True runs on"
            )
        return changed

    def _check_levels_are_fresh(self) -> None:
        """Count a midnight, and refuse moving levels that the host does not set."""
        self._days_on_levels += 1
        if self._host.moving_levels and not self._host.native_levels and self._days_on_levels > _MOST_DAYS_ON_LEVELS:
            raise MlozError(
                f"the host has moving_levels, but its levels were not set for {_MOST_DAYS_ON_LEVELS} days; "
                "call set_levels every day"
            )

    def _add(self, temperature: Floats, seconds: float, sound: Mask) -> None:
        self._sum[:] = np.where(sound, self._sum + seconds * temperature, 0)
        self._seconds[:] = np.where(sound, self._seconds + seconds, 0)

    def _renew(self, terms: TimeTerms, ends_day: bool, new_month: bool) -> tuple[bool, Ints]:
        """Return whether the ozone changed, and the columns that are outside the set's climate."""
        anomaly, clipped = np.full(self._shape[1], np.nan), np.zeros(self._shape[1])
        predicts = self._host.mode != "climatology"
        whole = (ends_day and predicts) & (np.abs(self._seconds - _DAY) <= 1)
        due = whole | (self._source == _NONE) | (ends_day & ((self._source == _CLIMATOLOGY) | (not predicts)))
        for c in np.flatnonzero(due).tolist():
            if whole[c]:
                mean = self._sum[None, self._upward, c] / self._seconds[c]
                ozone, clipped[c], outliers, (anomaly[c],) = self._map.predict_column(c, mean, terms)
                self._bounded[c] += clipped[c]
                self._outliers[c] += outliers
            else:
                ozone = self._map.climatology_column(c, terms)
            self._ozone[self._upward, c] = ozone[0] * self._factor
            self._source[c] = _HELD if whole[c] else _CLIMATOLOGY
        if ends_day:
            self._sum[:] = self._seconds[:] = 0
        changed, self._announced = bool((due | (not self._announced)).any()), True
        return changed, self._watch.add_day(anomaly, clipped, new_month)

    def _copy_ozone(self, out: Floats) -> None:
        if (self._source == _NONE).any():
            raise MlozError("there is no date yet; call step first, with a dt of 0 before the time loop")
        np.copyto(out, self._ozone, where=self._owned)

    def set_levels(self, levels: Floats) -> None:
        if not self._host.moving_levels:
            raise MlozError("set-up did not have moving_levels")
        self._place(levels)
        self._days_on_levels = 0

    def get_restart(self) -> Restart:
        columns = self._columns.copy()
        columns[_SOURCE_FIELD] += self._watch.running / _ANOMALY_UNIT
        return Restart(self._ozone.copy(), self._sum.copy(), columns)

    def set_restart(
        self, ozone: Floats, temperature_sum: Floats | None = None, columns: Floats | None = None, branch: bool = False
    ) -> None:
        if (temperature_sum is None) != (columns is None):
            raise MlozError("temperature_sum and columns must be given together")
        restored: Floats = self._columns.copy()
        sums: Floats = self._sum
        restored[_SOURCE_FIELD] = _HELD + self._watch.running / _ANOMALY_UNIT
        if temperature_sum is not None and columns is not None:
            restored, sums = self._checked_state(self._checked(temperature_sum), np.array(columns, float), branch)
        is_ozone = (self._checked(ozone) > 0) & (ozone <= _MOST_OZONE * self._factor)
        if not (is_ozone | ~self._owned | (restored[_SOURCE_FIELD] == _NONE)).all():
            raise MlozError(
                f"the restart ozone is missing, not above zero, or too much to be in {self._host.ozone_units}"
            )
        self._sum[:], self._columns[:-1] = sums, restored[:-1]
        self._source[:] = np.rint(restored[_SOURCE_FIELD])
        self._watch.running = _ANOMALY_UNIT * (restored[_SOURCE_FIELD] - self._source)
        self._ozone[:], self._announced = np.where(is_ozone, ozone, OZONE_FLOOR), False

    def _checked_state(self, sums: Floats, fields: Floats, branch: bool) -> tuple[Floats, Floats]:
        if (
            fields.shape != self._columns.shape
            or not ((_FIELD_LIMITS[0] <= fields) & (fields <= _FIELD_LIMITS[1])).all()
        ):
            raise MlozError("a column has impossible restart state")
        seconds, same = fields[0], same_set(fields[-1], self._fingerprint)
        whole = (~self._is_read | ((99.9 * seconds <= sums) & (sums <= 400.4 * seconds))).all(axis=0)
        if (same & ~whole).any():
            raise MlozError("a column has impossible restart state")
        if not (branch or same.all()):
            raise MlozError("the restart state is from another coefficient set; pass branch=True if that is meant")
        fields[0] *= whole
        if branch:
            fields[1] = -1
        fields[_SOURCE_FIELD, ~same] = np.rint(fields[_SOURCE_FIELD, ~same])  # another set's running anomaly
        return fields, np.where(whole & self._is_read, sums, 0)

    def counters(self) -> Counters:
        return Counters(int(self._bounded.sum()), int(self._outliers.sum()))

    def report(self) -> Report:
        return self._watch.report()


def _corners(coefficients: StoredSet, host: Host) -> Corners:
    """Without `regrid`, each of the host's columns is its own only corner."""
    assert host.columns is not None and host.lon is not None and host.lat is not None
    grid, lon, lat = coefficients.grid, host.lon, host.lat
    if host.regrid:
        if not host.in_degrees:
            check_degrees(host.columns + 1, lon, lat)
        on_earth = (np.abs(lon) <= 720) & (np.abs(lat) <= 90.01)
        corners = find_corners(grid, np.where(on_earth, lon, 0), np.where(on_earth, lat, 0))
        for c in np.flatnonzero(~on_earth | (corners.share.sum(axis=1) < 0.5)):
            raise MlozError(f"column {host.columns[c] + 1}, at {lon[c]}, {lat[c]}, lies outside the set's grid")
        return Corners(np.where(corners.share > 0, corners.column, corners.nearest[:, None]), corners.share)
    east, north = grid.lon[host.columns], grid.lat[host.columns]
    for c in np.flatnonzero(~(np.maximum(np.abs((lon - east + 180) % 360 - 180), np.abs(lat - north)) <= 0.01)):
        raise MlozError(f"column {host.columns[c] + 1} is at longitude {lon[c]}, latitude {lat[c]} in the host only")
    return Corners(host.columns[:, None], np.ones((len(lon), 1)))
