"""`mloz generate`: mo_mloz as plain sources, with a self-check made from the user's own set."""

from importlib.resources import files
from pathlib import Path

import cftime
import numpy as np

from mloz.coefficients import Coefficients
from mloz.errors import MlozError
from mloz.geometry.levels import upward
from mloz.geometry.timeline import Timeline
from mloz.inference.factory import stepper
from mloz.inference.interface import MOST_LEVELS, Host
from mloz.io.output import PathLike, check_output, replacing
from mloz.storage import Status

_HOST_FILES = {
    "icon": ("icon/mo_mloz_icon.f90", "icon/check/icon_stand_ins.f90"),
    "um": ("um/mloz_um_mod.f90", "um/check/um_stand_ins.f90"),
    "c": ("c/c_check.c",),
}
_ANSWERS = "check/answers.txt"
_COLUMNS, _STEPS, _STEP_SECONDS = 19, 8, 21600.0


def generate(coefficients: Coefficients | PathLike, output: PathLike, *, host: str) -> Path:
    """Write the drop for `host` (icon, um or c) into the folder `output`. `make -C output check` then tests it."""
    if host not in _HOST_FILES:
        raise MlozError(f"--host is icon, um or c, not {host!r}")
    source, folder = Coefficients.given(coefficients), Path(output)
    if folder.exists() and not (folder / _ANSWERS).exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise MlozError(f"{folder} already holds other files; name a new or empty folder")
    observed = np.flatnonzero((source.dataset["status"].values != Status.NEVER_OBSERVED).any(axis=1))
    chosen = observed[np.unique(np.linspace(0, len(observed) - 1, _COLUMNS).astype(int))]
    sample = Coefficients.from_columns(source.header, source.columns(chosen))
    answers = _answers(sample)

    sources = files("mloz") / "sources"
    library = ["sources.txt", *(sources / "src" / "sources.txt").read_text("utf-8").split()]
    copies = {f"src/{name}": sources.joinpath("src", *name.split("/")) for name in library}
    copies |= {f"host/{Path(name).name}": sources / "hosts" / name for name in _HOST_FILES[host]}
    copies |= {
        "Makefile": sources / "drop" / "Makefile",
        "check/self_check.f90": sources / "drop" / "self_check.f90",
        "include/mloz.h": sources / "include" / "mloz.h",
        "LICENSE": sources / "LICENSE",
    }
    texts = {_ANSWERS: answers} | {name: file.read_text("utf-8") for name, file in copies.items()}
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with replacing(folder / name) as partial:
            partial.write_text(text, "utf-8")
    sample.save(check_output(folder / "check" / "coefficients.nc", source.paths))
    return folder


def _answers(sample: Coefficients) -> str:
    """Two days of plausible temperature on evenly spaced levels, and the NumPy engine's ozone for them."""
    data, random = sample.columns(), np.random.default_rng(0)
    ends = np.concatenate([data.temperature_levels[:, [0, -1]], data.ozone_levels[:, [0, -1]]], axis=1)
    low, high = (bound(upward(ends, data.vertical), axis=1) for bound in (np.min, np.max))
    heights = np.linspace(low, np.maximum(high, low + 1), min(MOST_LEVELS, data.ozone_levels.shape[1] + 7))
    positions = heights if data.vertical == "height" else np.exp(-heights)

    host = stepper(sample, Host(positions, data.vertical, "365_day", "mol/mol"), engine="numpy")
    season = Timeline("noleap", "day", np.array([365 + 61])).season()
    terms = np.append(1, season.harmonics())[: data.temperature_cycle.shape[1]]
    temperature = np.empty((_STEPS, *positions.shape))
    for c in range(len(data)):
        wanted, own = (upward(levels, data.vertical) for levels in (positions[:, c], data.temperature_levels[c]))
        mean, scale = (
            np.interp(wanted, own, v) for v in (terms @ data.temperature_cycle[c], data.temperature_scale[c])
        )
        temperature[:, :, c] = np.clip(mean + scale * random.normal(size=(_STEPS, 1)), 120, 380)
    for step, field in enumerate(temperature, 1):
        host.step(cftime.num2date(step * _STEP_SECONDS, "seconds since 2001-03-01", "noleap"), _STEP_SECONDS, field)
    ozone = host.ozone()

    # Single precision's rounding grows with the size of the terms that cancel in the sum.
    terms_size = np.abs(data.coefficient).sum(axis=2).max(axis=1) * data.ozone_scale.max(axis=1)
    tolerance = 1e-5 * ozone + 1e-5 * terms_size
    numbers = np.concatenate([np.ravel(a) for a in (data.lon, data.lat, positions, temperature, ozone, tolerance)])
    header = f"{data.vertical} {len(data)} {len(positions)} {_STEPS} {_STEP_SECONDS}"
    return "\n".join([header, *map(repr, numbers.tolist()), ""])
