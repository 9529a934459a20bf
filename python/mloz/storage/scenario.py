"""Giving a set the series of its forcings."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from mloz.errors import MlozError
from mloz.geometry.timeline import Timeline
from mloz.io.forcing_table import ForcingInput, read_forcing_table
from mloz.storage.header import Header, Scenario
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
    header = replace(header, forcings=replace(header.forcings, scenario=scenario))
    if not extrapolate and (notes := extrapolation_notes(header, times)):
        raise MlozError(f"{series.label}: {notes[0]}; train on data that covers it, or give --extrapolate")
    small = header.to_dataset()
    dataset = coefficients.dataset.drop_vars("scenario", errors="ignore").assign(scenario=small["scenario"])
    return type(coefficients)(dataset.assign_attrs(scenario_start=small.attrs["scenario_start"]), coefficients.path)


def extrapolation_notes(header: Header, times: Timeline | None = None) -> list[str]:
    """Return a sentence for each forcing whose series lies well outside its trained range.

    With `times`, the steps of temperature that were predicted from, only their months count.
    """
    forcings = header.forcings
    if forcings is None or forcings.scenario is None:
        return []
    scenario, notes = forcings.scenario, []
    judged = np.ones(len(scenario.values), bool)
    if times is not None:
        judged = np.isin(scenario.start + np.arange(len(judged)), [times.months, times.shifted(header.lag).months])
    series = zip(forcings.names, scenario.values.T, forcings.lowest, forcings.highest, strict=True)
    for name, values, lowest, highest in series:
        beyond = np.maximum(lowest - values, values - highest) * judged
        if beyond.max() > RANGE_MARGIN * (highest - lowest):
            year, month = divmod(scenario.start + beyond.argmax(), 12)
            notes.append(
                f"{name!r} is {values[beyond.argmax()]:g} in {year:04d}-{month + 1:02d}, "
                f"well outside the trained range of {lowest:g} to {highest:g}"
            )
    return notes
