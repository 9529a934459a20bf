"""The paper's network in JAX: blocks of dense, batch normalisation and ReLU, fitted by Adam on absolute error.

Two additions save passes over the data. The weights that are validated and kept are a running average, which
removes most of the noise of a large step size; and the step size is cut whenever they stop improving.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from threadpoolctl import ThreadpoolController

from mloz.arrays import Floats
from mloz.surface.model.bias_model import Layers, apply_layers

LEARNING_RATE = 0.01
BATCH = 1024
CALIBRATION_SAMPLES = 8192
"""From which the batch statistics of the averaged weights are taken."""
VALIDATION_SAMPLES = 32768

# A round is two passes over the data, within these limits, and ends with a validation.
MAX_ROUND_STEPS = 200
_MIN_ROUND_STEPS = 5
_MAX_ROUNDS = 300

_MIN_IMPROVEMENT = 1e-3  # relative; a round that gains less is idle
_PATIENCE = 3  # idle rounds before the step size is cut
_CUT_FACTOR = 0.3
_MAX_CUTS = 3
_VARIANCE_FLOOR = 1e-5  # of batch normalisation


@dataclass
class StepSizeSchedule:
    """The step size, and when to stop."""

    best_error: float = np.inf
    rounds: int = 0
    idle_rounds: int = 0
    cuts: int = 0

    @property
    def rate(self) -> float:
        return LEARNING_RATE * _CUT_FACTOR**self.cuts

    @property
    def finished(self) -> bool:
        return self.cuts == _MAX_CUTS or self.rounds == _MAX_ROUNDS

    def record(self, error: float) -> bool:
        """Take a round's error in validation, and return whether it is the best so far."""
        self.rounds += 1
        has_improved = error < self.best_error * (1 - _MIN_IMPROVEMENT)
        self.idle_rounds = 0 if has_improved else self.idle_rounds + 1
        if self.idle_rounds == _PATIENCE:
            self.cuts += 1
            self.idle_rounds = 0
        is_best = error < self.best_error
        self.best_error = min(self.best_error, error)
        return is_best


class _FitState(NamedTuple):
    parameters: Any
    average: Any
    """Of the parameters, over about the last tenth of all steps so far."""
    moments: Any
    """Adam's."""


def _initial_state(random: np.random.Generator, sizes: Sequence[int]) -> _FitState:
    """Return random weights for the inputs and hidden layers of these sizes."""

    def dense(inputs: int, outputs: int) -> Floats:
        return np.asarray(random.uniform(-1, 1, (inputs, outputs)) / np.sqrt(inputs), np.float32)

    blocks = []
    for inputs, outputs in pairwise(sizes):
        gain = np.ones(outputs, np.float32)
        shift = np.zeros(outputs, np.float32)
        blocks.append((dense(inputs, outputs), gain, shift))
    parameters = {"blocks": blocks, "last": (dense(sizes[-1], 1), np.zeros(1, np.float32))}
    # Adam's own `init` would compile a program for each shape.
    zeros = jax.tree.map(np.zeros_like, parameters)
    return _FitState(parameters, parameters, optax.ScaleByAdamState(np.int32(0), zeros, zeros))


def _forward(parameters: dict[str, Any], x: Any) -> tuple[Any, Layers]:
    """Return the predictions for a batch (sample, input), and the plain layers that its statistics make of the network.

    It takes the arrays of JAX or of NumPy.
    """
    layers = []
    for weights, gain, shift in parameters["blocks"]:
        z = x @ weights
        mean = z.mean(axis=0)
        variance = ((z - mean) ** 2).mean(axis=0)
        factor = gain * (variance + _VARIANCE_FLOOR) ** -0.5
        offsets = shift - mean * factor
        layers.append(((weights * factor).T, offsets))
        z = z * factor + offsets
        x = z * (z > 0)
    weights, offsets = parameters["last"]
    layers.append((weights.T, offsets))
    return (x @ weights + offsets)[:, 0], layers


def _loss(parameters: dict[str, Any], x: jax.Array, y: jax.Array) -> jax.Array:
    predicted, _ = _forward(parameters, x)
    return jnp.abs(predicted - y).mean()


_adam = optax.scale_by_adam()


@jax.jit
def _run_round(state: _FitState, rate: Any, x: jax.Array, y: jax.Array) -> _FitState:
    """Return the state after one step for each batch in x (step, batch, input) and y (step, batch)."""

    def step(before: _FitState, batch: Any) -> tuple[_FitState, None]:
        gradient = jax.grad(_loss)(before.parameters, *batch)
        direction, moments = _adam.update(gradient, before.moments)
        parameters = jax.tree.map(lambda value, change: value - rate * change, before.parameters, direction)
        average = optax.incremental_update(parameters, before.average, 10 / (10 + moments.count))
        return _FitState(parameters, average, moments), None

    after, _ = jax.lax.scan(step, state, (x, y))
    return after


def _in_units_of_target(layers: Layers, centre: float, spread: float) -> Layers:
    """Return the layers with the scaling of the target undone in the last one."""
    weights, offsets = layers[-1]
    unscaled = [*layers[:-1], (weights * spread, offsets * spread + centre)]
    return [(np.ascontiguousarray(weights), offsets) for weights, offsets in unscaled]


def fit(
    x: Floats,
    y: Floats,
    validation: tuple[Floats, Floats],
    widths: Sequence[int],
    seed: int,
    report: Callable[[float, Layers], None],
) -> Layers:
    """Return the layers with the least mean absolute error in validation.

    x is (sample, input) float32, and y is (sample,). After each round `report` gets the finished share and the best
    layers so far.
    """
    random = np.random.default_rng(seed)
    queue = random.permutation(len(y))  # the samples to come
    calibration = queue[:CALIBRATION_SAMPLES]
    calibration_x = x[calibration]
    centre = float(np.median(y[calibration]))
    spread = float(y[calibration].std()) or 1.0
    y = ((y - centre) / spread).astype(np.float32)

    held_x, held_y = validation
    drawn = random.permutation(len(held_y))[:VALIDATION_SAMPLES]
    held_x = held_x[drawn]
    held_y = (held_y[drawn] - centre) / spread

    batch = min(BATCH, len(y))
    steps = int(np.clip(2 * len(y) // batch, _MIN_ROUND_STEPS, MAX_ROUND_STEPS))
    state = jax.device_put(_initial_state(random, [x.shape[1], *widths]))
    blas = ThreadpoolController()
    schedule = StepSizeSchedule()
    best: Layers = []
    while not schedule.finished:
        while len(queue) < steps * batch:
            queue = np.concatenate([queue, random.permutation(len(y))])
        rows = queue[: steps * batch].reshape(steps, batch)
        queue = queue[steps * batch :]
        state = _run_round(state, np.float32(schedule.rate), x.take(rows, axis=0), y[rows])

        # Validating in NumPy saves compiling it. Idle BLAS threads would spin on JAX's cores.
        with blas.limit(limits=1):
            _, layers = _forward(jax.device_get(state.average), calibration_x)
            error = float(np.abs(apply_layers(layers, held_x.T) - held_y).mean())
        if schedule.record(error):
            best = _in_units_of_target(layers, centre, spread)
        report(min(1, (schedule.cuts + 0.5) / _MAX_CUTS), best)
    return best
