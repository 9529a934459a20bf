"""`mloz.surface.explain`: figures 5 and 6 of the surface-bias paper."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mloz.arrays import Floats, Mask
from mloz.errors import MlozError
from mloz.geometry.grid import Grid
from mloz.io.output import PathLike
from mloz.io.reading import Archive, ReadOptions
from mloz.io.reading.reader import time_mean
from mloz.report import Content, Findings, Section, Table, check_folder, number
from mloz.report.figures import COLOURS, literal, panels
from mloz.runtime.progress import Progress, silent
from mloz.surface.data.inputs import Sorted, SurfaceInputs
from mloz.surface.data.samples import GEOGRAPHY, Samples
from mloz.surface.data.stations import Stations
from mloz.surface.model.application import Source, each_part, open_source
from mloz.surface.model.attribution import BACKGROUND_SAMPLES, sensitivity, shap_values
from mloz.surface.model.bias_model import BiasModel, as_model
from mloz.surface.pages.maps import draw_map

SET_POINTS = 100
_STRONG = 0.7
_MAPS = 6
_SIGN_COLOURS = {"positive": COLOURS[1], "negative": COLOURS[2], "weak": COLOURS[-1]}


def explain(
    model: BiasModel | PathLike,
    inputs: SurfaceInputs,
    output: PathLike,
    *,
    land_mask: PathLike | None = None,
    sets: int = 100,
    seed: int = 0,
    period: str | None = None,
    grid: PathLike | Sequence[PathLike] | None = None,
    stamp: str | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Write report.html and metrics.json into the folder `output`, and return the metrics.

    `land_mask` names a variable of the inputs, or a file with one field: 1 or 100 on land, and 0 at sea.
    """
    if not 2 <= sets <= 1000 or seed < 0:
        raise MlozError(f"--sets runs from 2 to 1000, and --seed from 0; not {sets} and {seed}")
    learned, given = as_model(model), Sorted.of(inputs)
    folder = check_folder(output, given.paths)
    source = open_source(learned, given, ReadOptions(period=period, grid=grid, stamp=stamp, lone_step="month"))
    samples = Samples.join(list(each_part(learned, source)))
    land = None if land_mask is None else _on_land(land_mask, source, samples)[samples.complete]
    samples = samples[samples.complete]
    if len(samples) < 2:
        raise MlozError("the input has fewer than two complete samples")

    random = np.random.default_rng(seed)
    rows = random.integers(len(samples), size=(sets, SET_POINTS))
    shares = []
    for number_of_set, chosen in enumerate(rows):
        background = samples.values[:, random.integers(len(samples), size=BACKGROUND_SAMPLES)]
        shares.append(shap_values(learned, samples.values[:, chosen], background, seed + number_of_set)[0])
        progress(0.9 * (number_of_set + 1) / sets)
    groups = {"all": np.ones(rows.shape, bool)} | ({} if land is None else {"land": land[rows], "ocean": ~land[rows]})
    attributions = np.stack(shares, axis=1)
    importance = {
        name: _importance(learned, attributions, samples.values[:, rows], members)
        for name, members in groups.items()
        if members.any()
    }
    findings = Findings(f"What goes with the bias of {learned.ozone.name}", metrics={"importance": importance})
    _add_importance(findings, sets)
    _add_sensitivity(findings, learned, samples)
    progress(1)
    return findings.write(folder)


def _on_land(mask: PathLike, source: Source, samples: Samples) -> Mask:
    name = str(mask)
    if isinstance(source, Stations) and source.table.find(name):
        fraction = source.table.numbers(name)
    else:
        if not isinstance(source, Stations) and name in source.archive.catalogue.variables:
            field = source.field(name)
        elif Path(mask).exists():
            archive = Archive(mask)
            if len(names := archive.catalogue.data_names()) != 1:
                raise MlozError(f"the land mask {mask} must hold one field, not {', '.join(names) or 'none'}")
            field = archive.field(names[0])
        else:
            raise MlozError(f"--land-mask {mask} is neither a variable of the input nor a file")
        if samples.lat is None or samples.lon is None:
            raise MlozError("a gridded land mask needs a table with lat and lon")
        places, place = np.unique(samples.lat + 1j * samples.lon, return_inverse=True)
        fraction = time_mean(field)[0][field.grid.nearest(places.imag, places.real)][place]
    return np.asarray(fraction >= (50 if np.nanmax(fraction) > 1.5 else 0.5))


def _importance(model: BiasModel, attributions: Floats, values: Floats, members: Mask) -> dict[str, dict[str, Any]]:
    """By falling importance. The arrays are (predictor, set, point), and `members` picks the points that count."""
    size = (np.abs(attributions) * members).sum(axis=2)[:, members.any(axis=1)]
    percent = 100 * size / np.maximum(size.sum(axis=0), 1e-30)
    # Each set has its own background, which shifts all its values alike.
    centred = [
        a - (a * members).sum(axis=2, keepdims=True) / np.maximum(members.sum(axis=1, keepdims=True), 1)
        for a in (attributions, values.astype(float))
    ]
    ranked = {}
    for row in np.argsort(-percent.mean(axis=1)):
        x, y = (array[row][members] for array in centred)
        ordered = not model.predictors[row].categories and np.ptp(values[row][members]) > 0 and np.ptp(x) > 0
        r = float(np.corrcoef(x, y)[0, 1]) if ordered else np.nan
        sign = "positive" if r > _STRONG else "negative" if r < -_STRONG else "weak"
        ranked[model.predictors[row].name] = {
            "percent": percent[row].mean(),
            "spread": percent[row].std(),
            "r": r,
            "sign": sign,
        }
    return ranked


def importance_table(ranked: dict[str, dict[str, Any]]) -> Table:
    rows = [
        [name, number(v["percent"], 1), number(v["spread"], 1), number(v["r"], 2), v["sign"]]
        for name, v in ranked.items()
    ]
    return Table(["Predictor", "Importance (%)", "Spread", "r", "Relationship"], rows)


def _add_importance(findings: Findings, sets: int) -> None:
    importance = findings.metrics["importance"]
    names = list(importance["all"])[::-1]
    figure, axes = panels(1, len(importance), height=1.2 + 0.24 * len(names), width=4 + 2.4 * len(importance))
    for panel, (group, ranked) in zip(axes, importance.items(), strict=True):
        percent, spread, sign = ([ranked[name][key] for name in names] for key in ("percent", "spread", "sign"))
        panel.barh(range(len(names)), percent, xerr=spread, color=[_SIGN_COLOURS[each] for each in sign])
        panel.set_yticks(range(len(names)), [literal(name) if panel is axes[0] else "" for name in names])
        panel.set(title=group.capitalize(), xlabel="Importance (%)")
    text = (
        f"Each predictor's share of the mean absolute SHAP value, over {sets} sets of {SET_POINTS} points, with one "
        f"standard deviation. Red marks a correlation with the bias above {_STRONG}, and blue one below -{_STRONG}. "
        "These are associations, not causes."
    )
    findings.sections.append(Section("Importance", [text, figure, importance_table(importance["all"])]))


def _add_sensitivity(findings: Findings, model: BiasModel, samples: Samples) -> None:
    _, first, site = np.unique(
        np.zeros(len(samples), int) if samples.site is None else samples.site, return_index=True, return_inverse=True
    )
    row_of = {
        each.name: row
        for row, each in enumerate(model.predictors)
        if not each.categories and each.name not in GEOGRAPHY
    }
    varying = (
        name
        for name in findings.metrics["importance"]["all"]
        if name in row_of and (samples.values[row_of[name]] != samples.values[row_of[name], first[site]]).any()
    )
    bias = model.bias(samples.values)
    changes = {
        name: sensitivity(model, samples.values, site, row_of[name], bias)
        for name, _ in zip(varying, range(_MAPS), strict=False)
    }
    grid = (
        None
        if samples.lat is None or samples.lon is None
        else Grid(samples.lon[first] % 360.0, samples.lat[first].astype(float))
    )
    weights = None if grid is None else grid.weights()
    summary = {
        name: {"mean": np.average(v, weights=weights), "least": v.min(), "most": v.max()} for name, v in changes.items()
    }
    findings.metrics["sensitivity"] = summary
    rows = [[name, *(f"{value:.3g}" for value in figures.values())] for name, figures in summary.items()]
    content: list[Content] = [
        f"The change in bias ({model.ozone.units or 'ozone units'}) when one predictor rises by half its standard "
        "deviation in time at each site, for the most important of those that vary.",
        Table(["Predictor", "Mean", "Least", "Most"], rows),
    ]
    if grid is not None and changes:
        figure, axes = panels(-(-len(changes) // 2), 2, height=2.9)
        for panel, (name, values) in zip(axes, changes.items(), strict=False):
            draw_map(panel, grid, values, name, model.ozone.units)
        for panel in axes[len(changes) :]:
            panel.remove()
        content.append(figure)
    findings.sections.append(Section("Sensitivity", content))
