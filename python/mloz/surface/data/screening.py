"""What would make a score look better than it is, or spoil the fit: repeats, give-away columns and no-data codes."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from mloz.arrays import Floats
from mloz.surface.data.samples import GEOGRAPHY, Samples, SurfaceVariable
from mloz.surface.data.spellings import OF_THE_ANSWER, key
from mloz.surface.data.units import is_code

_JUDGED_SAMPLES = 5000
_TOO_CLOSE = 0.98  # a rank correlation with the reference that no model reaches


def without_codes(samples: Samples, predictors: list[SurfaceVariable]) -> Samples:
    """A predictor's 99 or 9999 is a gap if it lies further from the other values than they spread."""
    values = samples.values.copy()
    for each, row in zip(predictors, values, strict=True):
        nines = is_code(row, 99)
        others = row[~nines & ~np.isnan(row)]
        if nines.any() and len(others) and not each.categories and each.name not in GEOGRAPHY:
            spread = np.ptp(others)
            row[nines & ((row < others.min() - spread) | (row > others.max() + spread))] = np.nan
    return replace(samples, values=values)


def without_repeats(samples: Samples) -> Samples:
    """A row that is stored twice would be tested on after being trained on."""
    columns = [*samples.values, samples.ozone, samples.reference, samples.stamp, samples.lat, samples.lon]
    rows = pd.DataFrame({place: column for place, column in enumerate(columns) if column is not None})
    return samples[~rows.duplicated().to_numpy()]


def counts_rows(values: Floats) -> bool:
    """Row numbers predict nothing, and make repeated rows look different."""
    return len(values) > 20 and bool((np.diff(values) == 1).mean() > 0.9)


def named_after_answer(name: str, reference: str) -> bool:
    """Such as `AQI`, `bias`, or `obs_max` beside the reference `obs`."""
    words, answer = (set(re.findall(r"[^\W_]+", key(text))) for text in (name, reference))
    return bool(words & OF_THE_ANSWER) or answer <= words


def gives_answer_away(values: Floats, samples: Samples, is_category: bool) -> bool:
    """Whether a predictor follows the reference, sorts it into classes, or is its difference from the model."""
    assert samples.reference is not None
    step = max(1, len(samples) // _JUDGED_SAMPLES)
    data = pd.DataFrame({"own": values[::step], "model": samples.ozone[::step], "answer": samples.reference[::step]})
    data = data.astype(float).dropna()
    if data["own"].nunique() < 2 or data["answer"].nunique() < 10:
        return False
    classes = data.groupby("own")["answer"].agg(["min", "max"]).sort_values("min").to_numpy()
    if 3 * len(classes) < len(data) and (classes[1:, 0] > classes[:-1, 1]).all():
        return True
    if is_category:
        return False
    ranks = data.corr("spearman")["answer"].abs().fillna(0)
    # Where the model itself follows the reference closely, so may its honest companions.
    if 1 - ranks["own"] < min(1 - _TOO_CLOSE, (1 - ranks["model"]) / 4):
        return True
    own, model, answer = data.to_numpy().T
    size, error = np.abs(own), np.abs(model - answer)
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = [error / answer, error / model, model / answer, answer / model]
        forms = [error, error**2, model + answer, (model + answer) / 2, *shares, *(100 * share for share in shares)]
        return any(np.quantile(np.nan_to_num(np.abs(size - form), nan=0), 0.9) < 0.1 * size.std() for form in forms)
