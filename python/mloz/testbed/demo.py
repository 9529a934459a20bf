"""`mloz demo`: the main job from end to end, on the test atmosphere."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from mloz.coefficients.summary import summarise
from mloz.inference.engines import available_engines
from mloz.io.output import claim_file
from mloz.report import claim_report
from mloz.report.evaluation import evaluate
from mloz.testbed.synth import synth
from mloz.training import train

_YEARS, _TRAINING, _HELD_OUT = 16, "2000:2011", "2012:2015"


def demo(folder: Path, say: Callable[[str], None], overwrite: bool = False) -> dict[str, Any]:
    """Returns the report's metrics."""
    atmosphere, trained, predicted = (folder / f"demo-{name}.nc" for name in ("atmosphere", "coefficients", "ozone"))
    _refuse_early(folder, {"synth": atmosphere, "train": trained, "predict": predicted}, overwrite)
    folder.mkdir(parents=True, exist_ok=True)
    say(f"1. Simulating {_YEARS} years of the test atmosphere into {atmosphere}")
    synth(atmosphere, years=_YEARS, latitudes=18, longitudes=2, overwrite=overwrite).close()
    say(f"2. Training on {_TRAINING}")
    coefficients = train(atmosphere, trained, period=_TRAINING, overwrite=overwrite)
    say("\n".join(summarise(coefficients)))
    say(f"3. Predicting {_HELD_OUT} with the {available_engines()[0]} engine into {predicted}")
    coefficients.predict(atmosphere, predicted, period=_HELD_OUT, overwrite=overwrite).close()
    say("4. Scoring those years, against the monthly climatology")
    return evaluate(coefficients, atmosphere, folder, period=_HELD_OUT, overwrite=overwrite)


def _refuse_early(folder: Path, files: dict[str, Path], overwrite: bool) -> None:
    """Each step claims its own output, but none should start if a later one would be refused."""
    with claim_report(folder, "evaluate", overwrite=overwrite):
        for command, file in files.items():
            with claim_file(file, command, overwrite=overwrite):
                pass
