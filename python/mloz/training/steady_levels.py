"""Refusing to train on levels that move far, since a set keeps only their mean positions."""

import numpy as np

from mloz.errors import MlozError
from mloz.geometry.levels import Vertical, position_label, upward
from mloz.io.reading import Field, LevelReader
from mloz.io.reading.ground import may_be_underground

# In m, or in the logarithm of pressure. The deepest low moves a sigma level by less.
_MOST_MOVEMENT: dict[Vertical, float] = {"height": 700.0, "pressure": 0.1}
_SAMPLED_STEPS = 24
_REMEDIES: dict[Vertical, str] = {
    "pressure": "train on their heights: give a field such as z_mc with --grid, and leave out --level-field",
    "height": "train on their pressures: leave out --level-field, or name the field of pressures with it",
}


def require_steady_levels(field: Field) -> None:
    """Refuse a field whose levels, above the mountains, move by over 10% in pressure or by 700 m.

    A host puts a set's ozone at the mean positions, and would take the levels' annual cycle for ozone's. Every model's
    stratospheric levels are fixed in either height or pressure, and a host can follow a set of either kind.
    """
    if field.motion is None:
        return
    vertical, mean = field.levels.vertical, field.levels.positions.T
    aloft = ~may_be_underground(field.levels)
    # Unevenly spaced, so that they cannot all fall in one season.
    rows = np.random.default_rng(0).permutation(len(field.times))[:_SAMPLED_STEPS]
    with LevelReader(field) as reader:
        for row in np.sort(rows).tolist():
            positions = reader.read(slice(row, row + 1)).positions[0]
            movement = aloft * np.abs(upward(positions, vertical) - upward(mean, vertical))
            if movement.max() > _MOST_MOVEMENT[vertical]:
                worst = np.unravel_index(movement.argmax(), movement.shape)
                usual, found = position_label(mean[worst], vertical), position_label(positions[worst], vertical)
                raise MlozError(
                    f"the levels of {field} move too far for a set, which keeps their mean: one at {usual} is at "
                    f"{found} on {field.times.label(row)}. Instead, {_REMEDIES[vertical]}"
                )
