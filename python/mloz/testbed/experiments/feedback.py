"""How strongly a coefficient set feeds temperature back on itself through ozone's heating."""

import numpy as np

from mloz.coefficients import Coefficients
from mloz.geometry.timeline import Timeline
from mloz.inference.factory import make_map
from mloz.testbed.atmosphere.radiation import NewtonianCooling
from mloz.testbed.atmosphere.rrtmg import Rrtmg
from mloz.testbed.atmosphere.simulation import CONVECTION_RATE
from mloz.testbed.atmosphere.world import World

_DAY, _PHASE = 90, 0.25  # near the equinox, when all columns have sun
_KELVIN, _SHARE = 0.1, 0.01


class Feedback:
    """The atmosphere, linearised about its calm climate. Matrices are (column, effect's level, cause's level)."""

    def __init__(self, world: World) -> None:
        radiation = Rrtmg(world)
        self._world, (self._temperature, ozone) = world, radiation.calm_year[_DAY]
        radiative = (1 - world.troposphere) * radiation.trusted
        relaxation = world.troposphere * CONVECTION_RATE + (1 - radiation.trusted) * NewtonianCooling(world).rate
        per_kelvin = radiation.jacobian(self._temperature, ozone, _PHASE, kelvin=1) * radiative
        per_kelvin -= np.eye(len(ozone))[:, :, None] * relaxation
        per_ozone = (
            radiation.jacobian(self._temperature, ozone, _PHASE, share=_SHARE) * radiative / (_SHARE * ozone[:, None])
        )
        self._warming_per_ozone = -np.linalg.solve(per_kelvin.T, per_ozone.T)

    def loop_gain(self, coefficients: Coefficients) -> float:
        """The largest real eigenvalue of the loop in any column. From 1 up there is no stable climate."""
        levels, columns = self._temperature.shape
        nudged = self._temperature + _KELVIN * np.vstack([np.zeros(levels), np.eye(levels)])[:, :, None]
        terms = coefficients.time_terms(Timeline(self._world.calendar, "day", np.full(levels + 1, _DAY - 1)))
        ozone = make_map(coefficients, np.arange(columns), self._world.levels, None).predict(nudged, terms)
        ozone_per_kelvin = (ozone[1:].astype(float) - ozone[0]).T / _KELVIN
        return float(np.linalg.eigvals(self._warming_per_ozone @ ozone_per_kelvin).real.max())
