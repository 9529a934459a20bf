"""`mloz synth`: daily temperature and ozone from the test atmosphere."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import xarray as xr

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.geometry.timeline import Timeline
from mloz.io.output import PathLike, check_output
from mloz.io.writing import OZONE_ATTRIBUTES, TEMPERATURE_ATTRIBUTES, Axes, FieldWriter
from mloz.runtime.progress import Progress, silent
from mloz.testbed.atmosphere.radiation import NewtonianCooling
from mloz.testbed.atmosphere.simulation import FIRST_YEAR, FullChemistry, days_of, simulate
from mloz.testbed.atmosphere.world import World

_BLOCK_VALUES = 1 << 20


def synth(
    output: PathLike | None = None,
    *,
    years: int = 10,
    latitudes: int = 12,
    longitudes: int = 4,
    levels: str = "um",
    calendar: str = "360_day",
    co2: float = 1.0,
    seed: int = 0,
    progress: Progress = silent,
) -> xr.Dataset:
    """`ta` and `o3` from the year 2000 on, in equilibrium with `co2` times the control's CO2."""
    world = World(latitudes, longitudes, levels, calendar)
    if not (1 <= years <= 1000 and 0.25 <= co2 <= 8 and seed >= 0):
        raise MlozError(
            f"--years runs from 1 to 1000, --co2 from 0.25 to 8 and --seed from 0; not {years}, {co2}, {seed}"
        )
    if output is not None:
        check_output(output)
    times = days_of(calendar, FIRST_YEAR, years)
    days = simulate(world, times, NewtonianCooling(world), FullChemistry(world), lambda _: co2, seed, ocean_lags=False)
    return record(world, times, days, output, f"The mloz test atmosphere, {co2:g} x CO2, seed {seed}", progress)


def record(
    world: World,
    times: Timeline,
    steps: Iterator[tuple[Floats, Floats] | Floats],
    output: PathLike | None,
    title: str,
    progress: Progress = silent,
) -> xr.Dataset:
    variables = {"ta": TEMPERATURE_ATTRIBUTES, "o3": OZONE_ATTRIBUTES}
    writer = FieldWriter(Axes(world.grid, times, levels=world.levels), variables, {"title": title})
    block_steps = max(1, _BLOCK_VALUES // world.height.size)
    with writer.open(output):
        for start in range(0, len(times), block_steps):
            block = np.array(list(islice(steps, block_steps)), np.float32)
            for position, name in enumerate(variables):
                writer.write(name, slice(start, start + len(block)), block[:, position])
            progress((start + len(block)) / len(times))
    return writer.result()
