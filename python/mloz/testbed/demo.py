"""`mloz demo`: the main job from end to end, on the test atmosphere."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from mloz.coefficients.summary import summarise
from mloz.inference.engines import available_engines
from mloz.report import check_folder
from mloz.report.evaluation import evaluate
from mloz.testbed.synth import synth
from mloz.training import train

_YEARS, _TRAINING, _HELD_OUT = 16, "2000:2011", "2012:2015"


def demo(folder: Path, say: Callable[[str], None]) -> dict[str, Any]:
    """Returns the report's metrics."""
    check_folder(folder, []).mkdir(parents=True, exist_ok=True)
    atmosphere, predicted = folder / "demo-atmosphere.nc", folder / "demo-ozone.nc"
    say(f"1. Simulating {_YEARS} years of the test atmosphere into {atmosphere}")
    synth(atmosphere, years=_YEARS, latitudes=18, longitudes=2).close()
    say(f"2. Training on {_TRAINING}")
    coefficients = train(atmosphere, folder / "demo-coefficients.nc", period=_TRAINING)
    say("\n".join(summarise(coefficients)))
    say(f"3. Predicting {_HELD_OUT} with the {available_engines()[0]} engine into {predicted}")
    coefficients.predict(atmosphere, predicted, period=_HELD_OUT).close()
    seasonal = evaluate(
        train(atmosphere, period=_TRAINING, seasonal=True), atmosphere, folder / "seasonal", period=_HELD_OUT
    )
    skill = seasonal["skill"]["all"]
    say(
        f"4. With --seasonal, the RMSE on those years is {skill['rmse_ppmv']:.3f} ppmv, "
        f"and {skill['share_beating_climatology']:.0%} of the points beat the monthly climatology"
    )
    say("5. The paper's scheme on those years, against the monthly climatology")
    return evaluate(coefficients, atmosphere, folder, period=_HELD_OUT)
