"""Giving a set the series of its forcings."""

from collections.abc import Sequence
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


def listed_tables(forcing: ForcingInput | Sequence[ForcingInput] | None) -> list[ForcingInput]:
    """Return the tables of a `forcing` argument, which may be one table, several or none."""
    if forcing is None:
        return []
    if isinstance(forcing, Sequence) and not isinstance(forcing, str):
        return list(forcing)
    return [forcing]


def with_scenario(
    coefficients: AnySet, table: ForcingInput | None, extrapolate: bool = False, times: Timeline | None = None
) -> AnySet:
    """Return the same set with the table's series in place of any that it had. No array of the set is copied.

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
    notes = extrapolation_notes(header, times)
    if notes and not extrapolate:
        raise MlozError(f"{series.label}: {notes[0]}; train on data that covers it, or give --extrapolate")

    stored_header = header.to_dataset()
    dataset = coefficients.dataset.drop_vars("scenario", errors="ignore")
    dataset = dataset.assign(scenario=stored_header["scenario"])
    dataset = dataset.assign_attrs(scenario_start=stored_header.attrs["scenario_start"])
    return type(coefficients)(dataset, coefficients.path)


def extrapolation_notes(header: Header, times: Timeline | None = None) -> list[str]:
    """Return a sentence for each forcing whose series lies well outside its trained range.

    With `times`, the steps of temperature that were predicted from, only their months count.
    """
    forcings = header.forcings
    if forcings is None or forcings.scenario is None:
        return []
    months = forcings.scenario.months
    is_used = np.ones(len(months), bool)
    if times is not None:
        is_used = np.isin(months.index, [times.months, times.shifted(header.lag).months])

    notes = []
    series = forcings.scenario.values.T
    for name, values, lowest, highest in zip(forcings.names, series, forcings.lowest, forcings.highest, strict=True):
        beyond = np.maximum(lowest - values, values - highest) * is_used
        worst = int(beyond.argmax())
        if beyond[worst] > RANGE_MARGIN * (highest - lowest):
            notes.append(
                f"{name!r} is {values[worst]:g} in {months.label(worst)}, "
                f"well outside the trained range of {lowest:g} to {highest:g}"
            )
    return notes
