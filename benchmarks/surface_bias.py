"""`mloz surface` on a world of the paper's size, and its network beside the same one in PyTorch."""

import json
import time
from collections.abc import Callable, Mapping
from itertools import pairwise
from pathlib import Path

import jax
import numpy as np
import torch

from harness import Row, benchmark, best_seconds, read_bytes, run_mloz
from mloz import surface
from mloz.arrays import Floats
from mloz.io.reading import ReadOptions
from mloz.surface.data.inputs import Sorted
from mloz.surface.data.matching import Request, match
from mloz.surface.model import network
from mloz.surface.model.bias_model import Layers, apply_layers
from mloz.surface.model.splits import split_samples
from mloz.surface.training import WIDTHS
from surface_world import DRIVERS, NOISE, surface_world

GOAL = 1.1 * NOISE
SEEDS = (0, 1, 2)
_CHECK_EVERY, _MOST_STEPS = 200, 30000
Data = tuple[Floats, Floats]


def rmse(guess: Floats, truth: Floats) -> float:
    return float(np.sqrt(np.mean((guess - truth) ** 2)))


def pytorch_seconds(training: Data, validation: Data, seed: int) -> float:
    """To the goal, with the paper's settings and sliced tensors. Checking the error is not counted."""
    torch.manual_seed(seed)
    start = time.perf_counter()
    sizes = [training[0].shape[1], *WIDTHS]
    blocks = [m for n, w in pairwise(sizes) for m in (torch.nn.Linear(n, w), torch.nn.BatchNorm1d(w), torch.nn.ReLU())]
    model = torch.nn.Sequential(*blocks, torch.nn.Linear(sizes[-1], 1))
    optimiser = torch.optim.Adam(model.parameters(), network.LEARNING_RATE, fused=True)
    x, y = map(torch.from_numpy, training)
    batches = (rows for _ in range(_MOST_STEPS) for rows in torch.randperm(len(y)).split(network.BATCH))
    for step, rows in zip(range(1, _MOST_STEPS + 1), batches, strict=False):
        optimiser.zero_grad()
        torch.nn.functional.l1_loss(model(x[rows])[:, 0], y[rows]).backward()
        optimiser.step()
        if step % _CHECK_EVERY == 0:
            paused = time.perf_counter()
            with torch.no_grad():
                error = rmse(model.eval()(torch.from_numpy(validation[0]))[:, 0].numpy(), validation[1])
            model.train()
            start += time.perf_counter() - paused
            if error <= GOAL:
                break
    return time.perf_counter() - start


def mloz_seconds(training: Data, validation: Data, seed: int) -> tuple[float, float]:
    """To the goal, and to early stopping, compilation included. The extra check of the error is not counted."""
    jax.clear_caches()
    start, reached = time.perf_counter(), []

    def check(share: float, layers: Layers) -> None:
        nonlocal start
        paused = time.perf_counter()
        if not reached and rmse(apply_layers(layers, validation[0].T), validation[1]) <= GOAL:
            reached.append(paused - start)
        start += time.perf_counter() - paused

    network.fit(*training, validation, WIDTHS, seed, check)
    return (reached or [np.inf])[0], time.perf_counter() - start


def median_over_seeds(timing: Callable[[Data, Data, int], object], *data: Data) -> Floats:
    return np.median([timing(*data, seed) for seed in SEEDS], axis=0)


def measure(folder: Path) -> tuple[list[Row], Mapping[str, float]]:
    present, future, model, case = (
        folder / "present.nc",
        folder / "future.nc",
        folder / "model.nc",
        "192 x 144 x 132 months",
    )
    truth = []
    for path in (present, future):
        world = surface_world(144, 192, 11, future=path == future)
        truth.append(float(world["truth"].weighted(np.cos(np.radians(world["lat"]))).mean()))
        world.drop_vars("truth").to_netcdf(path)
    reading = best_seconds(lambda: read_bytes([present]))
    commands = {
        "train": (present, "--model", "o3", "--reference", "reference", "-o", model),
        "explain": (model, present, "--land-mask", "land", "-o", folder / "why"),
    }
    rows = []
    for name, arguments in commands.items():
        seconds, peak = run_mloz("surface", name, *arguments)
        rows.append(Row(f"`mloz surface {name}`", case, seconds, "reading", reading, peak))
    learned = surface.load(model)
    ranked = list(json.loads((folder / "why/metrics.json").read_text())["importance"]["all"])
    change = surface.correct(learned, present, folder / "out.nc", future=future).changes["change"]["globe"]["annual"]
    figures = {f"rmse_{name.replace(' ', '_')}": each["rmse"] for name, each in learned.provenance["scores"].items()}
    figures |= {"noise_floor": NOISE, "drivers_ranked_first": len(set(ranked[: len(DRIVERS)]) & set(DRIVERS))}
    figures |= {
        "true_change": truth[1] - truth[0],
        "raw_change": change["raw"],
        "corrected_change": change["corrected"],
    }

    samples = match(Sorted.of(present), None, Request("o3", "reference", None, (), None, True, ReadOptions())).samples
    split = split_samples(samples, None, 0)
    training, validation = (
        (
            np.ascontiguousarray(learned.scaling.scale(samples.values[:, part]).T),
            (samples.ozone - samples.reference)[part],
        )
        for part in (split.training, split.validation[::4])
    )
    theirs = float(median_over_seeds(pytorch_seconds, training, validation))
    ours, stopped = median_over_seeds(mloz_seconds, training, validation)
    rows.append(Row("The network, to 10% above the noise", case, ours, "PyTorch", theirs))
    rows.append(Row("The network, to early stopping", case, stopped, "PyTorch to 10% above the noise", theirs))
    for widths in ((32, 32), (64, 64), (64, 64, 64), (256, 128, 64)):
        name = "_".join(map(str, widths))
        figures[f"validation_mae_{name}"] = network.fit(*training, validation, widths, 0, lambda *_: None)[1]
    return rows, figures | {"time_vs_pytorch": ours / theirs}


if __name__ == "__main__":
    benchmark(measure)
