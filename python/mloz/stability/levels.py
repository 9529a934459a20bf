"""The levels on which a column radiates: its own, thinned where they crowd, and more where it has none."""

import numpy as np

from mloz.arrays import Floats, Mask
from mloz.constants import SEA_LEVEL_PRESSURE
from mloz.geometry.levels import Vertical
from mloz.storage import ColumnSet, Status
from mloz.storage.header import Scheme

SCALE_HEIGHT = 7.0  # km
ABSENT = 1e9  # km; the height of a level that a column lacks, so that it sorts last

_TOP = 80.0  # km; RRTMG assumes local thermodynamic equilibrium, which fails higher up
_SAME_LEVEL = 0.15  # km
_FILLING = np.r_[0.5:52:2, 54.5:71:4]  # km; levels for wherever the set has none
_FILLING_APART = 1.0  # km from any of the set's own
# Each of these layers keeps one level, since the cost grows with the cube of their number. The noise floor keeps a
# stable set from leaning on fine structure, but the paper's scheme can feed back from one level to the next.
_LAYER_EDGES = {  # km
    "stable": np.r_[3, 5.2:30:0.8, 30:52:1.5, 52, 64],
    "paper": np.r_[3, 5.2:8:0.7, 8:52:0.4, 52, 64],
}


def kilometres(positions: Floats, vertical: Vertical) -> Floats:
    """Return heights in km, or the log-pressure heights of pressures."""
    return positions / 1000 if vertical == "height" else SCALE_HEIGHT * np.log(SEA_LEVEL_PRESSURE / positions)


def predictor_heights(columns: ColumnSet) -> Floats:
    """Return (column, predictor) km, or `ABSENT` where the level is not used."""
    km = kilometres(columns.temperature_levels, columns.vertical)
    return np.where(columns.predictor_used != 0, km, ABSENT)


def observed_heights(columns: ColumnSet) -> Floats:
    """Return (column, ozone level) km, or `ABSENT` where ozone was never observed."""
    km = kilometres(columns.ozone_levels, columns.vertical)
    return np.where(columns.status != Status.NEVER_OBSERVED, km, ABSENT)


def radiating_heights(columns: ColumnSet, scheme: Scheme) -> Floats:
    """Return (column, place) km. Each column's levels come first, from the bottom up, and then `ABSENT`."""
    temperature, ozone = predictor_heights(columns), observed_heights(columns)
    ozone_alone = np.where(_is_near(ozone, temperature, _SAME_LEVEL), ABSENT, ozone)
    is_covered = _is_near(_FILLING, np.hstack([temperature, ozone]), _FILLING_APART)
    filling = np.where(is_covered, ABSENT, _FILLING)
    own = [_thinned(km, _LAYER_EDGES[scheme]) for km in (temperature, ozone_alone)]
    return np.sort(np.hstack([*own, filling]), axis=1)


def _is_near(km: Floats, others: Floats, distance: float) -> Mask:
    """Return (column, level): whether each of `km` lies within `distance` of any of its column's `others`."""
    not_below = km[..., :, None] >= (others - distance)[:, None, :]
    not_above = km[..., :, None] <= (others + distance)[:, None, :]
    return np.asarray((not_below & not_above).any(axis=-1))


def _thinned(km: Floats, layer_edges: Floats) -> Floats:
    """Return (column, level) km, with only the lowest level of each layer left."""
    km = np.sort(km, axis=1)
    layer = np.digitize(km, layer_edges)
    is_lowest = np.diff(layer, axis=1, prepend=-1) > 0
    return np.where(is_lowest & (km <= _TOP), km, ABSENT)
