"""Turning stored numbers into K or mol/mol, with NaN for what is missing."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import netCDF4
import numpy as np
import xarray as xr

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.io import cf
from mloz.io.units import Conversion

_MAX_CODES = 4  # codes for no data take a few values; data takes many
_MAX_INVALID_SHARE = 0.05
_MIN_DEFAULT_FILL = 1e36  # netCDF's default for floating-point numbers is 9.97e36


@dataclass(frozen=True, eq=False)
class Decoder:
    """Converts the stored values of one variable in one file."""

    attributes: Mapping[Hashable, Any]
    conversion: Conversion
    valid_min: float
    valid_max: float
    """Unpacked values beyond these, in the stored units, are missing."""
    name: str
    label: str
    """The variable and its file, for messages."""

    @classmethod
    def of(cls, variable: xr.Variable, conversion: Conversion, name: str, label: str) -> Self:
        """Return the decoder of a variable whose units convert as `conversion` says."""
        valid_min, valid_max = _declared_limits(variable)
        codes_below = (conversion.missing_below - conversion.offset) / conversion.factor
        return cls(variable.attrs, conversion, max(valid_min, codes_below), valid_max, name, label)

    @property
    def resolution(self) -> float:
        """What packing into integers has rounded away, in the field's units."""
        return abs(float(self.attributes.get("scale_factor", 0))) * self.conversion.factor

    def convert(self, stored: np.ndarray) -> Floats:
        """Return single-precision values in the field's units, NaN where missing. Impossible values are refused."""
        values = stored
        lowest, highest = _extremes(values)
        if self._needs_decoding(values.dtype, lowest, highest):
            values = cf.decode(values, {**_default_fill(values.dtype, lowest, highest), **self.attributes})
            lowest, highest = _extremes(values)
        if lowest < self.valid_min or highest > self.valid_max:
            values = self._without_invalid(values)
            lowest, highest = _extremes(values)
        if cf.IS_LOGARITHM in self.attributes:
            values = np.exp(values.astype(float))
            lowest, highest = _extremes(values)
        self._require_possible(lowest)
        self._require_possible(highest)
        if self.conversion.factor != 1:
            values = values * self.conversion.factor
        if self.conversion.offset:
            values = values + self.conversion.offset
        return values.astype(np.float32, copy=False)

    def _needs_decoding(self, dtype: np.dtype[Any], lowest: float, highest: float) -> bool:
        """Return whether values in this range are packed or may hold a fill value.

        Most floating-point data is neither, and is then spared xarray's passes over it.
        """
        if dtype.kind != "f" or "scale_factor" in self.attributes or "add_offset" in self.attributes:
            return True
        declared = [np.ravel(self.attributes.get(name, [])) for name in ("_FillValue", "missing_value")]
        fills = np.concatenate(declared).astype(dtype)
        return highest > _MIN_DEFAULT_FILL or bool(((lowest <= fills) & (fills <= highest)).any())

    def _without_invalid(self, values: np.ndarray) -> np.ndarray:
        """Return the values with NaN beyond the valid limits, unless those limits seem to cut off real data."""
        invalid = (values < self.valid_min) | (values > self.valid_max)
        # Limits go stale when units are changed. A pair may also be one file's extremes, which tools that join files
        # leave in place, and which then cut off only a few values.
        is_pair = "valid_min" in self.attributes and "valid_max" in self.attributes
        max_share = 0.0 if is_pair and "valid_range" not in self.attributes else _MAX_INVALID_SHARE
        if invalid.mean() > max_share and len(np.unique(values[invalid])) > _MAX_CODES:
            lowest, highest = _extremes(values)
            raise MlozError(
                f"{self.label} runs from {lowest:.6g} to {highest:.6g}, but only {self.valid_min:.6g} to "
                f"{self.valid_max:.6g} is valid in {self.conversion.stored_units!r}; check its units, or state the "
                f"true limits with --attribute {self.name}:valid_range=LOW,HIGH"
            )
        return np.where(invalid, np.nan, values)

    def _require_possible(self, value: float) -> None:
        conversion = self.conversion
        converted = value * conversion.factor + conversion.offset
        if converted < conversion.lowest or converted > conversion.highest or np.isinf(value):
            raise MlozError(
                f"{self.label} holds the value {value:.6g}, which cannot be right in {conversion.stored_units!r}; "
                "check its units and fill value"
            )


def _extremes(values: np.ndarray) -> tuple[float, float]:
    """Return the smallest and the largest value, passing over NaN."""
    return float(np.fmin.reduce(values, axis=None)), float(np.fmax.reduce(values, axis=None))


def _default_fill(dtype: np.dtype[Any], lowest: float, highest: float) -> dict[Hashable, Any]:
    """Return the attribute for what netCDF leaves where nothing was written, if the data's range holds that value."""
    fill = netCDF4.default_fillvals.get(dtype.str[1:])
    # Bytes have no value to spare.
    if fill is None or dtype.itemsize == 1 or not lowest <= dtype.type(fill) <= highest:
        return {}
    return {"_FillValue": dtype.type(fill)}


def _declared_limits(variable: xr.Variable) -> tuple[float, float]:
    """Return the unpacked limits of `valid_range`, or else of `valid_min` and `valid_max`. They may be infinite."""
    attributes = variable.attrs
    declared = attributes.get("valid_range", (attributes.get("valid_min"), attributes.get("valid_max")))
    limits = [np.asarray(limit) for limit in np.ravel(np.array(declared, object))]
    if len(limits) != 2:
        return -np.inf, np.inf
    # Decoding moves the packing to the encoding, and leaves the limits packed.
    packing = {**variable.encoding, **attributes}
    scale = float(packing.get("scale_factor", 1))
    offset = float(packing.get("add_offset", 0))
    data_is_packed = np.dtype(packing.get("dtype", variable.dtype)).kind != "f"

    lowest, highest = -np.inf, np.inf
    for limit, outward in zip(limits, (-1, 1), strict=True):
        if limit.dtype.kind not in "iuf":
            continue
        value = float(limit)
        # CF has the limits of packed data packed too. Where they are not, their type shows it.
        if data_is_packed and limit.dtype.kind != "f":
            value = (value + outward / 2) * scale + offset
            outward *= int(np.sign(scale))
        value += outward * 1e-6 * abs(value)  # the attribute may have less precision than the data
        if outward < 0:
            lowest = value
        else:
            highest = value
    return lowest, highest
