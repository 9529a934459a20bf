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
from mloz.io.authorship import stamp
from mloz.io.output import PathLike, claim_file, replacing
from mloz.runtime.keywords import public
from mloz.surface.data.samples import SurfaceVariable

FORMAT_NAME = "mloz surface model"
_FORMAT_VERSIONS = {"mean": 1, "mda8": 2}
"""By measure. A reader of version 1 alone would apply a model of daily maxima to means."""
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
class PredictorRanges:
    """From predictors to the network's inputs: numbers to 0-1, then one input for each category."""

    predictors: Sequence[SurfaceVariable]
    low: Floats  # (predictor,) float32, of the training samples
    high: Floats

    @classmethod
    def fit(cls, predictors: Sequence[SurfaceVariable], values: Floats) -> "PredictorRanges":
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

    def hold(self, values: Floats) -> Floats:
        """(predictor, sample) within the training range, beyond which the network would grow without bound."""
        low, high = np.where(self._categorical, [[-np.inf], [np.inf]], [self.low, self.high]).astype(np.float32)
        return np.clip(values, low[:, None], high[:, None])

    def outside(self, values: Floats) -> Mask:
        """(predictor, sample), beyond a margin for the rounding of converted units."""
        margin = 1e-6 * np.maximum(np.abs(self.low), np.abs(self.high))
        return np.asarray((values < (self.low - margin)[:, None]) | (values > (self.high + margin)[:, None]))


@dataclass(frozen=True, eq=False)
class BiasModel:
    """A learned bias of surface ozone, from `train` or `load`. Printing it gives the notes from its training.

    Parameters
    ----------
    ozone
        The model's ozone. The bias, model minus reference, is in its units.
    ranges
        The predictors, and their least and greatest values in training.
    layers
        The network's weights and offsets.
    provenance
        The files, notes, scores and seed of the training.
    path
        The file that holds it, if any.
    measure
        "mean", or "mda8" for the daily maximum 8-hour mean.

    Examples
    --------
    >>> import pandas as pd
    >>> rows = pd.DataFrame({"o3 (ppb)": np.linspace(30, 60, 80), "obs (ppb)": np.linspace(25, 45, 80)})
    >>> model = mloz.surface.train(rows, model="o3", reference="obs").model
    >>> [each.name for each in model.predictors]
    ['o3']
    """

    ozone: SurfaceVariable
    ranges: PredictorRanges
    layers: Layers
    provenance: dict[str, Any]
    path: Path | None = None
    measure: str = "mean"

    def __repr__(self) -> str:
        return "\n".join(self.provenance.get("notes", ["A surface bias model"]))

    @property
    def predictors(self) -> Sequence[SurfaceVariable]:
        return self.ranges.predictors

    def bias(self, values: Floats) -> Floats:
        """(predictor, sample) to (sample,), NaN where a predictor is missing."""
        scaled = self.ranges.scale(self.ranges.hold(values))
        return np.where(np.isnan(scaled.max(axis=0)), np.nan, self.bias_of_scaled(scaled))

    def bias_of_scaled(self, scaled: Floats) -> Floats:
        result = np.empty(scaled.shape[1], np.float32)
        for start in range(0, len(result), _CACHED_SAMPLES):
            part = slice(start, start + _CACHED_SAMPLES)
            result[part] = apply_layers(self.layers, self.ranges.expand(scaled[:, part].astype(np.float32, copy=False)))
        return result

    @public
    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the model to a file.

        Parameters
        ----------
        path
            The NetCDF file.
        overwrite
            Whether to replace a file that is not a surface model.

        Examples
        --------
        >>> import pandas as pd
        >>> rows = pd.DataFrame({"o3 (ppb)": np.linspace(30, 60, 80), "obs (ppb)": np.linspace(25, 45, 80)})
        >>> mloz.surface.train(rows, model="o3", reference="obs").model.save("bias.nc")
        """
        with claim_file(path, "surface train", overwrite=overwrite):
            self.write(path)

    def write(self, path: PathLike) -> None:
        """For a caller that has claimed the file."""
        variables: dict[str, Any] = {
            "name": ("predictor", [each.name for each in self.predictors]),
            "units": ("predictor", [each.units for each in self.predictors]),
            "categories": ("predictor", [json.dumps(each.categories) for each in self.predictors]),
            "low": ("predictor", self.ranges.low),
            "high": ("predictor", self.ranges.high),
        }
        for number, (weights, offsets) in enumerate(self.layers, 1):
            variables[f"weights_{number}"] = ((f"width_{number}", f"width_{number - 1}"), weights)
            variables[f"offsets_{number}"] = (f"width_{number}", offsets)
        attributes = {
            "format": FORMAT_NAME,
            "format_version": _FORMAT_VERSIONS[self.measure],
            "mloz_version": version("mloz"),
            "layers": len(self.layers),
            "ozone": self.ozone.name,
            "ozone_units": self.ozone.units,
            "measure": self.measure,
            "provenance": json.dumps(self.provenance),
            **stamp("surface train"),
        }
        with replacing(path) as partial:
            dataset = xr.Dataset(variables, attrs=attributes)
            checked = {name: {"fletcher32": True} for name in dataset if dataset[name].dtype.kind == "f"}
            dataset.to_netcdf(partial, engine="netcdf4", encoding=checked)


@public
def load(path: PathLike) -> BiasModel:
    """Open a surface model.

    Parameters
    ----------
    path
        A file from `mloz surface train`, of this or any earlier release.

    Examples
    --------
    >>> import pandas as pd
    >>> rows = pd.DataFrame({"o3 (ppb)": np.linspace(30, 60, 80), "obs (ppb)": np.linspace(25, 45, 80)})
    >>> _ = mloz.surface.train(rows, "bias.nc", model="o3", reference="obs")
    >>> mloz.surface.load("bias.nc").ozone.units
    'ppb'
    """
    try:
        data = xr.load_dataset(path, engine="netcdf4", decode_times=False)
    except (OSError, RuntimeError) as error:  # the latter for a checksum that fails
        raise MlozError(f"cannot open the surface model {path}: {getattr(error, 'strerror', error)}") from error
    if data.attrs.get("format") != FORMAT_NAME:
        raise MlozError(f"{path} is not an mloz surface model; `mloz surface train` makes one")
    if (found := data.attrs.get("format_version")) not in _FORMAT_VERSIONS.values():
        raise MlozError(f"{path} has format version {found}, and this mloz reads 1 and 2; upgrade mloz")
    try:
        described = zip(*(data[name].values.tolist() for name in ("name", "units", "categories")), strict=True)
        predictors = [
            SurfaceVariable(name, units, tuple(json.loads(categories))) for name, units, categories in described
        ]
        layers = [
            (data[f"weights_{n}"].values, data[f"offsets_{n}"].values) for n in range(1, data.attrs["layers"] + 1)
        ]
        ranges = PredictorRanges(predictors, data["low"].values, data["high"].values)
        ozone = SurfaceVariable(data.attrs["ozone"], data.attrs["ozone_units"])
        provenance = json.loads(data.attrs["provenance"])
        return BiasModel(ozone, ranges, layers, provenance, Path(path), data.attrs.get("measure", "mean"))
    except KeyError as error:
        raise MlozError(f"the surface model {path} is incomplete: {error}") from error


def as_model(given: BiasModel | PathLike) -> BiasModel:
    return given if isinstance(given, BiasModel) else load(given)
