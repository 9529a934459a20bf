"""The ozone that a model is compared with, in the model's units, and the checks that the two are comparable."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from mloz.arrays import Floats, Ints
from mloz.errors import MlozError
from mloz.surface.data.gridded import Gridded
from mloz.surface.data.selection import Selection
from mloz.surface.data.spellings import EIGHT_HOURS, MAXIMUM
from mloz.surface.data.stations import StationRows
from mloz.surface.data.units import canonical, is_concentration, ozone_factor, possible_ozone

MEASURES = ("mean", "mda8")
_OPTION = "--reference-units"
_MOST_BIAS = 1.7  # as a ratio of means, where a unit is unstated; ppb and µg m-3 differ by 2


@dataclass
class Reference:
    name: str
    units: str | None
    """As the user gave them."""
    standard_temperature: float | None
    _met: set[str] = field(default_factory=set)

    def of_rows(self, rows: StationRows, wanted: str, selection: Selection) -> Floats:
        """NaN for gaps, no-data codes and readings that are flagged as bad."""
        values, _, met = rows.ozone(self.name, wanted, self.units, _OPTION, self.standard_temperature)
        self._met |= met
        return np.where(selection.valid(rows.sheet, rows.sheet.column(self.name), ~np.isnan(values)), values, np.nan)

    def of_grid(self, source: Gridded, wanted: str, months: Ints, mda8: bool) -> Iterator[Floats]:
        """(column,) for each month."""
        stored, label = source.ozone_units, str(source.ozone)
        self._met.add(stored)
        factor = ozone_factor(stored, wanted, label, _OPTION, self.standard_temperature)
        means = source.ozone_means(months, mda8, lambda values: possible_ozone(values, stored, label, _OPTION))
        return (values * factor for values in means)

    def check_units(self, model: str, model_units: str, model_mean: float, own_mean: float) -> str | None:
        """Where a unit is unstated, the means must leave only one reading. Returns a note of what was assumed."""
        if len(self._met) > 1 and "" in self._met:
            raise MlozError(f"only some files state the unit of {self.name}; give that of the rest with {_OPTION}")
        if not model_units and len(set(map(canonical, self._met))) > 1:
            raise MlozError(f"{self.name} has several units, so the model's must be stated with --model-units")
        own_units = next(iter(self._met), "")
        ratio = own_mean / model_mean if model_mean > 0 else np.inf
        unstated = [option for option, units in (("--model-units", model_units), (_OPTION, own_units)) if not units]
        limit = _MOST_BIAS if unstated else 10
        clear = 1 / limit < ratio < limit
        if len(unstated) == 1:
            # The ratio if the unstated one were in the other usual unit: µg m-3 for ppb, or the reverse.
            other = ratio * (2 if is_concentration(model_units or own_units) == bool(model_units) else 0.5)
            clear &= not 1 / limit < other < limit
        if not clear:
            raise MlozError(
                f"{model} averages {f'{model_mean:.4g} {model_units}'.strip()} and {self.name} {own_mean:.4g}, so "
                f"their units may differ; state them with {' and '.join(unstated or ['--model-units', _OPTION])}"
            )
        if len(unstated) != 1:
            return None
        return (
            f"Units: {self.name if model_units else model} states none; its mean fits only {model_units or own_units}"
        )


def choose_measure(asked: str | None, model: Gridded, reference_description: str) -> str:
    """A daily maximum lies some 10 ppb above the mean, which would be learned as bias if only one side were one."""
    model_is_maximum = MAXIMUM.search(model.ozone_description)
    if asked is None and bool(MAXIMUM.search(reference_description)) != bool(model_is_maximum):
        if not EIGHT_HOURS.search(model.ozone_description if model_is_maximum else reference_description):
            raise MlozError(
                f"only one of {model.ozone.name} and the reference seems to be a daily maximum; give --measure mda8 "
                "if that is of 8-hour means, or --measure mean to average both as they are"
            )
        asked = "mda8"
    if asked == "mda8":
        require_hours(model, "--measure mean averages both as they are")
    return asked or "mean"


def require_hours(model: Gridded, remedy: str) -> None:
    if model.steps_a_day != 24 and not MAXIMUM.search(model.ozone_description):
        raise MlozError(
            f"to match daily maxima of 8-hour means, {model.ozone} must be hourly, or be named as such a maximum; "
            + remedy
        )
