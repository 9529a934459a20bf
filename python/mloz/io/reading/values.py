"""From stored numbers to K or mol/mol, with NaN for what is missing."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import netCDF4
import numpy as np
import xarray as xr

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.io.reading.attributes import decode
from mloz.io.units import Conversion

_MOST_CODES = 16  # codes for no data take a few values; data takes many
_MOST_OUTLIERS = 0.05


@dataclass(frozen=True, eq=False)
class Decoder:
    attributes: Mapping[Hashable, Any]
    conversion: Conversion
    valid: tuple[float, float]
    """Unpacked values outside these, in the stored units, are missing."""
    label: str

    @classmethod
    def of(cls, variable: xr.Variable, conversion: Conversion, label: str) -> Self:
        low, high = _valid_range(variable, conversion)
        least = (conversion.missing_below - conversion.offset) / conversion.factor
        return cls(variable.attrs, conversion, (max(low, least), high), label)

    @property
    def resolution(self) -> float:
        """What packing into integers has rounded away, in the field's units."""
        return abs(float(self.attributes.get("scale_factor", 0))) * self.conversion.factor

    def convert(self, stored: np.ndarray) -> Floats:
        """Single precision in the field's units, NaN where missing. Impossible values are refused."""
        unit = self.conversion
        lowest, highest = _extremes(stored)
        if self._needs_decoding(stored.dtype, lowest, highest):
            stored = decode(stored, {**_default_fill(stored.dtype, lowest, highest), **self.attributes})
            lowest, highest = _extremes(stored)
        if lowest < self.valid[0] or highest > self.valid[1]:
            stored = self._without_invalid(stored)
            lowest, highest = _extremes(stored)
        for extreme in (lowest, highest):
            converted = extreme * unit.factor + unit.offset
            if converted < unit.lowest or converted > unit.highest or np.isinf(extreme):
                raise MlozError(
                    f"{self.label} holds the value {extreme:.6g}, which cannot be right in {unit.stored_units!r}; "
                    "check its units and fill value"
                )
        if unit.factor != 1:
            stored = stored * unit.factor
        if unit.offset:
            stored = stored + unit.offset
        return stored.astype(np.float32, copy=False)

    def _needs_decoding(self, dtype: np.dtype[Any], lowest: float, highest: float) -> bool:
        """Most floating-point data holds no fill value, and is then spared xarray's passes over it."""
        if dtype.kind != "f" or "scale_factor" in self.attributes or "add_offset" in self.attributes:
            return True
        declared = [self.attributes.get(name, []) for name in ("_FillValue", "missing_value")]
        fills = np.concatenate([np.ravel(fill) for fill in declared]).astype(dtype)
        return highest > 1e36 or bool(((lowest <= fills) & (fills <= highest)).any())

    def _without_invalid(self, values: np.ndarray) -> np.ndarray:
        """Limits that would cut much of the data away are stale, as after a change of units, and are refused."""
        low, high = self.valid
        invalid = (values < low) | (values > high)
        if invalid.mean() > _MOST_OUTLIERS and len(np.unique(values[invalid])) > _MOST_CODES:
            lowest, highest = _extremes(values)
            raise MlozError(
                f"{self.label} runs from {lowest:.6g} to {highest:.6g}, but only {low:.6g} to {high:.6g} is valid in "
                f"{self.conversion.stored_units!r}; check its units and any valid_range, valid_min or valid_max"
            )
        return np.where(invalid, np.nan, values)


def _extremes(values: np.ndarray) -> tuple[float, float]:
    """The smallest and largest value, passing over NaN."""
    return float(np.fmin.reduce(values, axis=None)), float(np.fmax.reduce(values, axis=None))


def _default_fill(dtype: np.dtype[Any], lowest: float, highest: float) -> dict[Hashable, Any]:
    """What netCDF leaves where nothing was written, if the data may hold it. Bytes have no value to spare."""
    fill = netCDF4.default_fillvals.get(dtype.str[1:]) if dtype.itemsize > 1 else None
    return {"_FillValue": dtype.type(fill)} if fill is not None and lowest <= dtype.type(fill) <= highest else {}


def _valid_range(variable: xr.Variable, conversion: Conversion) -> tuple[float, float]:
    """The declared limits, unpacked."""
    attributes = variable.attrs
    declared = attributes.get("valid_range", (attributes.get("valid_min"), attributes.get("valid_max")))
    limits = [np.asarray(limit) for limit in np.ravel(np.array(declared, object))]
    if len(limits) != 2:
        return -np.inf, np.inf
    # xarray moves the packing to the encoding, and leaves the limits packed.
    packing = {**variable.encoding, **attributes}
    scale, offset = float(packing.get("scale_factor", 1)), float(packing.get("add_offset", 0))
    low, high = -np.inf, np.inf
    for limit, outward in zip(limits, (-1, 1), strict=True):
        if limit.dtype.kind not in "iuf":
            continue
        # CF has the limits of packed data packed too. NCEP's are not, which their type shows.
        is_packed = limit.dtype.kind != "f" and np.dtype(packing.get("dtype", variable.dtype)).kind != "f"
        value = (float(limit) + outward / 2) * scale + offset if is_packed else float(limit)
        value += outward * 1e-6 * abs(value)  # the attribute may have less precision than the data
        low, high = (value, high) if outward * (scale if is_packed else 1) < 0 else (low, value)
    if "valid_range" not in attributes and _are_extremes(limits):
        # They say nothing of the records that were joined on later, so they only help to find codes for no data.
        possible = (np.array([conversion.lowest, conversion.highest]) - conversion.offset) / conversion.factor
        low = min(low, possible[0] if np.isfinite(possible[0]) else low - 2 * (high - low))
        high = max(high, possible[1] if np.isfinite(possible[1]) else high + 2 * (high - low))
    return low, high


def _are_extremes(limits: list[np.ndarray]) -> bool:
    """xconv writes one file's extremes as valid_min and valid_max. Limits that a person chose are round."""
    return all(limit.dtype.kind == "f" for limit in limits) and not all(
        np.isclose(float(f"{limit:.3g}"), limit, rtol=1e-6, atol=0) for limit in limits
    )
