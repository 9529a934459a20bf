"""The simpler corrections that the network has to beat, on the same split."""

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge

from mloz.arrays import Floats
from mloz.surface.data.samples import Samples
from mloz.surface.model.splits import Split

_RIDGE_ALPHAS = (1e-3, 1e-1, 10.0)


def baseline_predictions(
    samples: Samples, bias: Floats, split: Split, inputs: list[Floats], seed: int
) -> dict[str, Floats]:
    """Each baseline's bias for the test samples. `inputs` holds the network's, for the three parts of the split."""
    training, validation, test = inputs
    known = bias[split.training]
    ridges = [Ridge(alpha).fit(training, known) for alpha in _RIDGE_ALPHAS]
    ridge = max(ridges, key=lambda fitted: fitted.score(validation, bias[split.validation]))
    return {
        "no correction": np.zeros(len(test)),
        "monthly mean bias of each site": _mean_bias(samples, bias, split),
        "ridge": ridge.predict(test),
        "gradient boosting": HistGradientBoostingRegressor(random_state=seed).fit(training, known).predict(test),
    }


def _mean_bias(samples: Samples, bias: Floats, split: Split) -> Floats:
    """Where a site and month were never seen, the site's mean serves, then the month's, then the overall mean."""
    site = np.zeros(len(bias), int) if samples.site is None else samples.site
    month = np.zeros(len(bias), int) if samples.month is None else samples.month % 12
    prediction = np.full(len(split.test), bias[split.training].mean(), float)
    for group in (month, site, 12 * site + month):
        count, total = (
            np.bincount(group[split.training], w, group.max() + 1)[group[split.test]]
            for w in (None, bias[split.training])
        )
        prediction = np.where(count > 0, total / np.maximum(count, 1), prediction)
    return prediction
