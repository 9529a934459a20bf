"""Whatever the decomposition, levels, options and bad values: the same errors, and the same bits."""

import re
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest

import made_up
import mloz
from mloz.geometry.grid import Grid
from mloz.storage import Header

COLUMNS, STEPS = 37, 6


def draw(seed):
    """A set, a host on all its columns, and each step's temperature."""
    random = np.random.default_rng(seed)
    heights, regrid = made_up.heights(random.choice([9, 47, 85, 137])), random.random() < 0.3
    places = made_up.cells(COLUMNS)
    grid = [made_up.cells(50), Grid.regular(np.arange(-75.0, 90, 30), np.arange(0.0, 360, 45))][seed % 2]
    grid, stable = grid if regrid else places, random.random() < 0.5
    data = made_up.random_columns(grid, np.arange(len(grid)), heights, stable=stable)
    below_ground = np.arange(data.predictor_used.shape[1]) < random.integers(0, 3, (len(grid), 1))
    data = replace(data, predictor_used=(~below_ground).astype("i1"))
    coefficients = mloz.Coefficients.from_columns(Header("day", 1, {}, "stable" if stable else "paper"), data)

    # Some columns have the set's own levels, and the others need a spline.
    levels = heights[:, None] + 30.0 * (random.random(COLUMNS) < random.choice([0, 0.2, 1]))
    if random.random() < 0.4:
        levels = np.vstack([levels, np.tile([[110e3], [200e3]], COLUMNS)])
    temperature = made_up.mean_temperature(levels) + 2 * random.normal(size=(STEPS, *levels.shape))
    for _ in range(random.integers(0, 5)):
        level = random.choice([0, len(levels) - 1, random.integers(len(levels))])
        temperature[random.integers(STEPS), level, random.integers(COLUMNS)] = random.choice([99, 900, np.nan, -np.inf])
    order = slice(None, None, random.choice([1, -1]))
    options = {"top": random.choice([45e3, 70e3]), "bottom": random.choice([None, 8e3])}
    options |= {"moving_levels": random.random() < 0.2, "mode": random.choice(["coupled"] * 4 + ["climatology"])}
    host = mloz.Host(levels[order], "height", "standard", "kg/kg", np.arange(COLUMNS), places.lon, places.lat)
    return (
        coefficients,
        replace(host, regrid=regrid, extrapolate=regrid, **options),
        temperature[:, order].astype(random.choice(["f4", "f8"])),
    )


def run(engine, coefficients, host, temperature, ranks, restart_after=None):
    """For each step, the lowest column that was reported; and at the end, all the state in the columns' order."""
    reported, states = [[] for _ in range(STEPS)], []
    for own in ranks:
        share = replace(host, levels=host.levels[:, own], columns=own, lon=host.lon[own], lat=host.lat[own])
        stepper = mloz.stepper(coefficients, share, engine)
        for step, field in enumerate(temperature):
            try:
                stepper.step(datetime(2000, 1, 1) + timedelta(hours=10 * (step + 1)), 36000, field[:, own])
            except mloz.MlozError as error:
                reported[step].append(int(re.match(r"column (\d+) .*between 100 and 400 K", str(error))[1]))
            if step == restart_after:
                state, stepper = stepper.get_restart(), mloz.stepper(coefficients, share, engine)
                stepper.set_restart(*state)
        states.append((stepper.ozone(), *stepper.get_restart()))
    order = np.argsort(np.concatenate(ranks))
    fields = [np.concatenate(parts, axis=1)[:, order] for parts in zip(*states, strict=True)]
    return [min(columns, default=0) for columns in reported], fields


@pytest.mark.parametrize("seed", range(40))
def test_decomposition_levels_options_and_bad_values(seed):
    case, random, everything = draw(seed), np.random.default_rng(seed), [np.arange(COLUMNS)]
    errors, fields = run("fortran", *case, everything)
    ranks = [np.sort(own) for own in np.array_split(random.permutation(COLUMNS), random.choice([2, 5, COLUMNS]))]
    apart = run("fortran", *case, ranks, restart_after=random.integers(STEPS))
    assert apart[0] == errors
    for ours, theirs in zip(apart[1], fields, strict=True):
        np.testing.assert_array_equal(ours, theirs)
    reference = run("numpy", *case, everything)
    assert reference[0] == errors
    for ours, theirs in zip(reference[1], fields, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=4e-6)


@pytest.mark.parametrize("columns", [16, 200])
@pytest.mark.parametrize("offset", [0, 30], ids=["own levels", "splined"])
def test_a_level_that_no_prediction_uses_never_matters(engine, columns, offset):
    heights = made_up.heights(85)
    coefficients = made_up.random_set(made_up.cells(columns), heights)
    levels = np.tile(np.append(heights + offset, [120e3] if offset else [])[:, None], columns)
    ozone = []
    for top in (200, 99, np.nan):
        temperature = made_up.mean_temperature(levels)
        temperature[-1] = top
        host = mloz.stepper(coefficients, mloz.Host(levels, "height", "standard", "kg/kg", top=85e3), engine)
        host.step(datetime(2000, 1, 2), 86400, temperature)
        ozone.append(host.ozone())
    np.testing.assert_array_equal(ozone[1:], [ozone[0]] * 2)
