"""The paper's network in JAX: blocks of dense, batch normalisation and ReLU, fitted by Adam on absolute error.

Two additions save passes over the data. The weights that are validated and kept are a running average, which
removes most of the noise of a large step size; and the step size is cut whenever they stop improving.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from threadpoolctl import ThreadpoolController

from mloz.arrays import Floats
from mloz.surface.model.bias_model import Layers, apply_layers

LEARNING_RATE, BATCH = 0.01, 1024

_EPSILON = 1e-5
MOST_ROUND_STEPS, _LEAST_ROUND_STEPS, _MOST_ROUNDS = 200, 5, 300
_CUT, _CUTS, _PATIENCE = 0.3, 3, 3  # the step's factor, how often it is applied, and after how many idle rounds
_LEAST_GAIN = 1e-3
CALIBRATION_SAMPLES, VALIDATION_SAMPLES = 8192, 32768


@dataclass
class Schedule:
    """The step size, and when to stop."""

    best_error: float = np.inf
    rounds: int = 0
    idle: int = 0
    cuts: int = 0

    @property
    def rate(self) -> float:
        return LEARNING_RATE * _CUT**self.cuts

    @property
    def finished(self) -> bool:
        return self.cuts == _CUTS or self.rounds == _MOST_ROUNDS

    def record(self, error: float) -> bool:
        """Take a round's error in validation, and say whether it is the best so far."""
        self.rounds += 1
        self.idle = 0 if error < self.best_error * (1 - _LEAST_GAIN) else self.idle + 1
        if self.idle == _PATIENCE:
            self.cuts, self.idle = self.cuts + 1, 0
        is_best, self.best_error = error < self.best_error, min(self.best_error, error)
        return is_best


def _initial(random: np.random.Generator, sizes: Sequence[int]) -> dict[str, Any]:
    def dense(inputs: int, outputs: int) -> Floats:
        return np.asarray(random.uniform(-1, 1, (inputs, outputs)) / np.sqrt(inputs), np.float32)

    blocks = [
        (dense(inputs, outputs), np.ones(outputs, np.float32), np.zeros(outputs, np.float32))
        for inputs, outputs in pairwise(sizes)
    ]
    return {"blocks": blocks, "last": (dense(sizes[-1], 1), np.zeros(1, np.float32))}


def _forward(parameters: dict[str, Any], x: Any) -> tuple[Any, Layers]:
    """Predictions for a batch, and the plain layers that its statistics make of the network. For JAX or NumPy."""
    layers = []
    for weights, gain, shift in parameters["blocks"]:
        z = x @ weights
        mean = z.mean(axis=0)
        factor = gain * (((z - mean) ** 2).mean(axis=0) + _EPSILON) ** -0.5
        layers.append(((weights * factor).T, shift - mean * factor))
        z = z * factor + layers[-1][1]
        x = z * (z > 0)
    weights, offset = parameters["last"]
    return (x @ weights + offset)[:, 0], [*layers, (weights.T, offset)]


_adam = optax.scale_by_adam()


@jax.jit
def _round(parameters: Any, average: Any, moments: Any, rate: Any, x: jax.Array, y: jax.Array) -> Any:
    """One step for each batch in x (step, batch, input) and y (step, batch)."""

    def step(state: Any, batch: Any) -> tuple[Any, None]:
        parameters, average, moments = state
        gradient = jax.grad(lambda p: jnp.abs(_forward(p, batch[0])[0] - batch[1]).mean())(parameters)
        direction, moments = _adam.update(gradient, moments)
        parameters = jax.tree.map(lambda value, change: value - rate * change, parameters, direction)
        # The average spans about the last tenth of all steps so far.
        return (parameters, optax.incremental_update(parameters, average, 10 / (10 + moments.count)), moments), None

    return jax.lax.scan(step, (parameters, average, moments), (x, y))[0]


def _validate(parameters: Any, calibration: Floats, x: Floats, y: Floats) -> tuple[float, Layers]:
    """In NumPy, which saves compiling it."""
    layers = _forward(jax.device_get(parameters), calibration)[1]
    return float(np.abs(apply_layers(layers, x.T) - y).mean()), layers


def fit(
    x: Floats,
    y: Floats,
    validation: tuple[Floats, Floats],
    widths: Sequence[int],
    seed: int,
    report: Callable[[float, Layers], None],
) -> Layers:
    """The layers with the least mean absolute error in validation.

    x is (sample, input) float32. After each round `report` gets the finished share and the best layers so far.
    """
    random = np.random.default_rng(seed)
    queue = random.permutation(len(y))
    calibration = queue[:CALIBRATION_SAMPLES]
    centre, spread = float(np.median(y[calibration])), float(y[calibration].std()) or 1.0
    y = ((y - centre) / spread).astype(np.float32)
    held = random.permutation(len(validation[1]))[:VALIDATION_SAMPLES]
    check = (x[calibration], validation[0][held], (validation[1][held] - centre) / spread)
    batch = min(BATCH, len(y))
    steps = int(np.clip(2 * len(y) // batch, _LEAST_ROUND_STEPS, MOST_ROUND_STEPS))

    parameters = _initial(random, [x.shape[1], *widths])
    # Adam's own `init` would compile a program for each shape.
    zeros = jax.tree.map(np.zeros_like, parameters)
    state = jax.device_put((parameters, parameters, optax.ScaleByAdamState(np.int32(0), zeros, zeros)))
    blas = ThreadpoolController()
    schedule, best = Schedule(), []
    while not schedule.finished:
        while len(queue) < steps * batch:
            queue = np.concatenate([queue, random.permutation(len(y))])
        rows, queue = queue[: steps * batch].reshape(steps, batch), queue[steps * batch :]
        state = _round(*state, np.float32(schedule.rate), x.take(rows, axis=0), y[rows])
        with blas.limit(limits=1):  # its idle threads would spin on JAX's cores
            error, layers = _validate(state[1], *check)
        if schedule.record(error):
            last = (layers[-1][0] * spread, layers[-1][1] * spread + centre)
            best = [(np.ascontiguousarray(w), b) for w, b in (*layers[:-1], last)]
        report(min(1, (schedule.cuts + 0.5) / _CUTS), best)
    return best
