"""What the flow does to temperature and to ozone in one day."""

import numpy as np

from mloz.arrays import Floats
from mloz.testbed.atmosphere.circulation import Flow
from mloz.testbed.atmosphere.world import World, bump, ramp

_DRY_LAPSE_RATE = 9.8  # K/km


class Transport:
    def __init__(self, world: World) -> None:
        z = world.km
        self._inverse_spacing = 1 / np.diff(z, axis=0)
        self._stability = np.gradient(world.mean_temperature, axis=0) / np.gradient(z, axis=0) + _DRY_LAPSE_RATE
        # The columns are independent, so sideways mixing draws each towards one mid-latitude profile.
        self.background = 6.9e-6 * bump(z, 34, 16) * ramp(z, 15.3, 5) + 5e-8 + 6e-7 * ramp(z, 50, 8)
        self._mixing = (1 - world.troposphere) * (0.0015 + 0.025 * ramp(np.abs(world.grid.lat), 32, 12))  # per day

    def warming(self, flow: Flow) -> Floats:
        """K/day. The mean overturning is already part of the climate."""
        return flow.heating - flow.upwelling_anomaly * self._stability

    def carry(self, ozone: Floats, flow: Flow) -> Floats:
        """Upwind, so that ozone stays positive."""
        step = np.diff(ozone, axis=0)
        moved = ozone + self._mixing * (self.background - ozone)
        moved[1:] -= np.clip(flow.upwelling[1:] * self._inverse_spacing, 0, 0.9) * step
        moved[:-1] += np.clip(-flow.upwelling[:-1] * self._inverse_spacing, 0, 0.9) * step
        return moved * (1 + flow.ozone_stirring)
