"""Making the experiments' coefficient sets, by the calls that a user would make."""

import warnings

import numpy as np
import pandas as pd

from mloz.coefficients import Coefficients, load
from mloz.geometry.timeline import Timeline
from mloz.storage.scenario import with_scenario
from mloz.testbed.atmosphere.simulation import FIRST_YEAR, SPIN_UP_YEARS, YEAR_DAYS
from mloz.testbed.experiments.climates import Climate
from mloz.testbed.experiments.design import Recipe
from mloz.testbed.experiments.folder import CALIBRATION_RUN, Folder, training_run
from mloz.training import train
from mloz.transferring import transfer


def train_set(folder: Folder, recipe: Recipe) -> None:
    files, years = folder.monthly if recipe.monthly else folder.daily, folder.scale.training_years
    train(
        output=folder.coefficients(recipe),
        runs=[files(training_run(climate)) for climate in recipe.climates],
        climatology_run=1,
        scheme=recipe.scheme,
        forcing=[_forcing_table(recipe.forcing, each, years) for each in recipe.climates] if recipe.forcing else None,
        workers=1,
        overwrite=True,  # the folder is already claimed
    )


def transfer_set(folder: Folder, recipe: Recipe) -> None:
    """The paper's scheme is also transferred as in the paper, which takes daily output."""
    as_in_paper = recipe.scheme == "paper"
    # `transfer` warns against the paper's way, and these trials show why.
    with warnings.catch_warnings(action="ignore" if as_in_paper else "default", category=UserWarning):
        transfer(
            folder.coefficients(recipe),
            folder.daily(CALIBRATION_RUN) if as_in_paper else folder.monthly(CALIBRATION_RUN),
            folder.coefficients(recipe, second_host=True),
            control=folder.coefficients(recipe.control),
            recalibrate="both" if as_in_paper else "mean",
            overwrite=True,
        )


def set_for(folder: Folder, recipe: Recipe, climate: Climate) -> Coefficients:
    """The set as that climate's host reads it."""
    table = _forcing_table(recipe.forcing, climate, folder.scale.years) if recipe.forcing else None
    return with_scenario(load(folder.coefficients(recipe, climate.second_host)), table)


def _forcing_table(forcing: str, climate: Climate, run_years: int) -> pd.DataFrame:
    """A forcing's effect is linear, so CO2 is given as the number of its doublings."""
    months = Timeline("360_day", "month", 12 * FIRST_YEAR + np.arange(-12 * SPIN_UP_YEARS, 12 * run_years))
    years = months.bounds.mean(axis=1) / YEAR_DAYS
    values = [np.log2(climate.co2(year)) if forcing == "co2" else climate.chlorine(year / run_years) for year in years]
    return pd.DataFrame({"date": [months.label(row) for row in range(len(months))], forcing: values})
