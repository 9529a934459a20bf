"""`mloz.surface.explain`."""

from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from mloz.arrays import Floats, Mask
from mloz.errors import MlozError
from mloz.geometry.coverage import covers
from mloz.geometry.grid import Grid
from mloz.io.output import PathLike
from mloz.io.reading import Archive
from mloz.io.reading.reader import time_mean
from mloz.runtime.keywords import public
from mloz.runtime.progress import Progress, silent
from mloz.surface.data.gridded import Gridded
from mloz.surface.data.inputs import SortedInputs, SurfaceInputs
from mloz.surface.data.options import InputOptions, SurfaceKeywords
from mloz.surface.data.samples import GEOGRAPHY, Samples
from mloz.surface.data.stations import StationTable
from mloz.surface.model.application import ModelOutput, each_part, open_output
from mloz.surface.model.attribution import BACKGROUND_SAMPLES, SET_POINTS, importance, sensitivity, shap_values
from mloz.surface.model.bias_model import BiasModel, as_model

_MAPS = 6


@public
def explain(
    model: BiasModel | PathLike,
    inputs: SurfaceInputs,
    folder: PathLike | None = None,
    *,
    output: PathLike | None = None,
    land_mask: PathLike | None = None,
    sets: int = 100,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress = silent,
    **reading: Unpack[SurfaceKeywords],
) -> dict[str, Any]:
    """Find which predictors go with the bias. Returns their `importance` and `sensitivity`.

    Parameters
    ----------
    model
        From `train`, or its file.
    inputs
        Gridded output or tables, with the model's ozone and every predictor.
    folder
        For report.html and metrics.json. Without one, nothing is drawn or written.
    output
        The command's name for `folder`.
    land_mask
        A variable of the inputs, or a file with one field: 1 or 100 on land, and 0 at sea.
    sets
        How many sets of 100 points the SHAP values are found for.
    seed
        Fixes the choice of points.
    overwrite
        Whether to replace files that this function did not write.
    progress
        Is called with the finished share.
    **reading
        How to read the inputs, such as `period`, `where`, `columns` and `stations`; see docs/surface.md.

    Examples
    --------
    >>> import pandas as pd
    >>> rows = pd.DataFrame({"o3 (ppb)": np.linspace(30, 60, 80), "obs (ppb)": np.linspace(25, 45, 80)})
    >>> model = mloz.surface.train(rows, model="o3", reference="obs").model
    >>> mloz.surface.explain(model, rows, sets=2)["importance"]["all"]["o3"]["sign"]
    'positive'
    """
    if not 2 <= sets <= 1000 or seed < 0:
        raise MlozError(f"--sets runs from 2 to 1000, and --seed from 0; not {sets} and {seed}")
    if folder and output:
        raise MlozError("`folder` and `output` are two names for one thing; give one")
    learned, given, folder = as_model(model), SortedInputs.of(inputs), folder or output
    options = InputOptions.of(reading, bool(given.tables), bool(given.gridded))
    with ExitStack() as claim:
        if folder:
            from mloz.report import claim_report
            from mloz.surface.pages.explanation import report_explanation

            path = claim.enter_context(claim_report(folder, "surface explain", given.paths, overwrite=overwrite))
        run = open_output(learned, given, options)
        samples = Samples.join(list(each_part(learned, run)))
        land = None if land_mask is None else _on_land(land_mask, run, samples)[samples.complete]
        samples = samples[samples.complete]
        if len(samples) < 2:
            raise MlozError("the input has fewer than two complete samples")
        ranked = _rank(learned, samples, land, sets, seed, progress)
        sites, maps = _sensitivities(learned, samples, list(ranked["all"]))
        weights = None if sites is None else sites.weights()
        summary = {
            name: {"mean": float(np.average(v, weights=weights)), "least": float(v.min()), "most": float(v.max())}
            for name, v in maps.items()
        }
        metrics = {"importance": ranked, "sensitivity": summary}
        progress(1)
        return report_explanation(metrics, learned.ozone, sets, sites, maps, path) if folder else metrics


def _rank(
    model: BiasModel, samples: Samples, land: Mask | None, sets: int, seed: int, progress: Progress
) -> dict[str, dict[str, Any]]:
    """Each predictor's importance over all points, and over land and ocean apart."""
    random = np.random.default_rng(seed)
    rows = random.integers(len(samples), size=(sets, SET_POINTS))
    shares = []
    for number, chosen in enumerate(rows):
        background = samples.values[:, random.integers(len(samples), size=BACKGROUND_SAMPLES)]
        shares.append(shap_values(model, samples.values[:, chosen], background, seed + number)[0])
        progress(0.9 * (number + 1) / sets)
    groups = {"all": np.ones(rows.shape, bool)} | ({} if land is None else {"land": land[rows], "ocean": ~land[rows]})
    attributions, values = np.stack(shares, axis=1), model.ranges.hold(samples.values[:, rows.ravel()])
    values = values.reshape(attributions.shape)
    return {name: importance(model, attributions, values, members) for name, members in groups.items() if members.any()}


def _sensitivities(model: BiasModel, samples: Samples, ranked: list[str]) -> tuple[Grid | None, dict[str, Floats]]:
    """The sites, if their places are known, and a value at each for the leading predictors that vary in time."""
    labels = np.zeros(len(samples), int) if samples.site is None else samples.site
    _, first, site = np.unique(labels, return_index=True, return_inverse=True)
    row_of = {
        each.name: row
        for row, each in enumerate(model.predictors)
        if not each.categories and each.name not in GEOGRAPHY
    }
    varying = (
        name
        for name in ranked
        if name in row_of and (samples.values[row_of[name]] != samples.values[row_of[name], first[site]]).any()
    )
    bias = model.bias(samples.values)
    maps = {name: sensitivity(model, samples.values, site, row_of[name], bias) for name in islice(varying, _MAPS)}
    if samples.lat is None or samples.lon is None or np.isnan(samples.lat + samples.lon).any():
        return None, maps
    return Grid(samples.lon[first] % 360.0, samples.lat[first].astype(float)), maps


def _on_land(mask: PathLike, run: ModelOutput, samples: Samples) -> Mask:
    name = str(mask)
    if isinstance(run, StationTable) and not Path(mask).exists():
        fraction = np.concatenate([rows.sheet.numbers(rows.sheet.column(name)) for rows in run.blocks()])
    else:
        if isinstance(run, Gridded) and name in run.archive.catalogue.variables:
            field = run.field(name)
        elif Path(mask).exists():
            archive = Archive(mask)
            if len(names := archive.catalogue.data_names()) != 1:
                raise MlozError(f"the land mask {mask} must hold one field, not {', '.join(names) or 'none'}")
            field = archive.field(names[0])
        else:
            raise MlozError(f"--land-mask {mask} is neither a variable of the input nor a file")
        if samples.lat is None or samples.lon is None or np.isnan(samples.lat + samples.lon).any():
            raise MlozError("a gridded land mask needs a lat and a lon for every row of the table")
        places, place = np.unique(samples.lat + 1j * samples.lon, return_inverse=True)
        if not covers(field.grid, places.imag, places.real).all():
            raise MlozError(f"the land mask has {field.grid.describe()}, which does not cover the input")
        fraction = time_mean(field)[0][field.grid.nearest(places.imag, places.real)][place]
    return np.asarray(fraction >= (50 if np.nanmax(fraction) > 1.5 else 0.5))
