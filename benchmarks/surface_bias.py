"""`mloz surface` on a world of the paper's size, and its network beside the same one in PyTorch."""

import copy
import json
import time
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import torch
import xarray as xr

from harness import Row, benchmark, best_seconds, read_bytes, run_mloz
from mloz import surface
from mloz.arrays import Floats
from mloz.surface.model import network
from mloz.surface.model.bias_model import apply_layers
from mloz.surface.training import WIDTHS
from surface_world import DRIVERS, NOISE, surface_world

GOAL = 1.1 * NOISE
Data = tuple[Floats, Floats]
Report = Callable[[Callable[[Floats], Floats]], None]
"""Is given the network after each round, as a function of inputs (sample, input)."""


def fit_mloz(training: Data, validation: Data, seed: int, report: Report) -> None:
    jax.clear_caches()  # so that compiling counts
    network.fit(*training, validation, WIDTHS, seed, lambda _, layers: report(lambda x: apply_layers(layers, x.T)))


def fit_pytorch(training: Data, validation: Data, seed: int, report: Report) -> None:
    """The same network, scaled target, running average of the weights and stopping rule, with fused Adam."""
    torch.manual_seed(seed)
    x, y = map(torch.from_numpy, training)
    queue = torch.randperm(len(y))
    calibration = queue[: network.CALIBRATION_SAMPLES]
    centre = y[calibration].median()
    spread = y[calibration].std()
    y = (y - centre) / spread
    held = slice(network.VALIDATION_SAMPLES)
    model = torch.nn.Sequential()
    for inputs, outputs in pairwise([x.shape[1], *WIDTHS]):
        model.extend([torch.nn.Linear(inputs, outputs, bias=False), torch.nn.BatchNorm1d(outputs, momentum=1)])
        model.append(torch.nn.ReLU())
    model.append(torch.nn.Linear(WIDTHS[-1], 1))
    average = copy.deepcopy(model).requires_grad_(False)
    weights = list(model.parameters())
    averaged = list(average.parameters())
    optimiser = torch.optim.Adam(weights, network.LEARNING_RATE, fused=True)

    def predict(inputs: Floats) -> Floats:
        return (average.eval()(torch.from_numpy(inputs))[:, 0] * spread + centre).numpy()

    schedule = network.StepSizeSchedule()
    step = 0
    count = network.MAX_ROUND_STEPS * network.BATCH
    while not schedule.finished:
        if len(queue) < count:
            queue = torch.randperm(len(y))
        optimiser.param_groups[0]["lr"] = schedule.rate
        for rows in queue[:count].split(network.BATCH):
            optimiser.zero_grad()
            torch.nn.functional.l1_loss(model(x[rows])[:, 0], y[rows]).backward()
            optimiser.step()
            step += 1
            with torch.no_grad():
                torch._foreach_lerp_(averaged, weights, 10 / (10 + step))
        queue = queue[count:]
        average.train()(x[calibration])  # sets the batch statistics of the averaged weights
        schedule.record(float(np.abs(predict(validation[0][held]) - validation[1][held]).mean()))
        report(predict)


def time_fit(fit: Callable[[Data, Data, int, Report], None], training: Data, validation: Data, seed: int) -> Floats:
    """Seconds to the goal, seconds to early stopping, and the last RMSE. Checking the RMSE is not counted."""
    start = time.perf_counter()
    rounds = []

    def check(predict: Callable[[Floats], Floats]) -> None:
        nonlocal start
        paused = time.perf_counter()
        rounds.append((paused - start, np.sqrt(np.mean((predict(validation[0]) - validation[1]) ** 2))))
        start += time.perf_counter() - paused

    fit(training, validation, seed, check)
    return np.array([next((seconds for seconds, rmse in rounds if rmse <= GOAL), np.inf), *rounds[-1]])


def network_data(world: xr.Dataset, names: Sequence[str]) -> tuple[Data, Data]:
    """Four years to train on, and points of the fifth to validate, with the inputs scaled to 0-1."""
    x = np.stack([world[name].values[:60].ravel() for name in names], axis=1)
    x = (x - x.min(axis=0)) / np.ptp(x, axis=0)
    y = (world["o3"] - world["reference"]).values[:60].ravel()
    held = np.random.default_rng(0).integers(len(y) * 4 // 5, len(y), 50_000)
    return (x[: len(y) * 4 // 5], y[: len(y) * 4 // 5]), (x[held], y[held])


def table_row(world: xr.Dataset, model: Path, folder: Path) -> Row:
    """Four months of the world as a table, beside pandas reading it and writing it back."""
    rows = world.isel(time=slice(4)).drop_vars(["time_bnds", "reference"]).to_dataframe().reset_index()
    table = folder / "rows.csv"
    rows.to_csv(table, index=False, float_format="%.5g")
    seconds, peak = run_mloz("surface", "correct", model, table, "-o", folder / "out.csv")
    copying = best_seconds(lambda: pd.read_csv(table).to_csv(folder / "copy.csv", index=False), 1)
    case = f"{len(rows):,} rows, {table.stat().st_size / 1e6:.0f} MB"
    return Row("`mloz surface correct`, a table", case, seconds, "pandas reads and writes it", copying, peak)


def measure(folder: Path) -> tuple[list[Row], Mapping[str, float]]:
    present = folder / "present.nc"
    model = folder / "model.nc"
    case = "192 x 144 x 132 months"
    world = surface_world(144, 192, 11)
    future = surface_world(144, 192, 2, future=True)
    truth = [float(each["truth"].weighted(np.cos(np.radians(each["lat"]))).mean()) for each in (world, future)]
    world = world.drop_vars("truth")
    world.to_netcdf(present)
    reading = best_seconds(lambda: read_bytes([present]))
    commands = {
        "train": (case, present, "--model", "o3", "--reference", "reference", "-o", model),
        "explain": (
            "its first year, 20 sets",
            model,
            present,
            "--period",
            "2004",
            "--sets",
            "20",
            "-o",
            folder / "why",
        ),
    }
    rows = []
    for name, (inputs, *arguments) in commands.items():
        seconds, peak = run_mloz("surface", name, *arguments)
        rows.append(Row(f"`mloz surface {name}`", inputs, seconds, "reading the whole file", reading, peak))
    rows.append(table_row(world, model, folder))
    learned = surface.load(model)
    ranked = list(json.loads((folder / "why/metrics.json").read_text())["importance"]["all"])
    change = surface.correct(learned, present, future=future).changes["change"]["globe"]["annual"]
    figures = {f"rmse_{name.replace(' ', '_')}": each["rmse"] for name, each in learned.provenance["scores"].items()}
    figures |= {"noise_floor": NOISE, "drivers_ranked_first": len(set(ranked[: len(DRIVERS)]) & set(DRIVERS))}
    figures |= {
        "true_change": truth[1] - truth[0],
        "raw_change": change["raw"],
        "corrected_change": change["corrected"],
    }

    data = network_data(world, [each.name for each in learned.predictors if each.name in world])
    ours = np.median([time_fit(fit_mloz, *data, seed) for seed in (0, 1)], axis=0)
    theirs = np.median([time_fit(fit_pytorch, *data, seed) for seed in (0, 1)], axis=0)
    rows.append(Row("The network, to 10% above the noise", "48 months", ours[0], "PyTorch", theirs[0]))
    rows.append(Row("The network, to early stopping", "48 months", ours[1], "PyTorch", theirs[1]))
    return rows, figures | {"time_vs_pytorch": ours[1] / theirs[1], "final_rmse": ours[2], "pytorch_rmse": theirs[2]}


if __name__ == "__main__":
    benchmark(measure)
