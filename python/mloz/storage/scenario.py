"""Giving a set the series of its forcings."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from mloz.arrays import Mask
from mloz.errors import MlozError
from mloz.geometry.timeline import Timeline
from mloz.io.forcing_table import ForcingInput, read_forcing_table
from mloz.storage.header import Forcings, Scenario
from mloz.storage.stored_set import StoredSet

AnySet = TypeVar("AnySet", bound=StoredSet)

RANGE_MARGIN = 0.2
"""How far a forcing may lie outside its trained range, as a share of that range."""


def with_scenario(
    coefficients: AnySet, table: ForcingInput | None, extrapolate: bool = False, times: Timeline | None = None
) -> AnySet:
    """The same set with the table's series in place of any that it had. No array of the set is copied.

    With `times`, the steps of temperature to predict from, only their months must lie in the trained range.
    """
    if table is None:
        return coefficients
    header = coefficients.header
    if header.forcings is None:
        raise MlozError(f"{coefficients} was trained without forcings, so it cannot follow a table of them")
    series = read_forcing_table(table)
    scenario = Scenario(series.start, series.series(header.forcings.names, coefficients.label))
    judged = np.ones(len(scenario.values), bool)
    if times is not None:
        judged = np.isin(scenario.start + np.arange(len(judged)), [times.months, times.shifted(header.lag).months])
    if not extrapolate:
        _refuse_untrained_values(header.forcings, scenario, judged, series.label)
    small = replace(header, forcings=replace(header.forcings, scenario=scenario)).to_dataset()
    dataset = coefficients.dataset.drop_vars("scenario", errors="ignore").assign(scenario=small["scenario"])
    return type(coefficients)(dataset.assign_attrs(scenario_start=small.attrs["scenario_start"]), coefficients.path)


def _refuse_untrained_values(forcings: Forcings, scenario: Scenario, judged: Mask, label: str) -> None:
    margin = RANGE_MARGIN * (forcings.highest - forcings.lowest)
    outside = (scenario.values < forcings.lowest - margin) | (scenario.values > forcings.highest + margin)
    for row, series in np.argwhere(outside & judged[:, None]):
        year, month = divmod(scenario.start + row, 12)
        raise MlozError(
            f"{label}: {forcings.names[series]!r} is {scenario.values[row, series]:g} in {year:04d}-{month + 1:02d}, "
            f"well outside the trained range of {forcings.lowest[series]:g} to {forcings.highest[series]:g}; "
            "train on data that covers it, or give --extrapolate"
        )
