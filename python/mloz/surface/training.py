"""`mloz.surface.train`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

import numpy as np

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.io.output import PathLike, claim_file
from mloz.runtime.extras import needing
from mloz.runtime.keywords import public
from mloz.runtime.progress import Progress, share_of, silent
from mloz.surface.data.inputs import SortedInputs, SurfaceInputs
from mloz.surface.data.matching import Matched, Request, match
from mloz.surface.data.options import InputOptions, TrainingKeywords
from mloz.surface.data.reference import MEASURES, Reference
from mloz.surface.model.bias_model import BiasModel, PredictorRanges
from mloz.surface.model.splits import KINDS, Split, split_samples

NETWORK = "network"
WIDTHS = (64, 64)
"""Chosen by validation: see docs/surface.md."""
_MOST_WIDTH, _MOST_BLOCKS = 2048, 8


@dataclass(frozen=True)
class Training:
    """What `train` returns.

    Parameters
    ----------
    model
        The learned bias.
    notes
        What was read and left out, and how it was split.
    scores
        `rmse`, `mae`, `mean_error` and `r` on the test samples, for the network and each baseline.

    Examples
    --------
    >>> from mloz.surface import Training
    >>> Training(None, [], {"network": {"rmse": 2.0}, "ridge": {"rmse": 1.5}}).winner
    'ridge'
    """

    model: BiasModel
    notes: list[str]
    scores: dict[str, dict[str, float]]

    @property
    def winner(self) -> str:
        return min(self.scores, key=lambda name: self.scores[name]["rmse"])


@public
def train(
    inputs: SurfaceInputs,
    output: PathLike | None = None,
    *,
    model: str,
    reference: str,
    reference_files: SurfaceInputs | None = None,
    reference_units: str | None = None,
    standard_temperature: float | None = None,
    measure: str | None = None,
    predictors: Sequence[str] | None = None,
    categorical: Sequence[str] = (),
    split: str | None = None,
    widths: Sequence[int] = WIDTHS,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress = silent,
    **reading: Unpack[TrainingKeywords],
) -> Training:
    """Learn a model's surface ozone minus a reference, and score it beside simpler corrections.

    Parameters
    ----------
    inputs
        Gridded output, tables of stations, or both: paths, globs, xarray objects or DataFrames.
    output
        The NetCDF file for the learned model. Without one it stays in memory.
    model
        The name of the model's ozone.
    reference
        The name of the reanalysis's or the stations' ozone.
    reference_files
        The reference's files, where it has the same name as the model's ozone.
    reference_units
        Its unit, where its files do not say.
    standard_temperature
        In K, at which the reference is converted between µg m-3 and ppb: 293 in Europe, and mostly 298 elsewhere.
    measure
        "mean", or "mda8" for the daily maximum 8-hour mean. The default follows the names of the two.
    predictors
        All that the network may see. The default is all that the model has, with the place and the season.
    categorical
        Predictors whose numbers stand for categories.
    split
        What to hold out: "years", "months", "stations" or "random". The default is the first that the dates allow.
    widths
        Of the hidden layers.
    seed
        Fixes the split and the fit.
    overwrite
        Whether to replace an output that is not a surface model.
    progress
        Is called with the finished share.
    **reading
        How to read the inputs, such as `period`, `where`, `columns` and `stations`; see docs/surface.md.

    Examples
    --------
    >>> import pandas as pd
    >>> rows = pd.DataFrame({"o3 (ppb)": np.linspace(30, 60, 80), "obs (ppb)": np.linspace(25, 45, 80)})
    >>> scores = mloz.surface.train(rows, model="o3", reference="obs").scores
    >>> scores["network"]["rmse"] < 1 < scores["no correction"]["rmse"]
    True
    """
    _check_settings(split, widths, seed, measure, standard_temperature)
    given, separate = SortedInputs.of(inputs), None if reference_files is None else SortedInputs.of(reference_files)
    sides = [given, *filter(None, [separate])]
    options = InputOptions.of(reading, any(side.tables for side in sides), bool(given.gridded))
    paths = [path for side in sides for path in side.paths]
    with claim_file(output, "surface train", [*paths, *options.paths], overwrite=overwrite):
        wanted = Reference(reference, reference_units, standard_temperature)
        names, categories = ([each] if isinstance(each, str) else each for each in (predictors or (), categorical))
        request = Request(model, wanted, options, names, categories, measure, with_station=split != "stations")
        matched = match(given, separate, request)
        parts = split_samples(matched.samples, split, seed)
        learned, scores = _fit(matched, parts, widths, seed, progress)
        notes = _notes(matched, parts, f"{model} minus {reference}")
        provenance = {"files": [path.name for path in paths], "notes": notes, "scores": scores, "seed": seed}
        learned = replace(learned, provenance=provenance, path=None if output is None else Path(output))
        if output is not None:
            learned.write(output)
    return Training(learned, notes, scores)


def _check_settings(
    split: str | None, widths: Sequence[int], seed: int, measure: str | None, temperature: float | None
) -> None:
    for option, value, choices in (("--split", split, KINDS), ("--measure", measure, MEASURES)):
        if value not in (None, *choices):
            raise MlozError(f"{option} is one of {', '.join(choices)}, not {value!r}")
    if not (0 < len(widths) <= _MOST_BLOCKS and all(0 < width <= _MOST_WIDTH for width in widths)):
        raise MlozError(f"--widths takes 1 to {_MOST_BLOCKS} numbers up to {_MOST_WIDTH}")
    if not 0 <= seed < 2**32:
        raise MlozError(f"--seed runs from 0 to {2**32 - 1}, not {seed}")
    if temperature is not None and not 250 <= temperature <= 320:
        raise MlozError(f"--standard-temperature is in K, such as 293, not {temperature:g}")


def _fit(
    matched: Matched, parts: Split, widths: Sequence[int], seed: int, progress: Progress
) -> tuple[BiasModel, dict[str, dict[str, float]]]:
    """The network, and its scores beside the baselines'."""
    with needing("surface"):
        from mloz.surface.model.baselines import baseline_predictions
        from mloz.surface.model.network import fit
    samples = matched.samples
    assert samples.reference is not None
    bias = (samples.ozone - samples.reference).astype(np.float32)
    ranges = PredictorRanges.fit(matched.predictors, samples.values[:, parts.training])
    x = [np.ascontiguousarray(ranges.expand(ranges.scale(samples.values[:, rows])).T) for rows in parts[:3]]
    fitting = share_of(progress, 0, 2)
    layers = fit(
        x[0], bias[parts.training], (x[1], bias[parts.validation]), widths, seed, lambda share, _: fitting(share)
    )
    learned = BiasModel(matched.ozone, ranges, layers, {}, measure=matched.measure)
    guesses = {NETWORK: learned.bias(samples.values[:, parts.test])}
    guesses |= baseline_predictions(samples, bias, parts, x, seed)
    progress(1)
    return learned, {name: _score(guess, bias[parts.test]) for name, guess in guesses.items()}


def _score(guess: Floats, truth: Floats) -> dict[str, float]:
    error = guess.astype(float) - truth
    varies = np.ptp(guess) > 0 and np.ptp(truth) > 0
    return {
        "rmse": float(np.sqrt(np.mean(error**2))),
        "mae": float(np.abs(error).mean()),
        "mean_error": float(error.mean()),
        "r": float(np.corrcoef(guess, truth)[0, 1]) if varies else np.nan,
    }


def _notes(matched: Matched, parts: Split, difference: str) -> list[str]:
    listed = [
        f"{each.name} ({len(each.categories)} categories)" if each.categories else each.name
        for each in matched.predictors
    ]
    return [
        f"Bias: {difference}"
        + (f", in {matched.ozone.units}" if matched.ozone.units else "")
        + (", of the daily maximum 8-hour mean" if matched.measure == "mda8" else ""),
        f"Predictors: {', '.join(listed)}",
        *matched.notes,
        f"Split: {parts.description} ({' / '.join(f'{len(rows):,}' for rows in parts[:3])} samples)",
    ]
