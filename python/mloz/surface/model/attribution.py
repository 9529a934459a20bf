"""SHAP values, and the bias's sensitivity to each predictor."""

from typing import Any

import numpy as np

from mloz.arrays import Floats, Ints, Mask
from mloz.runtime.extras import needing
from mloz.surface.model.bias_model import BiasModel

SET_POINTS, BACKGROUND_SAMPLES = 100, 20
STRONG = 0.7
"""The correlation between a predictor and its SHAP values from which their relationship has a sign."""


def shap_values(model: BiasModel, points: Floats, background: Floats, seed: int) -> tuple[Floats, float]:
    """(predictor, point), and the background's mean bias; together they add up to each point's bias.

    Both inputs are (predictor, sample). A category counts as one predictor.
    """
    with needing("surface"):
        import shap
    # Scaled, because shap takes values that differ by less than 1e-8 as equal, and mixing ratios do.
    scaled, base = (model.ranges.scale(model.ranges.hold(values)).T.astype(float) for values in (points, background))
    explainer = shap.PermutationExplainer(
        lambda rows: model.bias_of_scaled(rows.T), shap.maskers.Independent(base, len(base)), seed=seed
    )
    evaluations = 2 * len(points) + 1
    result = explainer(scaled, max_evals=evaluations, batch_size=evaluations, silent=True)
    return result.values.T, float(np.mean(result.base_values))


def importance(model: BiasModel, attributions: Floats, values: Floats, members: Mask) -> dict[str, dict[str, Any]]:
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
        sign = "positive" if r > STRONG else "negative" if r < -STRONG else "weak"
        ranked[model.predictors[row].name] = {
            "percent": float(percent[row].mean()),
            "spread": float(percent[row].std()),
            "r": r,
            "sign": sign,
        }
    return ranked


def sensitivity(model: BiasModel, values: Floats, site: Ints, predictor: int, bias: Floats) -> Floats:
    """(site,) the mean change in bias when the predictor rises by half its standard deviation at the site."""
    count = np.maximum(np.bincount(site), 1)
    own = values[predictor]
    mean = np.bincount(site, own) / count
    raised = values.copy()
    raised[predictor] += 0.5 * np.sqrt(np.bincount(site, (own - mean[site]) ** 2) / count)[site]
    return np.asarray(np.bincount(site, model.bias(raised) - bias) / count)
