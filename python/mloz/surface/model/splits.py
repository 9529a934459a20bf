"""Which samples train, which validate, and which test."""

from typing import NamedTuple

import numpy as np

from mloz.arrays import Ints
from mloz.errors import MlozError
from mloz.surface.data.samples import Samples

KINDS = ("years", "months", "stations", "random")
_LEAST_SAMPLES = 36  # three years at one station
_LEAST_MONTHS = 6


class Split(NamedTuple):
    training: Ints
    validation: Ints
    test: Ints
    description: str


def split_samples(samples: Samples, kind: str | None, seed: int) -> Split:
    """A tenth of the groups each for validation and the test. The latest years are the test; the rest is drawn."""
    if len(samples) < _LEAST_SAMPLES:
        raise MlozError(f"training needs at least {_LEAST_SAMPLES} complete samples, and there are {len(samples)}")
    years = None if samples.month is None else samples.month // 12
    if kind is None:
        months = np.unique([] if samples.month is None else samples.month)
        kind = "years" if len(np.unique(months // 12)) >= 3 else "months" if len(months) >= _LEAST_MONTHS else "random"
    groups = {"years": years, "months": samples.month, "stations": samples.site, "random": np.arange(len(samples))}[
        kind
    ]
    distinct = np.unique([] if groups is None else groups) if kind != "random" else np.arange(len(samples))
    if groups is None or len(distinct) < 3:
        raise MlozError(f"--split {kind} needs at least three {kind}, and the data has {len(distinct)}")
    order = distinct if kind == "years" else np.random.default_rng(seed).permutation(distinct)
    held = max(1, round(len(order) / 10))
    parts = np.split(order, [-2 * held, -held])
    description = {
        "years": f"whole years held out: {', '.join(map(str, parts[2][:9]))} to test",
        "months": f"whole months held out: {held} of {len(order)} to test",
        "stations": f"whole stations or cells held out: {held} of {len(order)} to test",
        "random": "random 80/10/10, so a test sample's neighbours are in the training set",
    }[kind]
    training, validation, test = (np.flatnonzero(np.isin(groups, part)) for part in parts)
    return Split(training, validation, test, description)
