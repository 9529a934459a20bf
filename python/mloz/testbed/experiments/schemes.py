"""The cheaper sources of ozone that the experiments compare with full chemistry."""

from dataclasses import replace
from typing import NamedTuple

import cftime
import numpy as np

from mloz.arrays import Floats
from mloz.coefficients import Coefficients
from mloz.constants import DAY_SECONDS
from mloz.geometry.timeline import DAY_UNITS
from mloz.inference.factory import stepper
from mloz.inference.interface import Host
from mloz.storage import OZONE_FLOOR
from mloz.testbed.atmosphere.chemistry import Chemistry
from mloz.testbed.atmosphere.circulation import Flow, Transport
from mloz.testbed.atmosphere.simulation import Day
from mloz.testbed.atmosphere.world import World

# The steps of the finite differences.
_KELVIN_STEP = 0.01
_OVERHEAD_STEP = 0.001  # relative


class _Tangent(NamedTuple):
    """The net production per day is `constant`, plus each slope times its variable."""

    constant: Floats
    per_ozone: Floats
    per_kelvin: Floats
    per_overhead: Floats


class Linearised:
    """Like Linoz: the net production, linear in ozone, temperature and overhead column about a climatology."""

    def __init__(self, world: World, monthly_temperature: Floats, monthly_ozone: Floats) -> None:
        """The climatology is (month, level, column)."""
        self._transport = Transport(world)
        self._chemistry = Chemistry(world)
        self._monthly_temperature = monthly_temperature
        self._monthly_ozone = monthly_ozone
        self._tangents: dict[int, _Tangent] = {}  # by the day of the year

    def advance(self, ozone: Floats, temperature: Floats, flow: Flow, day: Day) -> Floats:
        """Return this day's ozone, by a step that is implicit in ozone itself."""
        if day.of_year not in self._tangents:
            self._tangents[day.of_year] = self._tangent(day)
        constant, per_ozone, per_kelvin, per_overhead = self._tangents[day.of_year]
        carried = self._transport.carry(ozone, flow)
        source = constant + per_kelvin * temperature + per_overhead * self._chemistry.overhead(carried)
        return np.maximum((carried + source) / (1 - per_ozone), OZONE_FLOOR)

    def _tangent(self, day: Day) -> _Tangent:
        temperature = np.tensordot(day.month_weights, self._monthly_temperature, 1)
        ozone = np.tensordot(day.month_weights, self._monthly_ozone, 1)
        overhead = self._chemistry.overhead(ozone)
        rates = self._chemistry.rates(temperature, overhead, day.phase)
        warmer = self._chemistry.rates(temperature + _KELVIN_STEP, overhead, day.phase)
        more_shielded = self._chemistry.rates(temperature, overhead * (1 + _OVERHEAD_STEP), day.phase)

        net = rates.net(ozone)
        per_ozone = -rates.linear - 2 * rates.quadratic * ozone
        per_kelvin = (warmer.net(ozone) - net) / _KELVIN_STEP
        per_overhead = (more_shielded.net(ozone) - net) / (_OVERHEAD_STEP * overhead)
        constant = net - per_ozone * ozone - per_kelvin * temperature - per_overhead * overhead
        return _Tangent(constant, per_ozone, per_kelvin, per_overhead)


class Mloz:
    """mo_mloz, stepped as a host would step it. With a `spin_up_set`, it branches from that on the first day."""

    def __init__(
        self, world: World, coefficients: Coefficients, mode: str = "coupled", spin_up_set: Coefficients | None = None
    ) -> None:
        # The experiments show where the paper's scheme runs away, so nothing may stop it first.
        unguarded = coefficients.header.scheme == "paper"
        host = Host(world.height, "height", world.calendar, "mol/mol", mode=mode)
        host = replace(host, extrapolate=unguarded, allow_unsafe=unguarded)
        self._stepper = stepper(spin_up_set or coefficients, host)
        self._branch = stepper(coefficients, host) if spin_up_set else None
        self._calendar = world.calendar

    def advance(self, ozone: Floats, temperature: Floats, flow: Flow, day: Day) -> Floats:
        """Return the ozone that follows from yesterday's temperature, and hand the library today's."""
        start, end = cftime.num2date([day.number, day.number + 1], DAY_UNITS, self._calendar)
        if day.number == 0 and self._branch:
            self._branch.set_restart(*self._stepper.get_restart(), branch=True)
            self._stepper = self._branch
        self._stepper.step(start, 0, temperature)
        today = self._stepper.ozone()
        self._stepper.step(end, DAY_SECONDS, temperature)
        return today
