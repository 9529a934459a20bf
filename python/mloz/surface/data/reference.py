"""The ozone that a model is compared with, in the model's units, and the check that those units are right."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.errors import MlozError
from mloz.io.tables.missing import mask_impossible_ozone
from mloz.io.units import canonical, is_concentration, ozone_factor
from mloz.surface.data.gridded import Gridded
from mloz.surface.data.selection import RowSelection
from mloz.surface.data.stations import MODEL_UNITS, StationRows

_REFERENCE_UNITS = "--reference-units"
_MICROGRAMS_PER_PPB = 2  # roughly
# The most by which the two sides' means may differ, as a ratio.
_MAX_RATIO = 10
_MAX_RATIO_IF_UNSTATED = 1.7


@dataclass
class Reference:
    """Reads the reference from tables or a grid, and remembers the units that it was stored in."""

    name: str
    units: str | None
    """As the user stated them."""
    standard_temperature: float | None
    _stored_units: set[str] = field(default_factory=set)

    def of_rows(self, rows: StationRows, wanted: str, selection: RowSelection) -> Floats:
        """Return (row,) in the `wanted` units, with NaN for gaps, no-data codes and readings flagged as bad."""
        ozone = rows.ozone(self.name, wanted, self.units, _REFERENCE_UNITS, self.standard_temperature)
        self._stored_units |= ozone.stored_units
        valid = selection.valid(rows.chunk, rows.layout, rows.chunk.column(self.name), ~np.isnan(ozone.values))
        return np.where(valid, ozone.values, np.nan)

    def of_grid(self, source: Gridded, wanted: str, months: Ints, mda8: bool) -> Iterator[Floats]:
        """Yield (column,) in the `wanted` units for each month."""
        stored = source.ozone_units
        label = str(source.ozone)
        self._stored_units.add(stored)
        factor = ozone_factor(stored, wanted, label, _REFERENCE_UNITS, self.standard_temperature)
        mask_codes = partial(mask_impossible_ozone, units=stored, label=label, option=_REFERENCE_UNITS)
        return (values * factor for values in source.ozone_means(months, mda8, mask_codes))

    def check_units(self, model: str, model_units: str, model_mean: float, own_mean: float) -> list[str]:
        """Refuse means that leave the units in doubt. Return a note if one side's unit was taken from the other's."""
        if len(self._stored_units) > 1 and "" in self._stored_units:
            raise MlozError(
                f"only some files state the unit of {self.name}; give that of the rest with {_REFERENCE_UNITS}"
            )
        if not model_units and len(set(map(canonical, self._stored_units))) > 1:
            raise MlozError(f"{self.name} has several units, so the model's must be stated with {MODEL_UNITS}")

        own_units = min(self._stored_units, default="")
        ratio = own_mean / model_mean if model_mean > 0 else np.inf
        if not _fits_units(ratio, model_units, own_units):
            by_option = {MODEL_UNITS: model_units, _REFERENCE_UNITS: own_units}
            options = [option for option, units in by_option.items() if not units] or list(by_option)
            model_amount = f"{model_mean:.4g} {model_units}".strip()
            raise MlozError(
                f"{model} averages {model_amount} and {self.name} {own_mean:.4g}, so their units may differ; "
                f"state them with {' and '.join(options)}"
            )
        if bool(model_units) == bool(own_units):
            return []
        unstated = self.name if model_units else model
        return [f"Units: {unstated} states none; its mean fits only {model_units or own_units}"]


def _fits_units(ratio: float, model_units: str, reference_units: str) -> bool:
    """Return whether the reference's mean over the model's allows that both are in one unit, and nothing else."""
    if model_units and reference_units:
        return _is_within(ratio, _MAX_RATIO)
    if not _is_within(ratio, _MAX_RATIO_IF_UNSTATED):
        return False
    if not model_units and not reference_units:
        return True
    # The side without a unit might be in the other usual one: µg m-3 for ppb, or the reverse.
    reference_would_be_ppb = is_concentration(model_units) if model_units else not is_concentration(reference_units)
    other_ratio = ratio * _MICROGRAMS_PER_PPB if reference_would_be_ppb else ratio / _MICROGRAMS_PER_PPB
    return not _is_within(other_ratio, _MAX_RATIO_IF_UNSTATED)


def _is_within(ratio: float, limit: float) -> bool:
    return 1 / limit < ratio < limit
