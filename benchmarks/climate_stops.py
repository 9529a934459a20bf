"""When a coupled run of the test atmosphere stops, and how near it comes to a stop where it must not."""

from collections.abc import Iterator

import cftime
import numpy as np
import xarray as xr
from threadpoolctl import threadpool_limits

import mloz
from mloz.arrays import Floats
from mloz.geometry.timeline import DAY_UNITS
from mloz.testbed.atmosphere.circulation import Flow
from mloz.testbed.atmosphere.rrtmg import Rrtmg
from mloz.testbed.atmosphere.simulation import FIRST_YEAR, Day, FullChemistry, History, OzoneScheme, days_of, simulate
from mloz.testbed.atmosphere.world import World
from mloz.testbed.synth import record

WORLD = World(latitudes=12, longitudes=1)
TRAINING_YEARS = 10


def abrupt(factor: float) -> History:
    """CO2 that jumps to `factor` times the control's when the spin-up ends."""
    return lambda years: factor if years >= 0 else 1.0


def run(scheme: OzoneScheme, years: int, co2: History, seed: int) -> Iterator[tuple[Floats, Floats]]:
    return simulate(WORLD, days_of(WORLD.calendar, FIRST_YEAR, years), Rrtmg(WORLD), scheme, co2, seed)


def chemistry(factor: float) -> xr.Dataset:
    """A run with full chemistry, to train on."""
    days = run(FullChemistry(WORLD), TRAINING_YEARS, abrupt(factor), seed=0)
    return record(WORLD, days_of(WORLD.calendar, FIRST_YEAR, TRAINING_YEARS), days, None, {})


class Coupled:
    """The control set runs the spin-up, from a cold start. Then the run branches to another set."""

    def __init__(self, control: mloz.Coefficients, coefficients: mloz.Coefficients) -> None:
        host = mloz.Host(WORLD.height, "height", WORLD.calendar, "mol/mol")
        self._stepper, self._branch = mloz.stepper(control, host), mloz.stepper(coefficients, host)
        self.day, self.least_room = 0, np.inf

    def advance(self, ozone: Floats, temperature: Floats, flow: Flow, day: Day) -> Floats:
        self.day = day.number + 1
        start, end = cftime.num2date([day.number, day.number + 1], DAY_UNITS, WORLD.calendar)
        if day.number == 0:
            self._branch.set_restart(*self._stepper.get_restart(), branch=True)
            self._stepper = self._branch
        self._stepper.step(start, 0, temperature)
        today = self._stepper.ozone()
        self._stepper.step(end, 86400, temperature)
        self.least_room = min(self.least_room, self._stepper.report().room)
        return today


def outcome(coupled: Coupled, years: int, factor: float) -> str:
    try:
        for _ in run(coupled, years, abrupt(factor), seed=1):
            pass
    except mloz.MlozError:
        return f"Stops on day {coupled.day}"
    return f"Runs {years} years, never within {np.floor(10 * coupled.least_room) / 10} K of a limit"


def main() -> None:
    control, quadrupled = chemistry(1), chemistry(4)
    sets = {
        "The control": mloz.train(control),
        "The control's monthly means": mloz.train(control[["ta", "o3"]].resample(time="MS").mean(keep_attrs=True)),
        "4xCO2, without its first year": mloz.train(quadrupled, period="2001:"),
        "Both, pooled": mloz.train(runs=[control, quadrupled], climatology_run=1),
    }
    cases = [[(1, 50), (2, 2), (4, 2)], [(1, 50), (2, 2)], [(4, 50), (1, 2)], [(2, 10), (4, 50), (8, 2)]]
    print("| The set was trained on | CO2 jumps to | The run |\n|---|---|---|")
    for (name, coefficients), runs in zip(sets.items(), cases, strict=True):
        for factor, years in runs:
            coupled = Coupled(sets["The control"], coefficients)
            print(f"| {name} | {factor}x | {outcome(coupled, years, factor)} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
