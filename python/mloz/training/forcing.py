"""The runs' forcing tables, as further inputs of the regression."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mloz.errors import MlozError
from mloz.geometry.timeline import Timeline
from mloz.io.forcing_table import ForcingTable
from mloz.storage import Forcings, Scenario
from mloz.storage.time_terms import forcing_inputs, scenario_values
from mloz.training.job import Job

_MOST_TERMS = 256  # the library's limit


def with_forcings(job: Job, tables: Sequence[ForcingTable]) -> tuple[Job, Forcings]:
    """The job with one table for each of its runs, and what the set records of them."""
    names, model = tables[0].names, job.settings.seasonal_model
    term_count = len(names) * (1 + model.terms)
    if term_count > _MOST_TERMS:
        raise MlozError(f"{tables[0].label} has {len(names)} series; a set takes {_MOST_TERMS // (1 + model.terms)}")
    scenarios = [Scenario(table.start, table.series(names, tables[0].label)) for table in tables]

    def values(run: int, times: Timeline) -> np.ndarray:
        try:
            return scenario_values(scenarios[run], times)
        except MlozError as error:
            raise MlozError(f"{tables[run].label}: {error}; extend the table, or give --period") from error

    trained = np.concatenate([values(number, run.times) for number, run in enumerate(job.runs)])
    for name, constant in zip(names, np.ptp(trained, axis=0) <= 1e-9 * np.abs(trained).max(axis=0), strict=True):
        if constant:
            raise MlozError(f"{name!r} never changes in the training data, so its effect cannot be learned; drop it")
    main = values(job.climatology_run, job.main.ozone.times)
    reference = main.mean(axis=0)
    forcings = Forcings(names, reference, trained.min(axis=0), trained.max(axis=0))

    runs = []
    for run, scenario in zip(job.runs, scenarios, strict=True):
        # The very terms that a prediction for these dates would use.
        terms = forcing_inputs(replace(forcings, scenario=scenario), term_count, run.times)
        runs.append(replace(run, forcing=terms))
    # Dividing the nth harmonic by n makes ridge penalise it n² times as hard: a smooth seasonal effect is likelier.
    scale = np.outer(trained.std(axis=0), np.r_[1, model.cycles_a_year]).ravel()
    return replace(job, runs=tuple(runs), forcing_scale=scale, departures=main - reference), forcings
