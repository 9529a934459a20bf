"""The trained network, which needs only NumPy, and its file."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import xarray as xr

from mloz.arrays import Floats, Mask
from mloz.errors import MlozError
from mloz.io.output import PathLike, replacing
from mloz.surface.data.samples import Predictor

FORMAT_NAME, FORMAT_VERSION = "mloz surface model", 1
_CACHED_SAMPLES = 1024
Layers: TypeAlias = Sequence[tuple[Floats, Floats]]
"""Weights (output, input) and offsets, with batch normalisation folded in. ReLU follows all but the last."""


def apply_layers(layers: Layers, activity: Floats) -> Floats:
    """(input, sample) to (sample,)."""
    # max(z + b, 0) is max(z, -b) + b. Carrying b on to the next layer saves a pass over the samples.
    carried: Floats = np.zeros(len(activity), np.float32)
    for weights, offsets in layers[:-1]:
        activity, carried = weights @ activity, weights @ carried + offsets
        np.maximum(activity, -carried[:, None], out=activity)
    weights, offsets = layers[-1]
    return np.asarray(weights[0] @ activity + (weights @ carried + offsets))


@dataclass(frozen=True, eq=False)
class Scaling:
    """From predictors to the network's inputs: numbers to 0-1, then one input for each category."""

    predictors: Sequence[Predictor]
    low: Floats  # (predictor,) float32, of the training samples
    high: Floats

    @classmethod
    def fit(cls, predictors: Sequence[Predictor], values: Floats) -> "Scaling":
        return cls(predictors, values.min(axis=1), values.max(axis=1))

    @cached_property
    def _categorical(self) -> Mask:
        return np.array([bool(each.categories) for each in self.predictors])

    def scale(self, values: Floats) -> Floats:
        """(predictor, sample); a category keeps its code. A predictor that never varied is always 0."""
        span = self.high - self.low
        inverse = np.where(self._categorical, 1, np.divide(1, span, out=np.zeros_like(span), where=span > 0))
        scaled = values - np.where(self._categorical, 0, self.low)[:, None]
        scaled *= inverse[:, None]
        return scaled

    def expand(self, scaled: Floats) -> Floats:
        """(input, sample)"""
        if not self._categorical.any():
            return scaled
        flags = [
            scaled[row] == np.arange(len(each.categories))[:, None]
            for row, each in enumerate(self.predictors)
            if each.categories
        ]
        return np.concatenate([scaled[~self._categorical], *flags], dtype=np.float32)

    def outside(self, values: Floats) -> Mask:
        """(predictor, sample), beyond a margin for the rounding of converted units."""
        margin = 1e-6 * np.maximum(np.abs(self.low), np.abs(self.high))
        return np.asarray((values < (self.low - margin)[:, None]) | (values > (self.high + margin)[:, None]))


@dataclass(frozen=True, eq=False)
class BiasModel:
    ozone: Predictor
    """The model's ozone. The bias, model minus reference, is in its units."""
    scaling: Scaling
    layers: Layers
    provenance: dict[str, Any]
    path: Path | None = None

    @property
    def predictors(self) -> Sequence[Predictor]:
        return self.scaling.predictors

    def bias(self, values: Floats) -> Floats:
        """(predictor, sample) to (sample,), NaN where a predictor is missing."""
        scaled = self.scaling.scale(values)
        return np.where(np.isnan(scaled.max(axis=0)), np.nan, self.bias_of_scaled(scaled))

    def bias_of_scaled(self, scaled: Floats) -> Floats:
        result = np.empty(scaled.shape[1], np.float32)
        for start in range(0, len(result), _CACHED_SAMPLES):
            part = slice(start, start + _CACHED_SAMPLES)
            result[part] = apply_layers(
                self.layers, self.scaling.expand(scaled[:, part].astype(np.float32, copy=False))
            )
        return result

    def save(self, path: PathLike) -> None:
        variables: dict[str, Any] = {
            "name": ("predictor", [each.name for each in self.predictors]),
            "units": ("predictor", [each.units for each in self.predictors]),
            "categories": ("predictor", [json.dumps(each.categories) for each in self.predictors]),
            "low": ("predictor", self.scaling.low),
            "high": ("predictor", self.scaling.high),
        }
        for number, (weights, offsets) in enumerate(self.layers, 1):
            variables[f"weights_{number}"] = ((f"width_{number}", f"width_{number - 1}"), weights)
            variables[f"offsets_{number}"] = (f"width_{number}", offsets)
        attributes = {
            "format": FORMAT_NAME,
            "format_version": FORMAT_VERSION,
            "mloz_version": version("mloz"),
            "layers": len(self.layers),
            "ozone": self.ozone.name,
            "ozone_units": self.ozone.units,
            "provenance": json.dumps(self.provenance),
        }
        with replacing(path) as partial:
            xr.Dataset(variables, attrs=attributes).to_netcdf(partial, engine="netcdf4")


def load(path: PathLike) -> BiasModel:
    try:
        data = xr.load_dataset(path, engine="netcdf4", decode_times=False)
    except OSError as error:
        raise MlozError(f"cannot open the surface model {path}: {error.strerror}") from error
    if data.attrs.get("format") != FORMAT_NAME:
        raise MlozError(f"{path} is not an mloz surface model; `mloz surface train` makes one")
    if (found := data.attrs.get("format_version")) != FORMAT_VERSION:
        raise MlozError(f"{path} has format version {found}, and this mloz reads {FORMAT_VERSION}; upgrade mloz")
    try:
        described = zip(*(data[name].values.tolist() for name in ("name", "units", "categories")), strict=True)
        predictors = [Predictor(name, units, tuple(json.loads(categories))) for name, units, categories in described]
        layers = [
            (data[f"weights_{n}"].values, data[f"offsets_{n}"].values) for n in range(1, data.attrs["layers"] + 1)
        ]
        scaling = Scaling(predictors, data["low"].values, data["high"].values)
        ozone = Predictor(data.attrs["ozone"], data.attrs["ozone_units"])
        return BiasModel(ozone, scaling, layers, json.loads(data.attrs["provenance"]), Path(path))
    except KeyError as error:
        raise MlozError(f"the surface model {path} is incomplete: {error}") from error


def as_model(given: BiasModel | PathLike) -> BiasModel:
    return given if isinstance(given, BiasModel) else load(given)
