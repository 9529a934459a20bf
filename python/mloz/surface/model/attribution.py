"""SHAP values, and the bias's sensitivity to each predictor."""

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.runtime.extras import needing
from mloz.surface.model.bias_model import BiasModel

BACKGROUND_SAMPLES = 20


def shap_values(model: BiasModel, points: Floats, background: Floats, seed: int) -> tuple[Floats, float]:
    """(predictor, point), and the background's mean bias; together they add up to each point's bias.

    Both inputs are (predictor, sample). A category counts as one predictor.
    """
    with needing("surface"):
        import shap
    # Scaled, because shap takes values that differ by less than 1e-8 as equal, and mixing ratios do.
    scaled, base = (model.scaling.scale(values).T.astype(float) for values in (points, background))
    explainer = shap.PermutationExplainer(
        lambda rows: model.bias_of_scaled(rows.T), shap.maskers.Independent(base, len(base)), seed=seed
    )
    evaluations = 2 * len(points) + 1
    result = explainer(scaled, max_evals=evaluations, batch_size=evaluations, silent=True)
    return result.values.T, float(np.mean(result.base_values))


def sensitivity(model: BiasModel, values: Floats, site: Ints, predictor: int, bias: Floats) -> Floats:
    """(site,) the mean change in bias when the predictor rises by half its standard deviation at the site."""
    count = np.maximum(np.bincount(site), 1)
    own = values[predictor]
    mean = np.bincount(site, own) / count
    raised = values.copy()
    raised[predictor] += 0.5 * np.sqrt(np.bincount(site, (own - mean[site]) ** 2) / count)[site]
    return np.asarray(np.bincount(site, model.bias(raised) - bias) / count)
