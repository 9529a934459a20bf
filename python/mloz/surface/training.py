"""`mloz.surface.train`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.io.output import PathLike, check_output
from mloz.io.reading import ReadOptions
from mloz.runtime.extras import needing
from mloz.runtime.progress import Progress, share_of, silent
from mloz.surface.data.inputs import Sorted, SurfaceInputs
from mloz.surface.model.bias_model import BiasModel, Scaling
from mloz.surface.model.splits import KINDS, split_samples

NETWORK = "network"
WIDTHS = (64, 64)
"""Chosen by validation: see docs/surface.md."""
_MOST_WIDTH, _MOST_BLOCKS = 2048, 8


@dataclass(frozen=True)
class Training:
    model: BiasModel
    notes: list[str]
    """What was read, and how it was split."""
    scores: dict[str, dict[str, float]]
    """`rmse`, `mae`, `mean_error` and `r` on the test samples, for the network and each baseline."""

    @property
    def winner(self) -> str:
        return min(self.scores, key=lambda name: self.scores[name]["rmse"])


def train(
    inputs: SurfaceInputs,
    output: PathLike | None = None,
    *,
    model: str,
    reference: str,
    reference_files: SurfaceInputs | None = None,
    reference_units: str | None = None,
    predictors: Sequence[str] | None = None,
    categorical: Sequence[str] = (),
    split: str | None = None,
    widths: Sequence[int] = WIDTHS,
    seed: int = 0,
    period: str | None = None,
    grid: PathLike | Sequence[PathLike] | None = None,
    stamp: str | None = None,
    progress: Progress = silent,
) -> Training:
    """Learn `model` minus `reference`. The keywords are the options of `mloz surface train`."""
    if split not in (None, *KINDS):
        raise MlozError(f"--split is years, stations or random, not {split!r}")
    if not (
        0 < len(widths) <= _MOST_BLOCKS and all(0 < width <= _MOST_WIDTH for width in widths) and 0 <= seed < 2**32
    ):
        raise MlozError(f"--widths takes 1 to {_MOST_BLOCKS} numbers up to {_MOST_WIDTH}, and --seed none below 0")
    given, separate = Sorted.of(inputs), None if reference_files is None else Sorted.of(reference_files)
    paths = given.paths + (separate.paths if separate else [])
    if output is not None:
        check_output(output, paths)
    # Imported here, so that correcting neither needs nor waits for them.
    from mloz.surface.data.matching import Request, match

    reading = ReadOptions(period=period, grid=grid, stamp=stamp, lone_step="month")
    request = Request(model, reference, predictors, categorical, reference_units, split != "stations", reading)
    matched = match(given, separate, request)
    samples = matched.samples
    assert samples.reference is not None
    bias = (samples.ozone - samples.reference).astype(np.float32)
    parts = split_samples(samples, split, seed)
    scaling = Scaling.fit(matched.predictors, samples.values[:, parts.training])
    x = [np.ascontiguousarray(scaling.expand(scaling.scale(samples.values[:, rows])).T) for rows in parts[:3]]

    with needing("surface"):
        from mloz.surface.model.baselines import baseline_predictions
        from mloz.surface.model.network import fit
    fitting = share_of(progress, 0, 2)
    layers, _ = fit(
        x[0], bias[parts.training], (x[1], bias[parts.validation]), widths, seed, lambda share, _: fitting(share)
    )
    learned = BiasModel(matched.ozone, scaling, layers, {})
    guesses = {NETWORK: learned.bias(samples.values[:, parts.test])} | baseline_predictions(
        samples, bias, parts, x, seed
    )
    scores = {name: _score(guess, bias[parts.test]) for name, guess in guesses.items()}
    progress(1)

    listed = [
        f"{each.name} ({len(each.categories)} categories)" if each.categories else each.name
        for each in matched.predictors
    ]
    notes = [
        f"Bias: {model} minus {reference}" + (f", in {matched.ozone.units}" if matched.ozone.units else ""),
        f"Predictors: {', '.join(listed)}",
        f"Samples: {len(samples):,}; skipped {matched.reference_gaps:,} gaps in the reference "
        f"and {matched.predictor_gaps:,} in the predictors",
        f"Split: {parts.description} ({' / '.join(f'{len(rows):,}' for rows in parts[:3])} samples)",
    ]
    provenance = {"files": [path.name for path in paths], "notes": notes, "scores": scores, "seed": seed}
    learned = replace(learned, provenance=provenance, path=None if output is None else Path(output))
    if output is not None:
        learned.save(output)
    return Training(learned, notes, scores)


def _score(guess: Floats, truth: Floats) -> dict[str, float]:
    error = guess.astype(float) - truth
    varies = np.ptp(guess) > 0 and np.ptp(truth) > 0
    return {
        "rmse": float(np.sqrt(np.mean(error**2))),
        "mae": float(np.abs(error).mean()),
        "mean_error": float(error.mean()),
        "r": float(np.corrcoef(guess, truth)[0, 1]) if varies else np.nan,
    }
