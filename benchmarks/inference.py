"""mo_mloz: one prediction, a model day, set-up and memory, beside the published layout and the memory's speed."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import made_up
import mloz
from harness import Row, benchmark, best_seconds
from mloz.arrays import Floats
from mloz.geometry.grid import Grid

ROOT = Path(__file__).parents[1]
FLAGS = os.environ.get("FFLAGS", "-O3 -march=native -fopenmp -ffp-contract=off").split()
BLOCK_LENGTHS = (8, 16, 128, 2048)


def build(folder: Path, packed_kind: str) -> Path:
    """The driver, with the library's coefficients held in `sp` or, as the equally tuned rival, in `dp`."""
    folder = Path(shutil.copytree(ROOT / "fortran/src", folder / packed_kind))
    base = folder / "mloz_base.f90"
    base.write_text(base.read_text().replace("wp = sp", f"wp = {packed_kind}"))
    driver = [ROOT / "benchmarks/driver" / name for name in ("c_day.c", "baselines.f90", "driver.f90")]
    netcdf = subprocess.check_output(["nc-config", "--libs"], text=True).split()
    sources = (folder / "sources.txt").read_text().split()
    command = [
        os.environ.get("FC", "gfortran"),
        *FLAGS,
        f"-I{ROOT}/include",
        *sources,
        *driver,
        *netcdf,
        "-o",
        "driver",
    ]
    subprocess.run(command, cwd=folder, check=True)
    return folder / "driver"


class Case:
    def __init__(self, folder: Path, name: str, grid: Grid, trained: Floats, host: Floats) -> None:
        self.name, self.grid_file = name, folder / "grid"
        self.coefficients = made_up.random_set(grid, trained, folder / "set.nc")
        self.heights = np.tile(host[:, None], len(grid))
        self.temperature = made_up.mean_temperature(self.heights)
        made_up.write_grid(self.grid_file, 1, grid.lon, grid.lat, self.heights, self.temperature)
        self.published_bytes = 2 * self.coefficients.dataset["coefficient"].nbytes

    def run(self, driver: Path, mode: str, length: int = 16, every: int = 1, threads: int = 1) -> dict[str, float]:
        """The least value of each figure that the driver prints."""
        command = [driver, mode, self.coefficients.path, self.grid_file, str(length), str(every)]
        printed = subprocess.check_output(command, text=True, env=os.environ | {"OMP_NUM_THREADS": str(threads)})
        pairs = sorted(((float(value), name) for name, value in map(str.split, printed.splitlines())), reverse=True)
        return {name: value for value, name in pairs}

    def python_day(self) -> float:
        """Through the installed extension, whose flags are its build's."""
        host, steps = mloz.stepper(self.coefficients, mloz.Host(self.heights, "height", "standard", "kg/kg")), count(1)
        ozone = np.empty_like(self.heights)

        def day() -> None:
            for _ in range(72):
                if host.step(datetime(2000, 1, 1) + timedelta(minutes=20 * next(steps)), 1200, self.temperature):
                    host.ozone(ozone)

        with threadpool_limits(1):
            return best_seconds(day)


def one_prediction(folder: Path, driver: Path) -> tuple[list[Row], dict[str, float]]:
    case = Case(
        folder, "27,648 columns, 76 levels", made_up.lattice(144, 192), made_up.heights(76), made_up.heights(76)
    )
    rival, rows, figures = build(folder, "dp"), [], {}
    for threads, suffix in ((1, ""), (2, "_two_threads")):
        ours, double = (case.run(program, "predict", threads=threads) for program in (driver, rival))
        # Beside its matrix, a column must move 6 words a level: the means, a scale, and the two fields.
        floor = ours["streaming"] * (76 + 6) / 76
        peers = {
            "published layout": ours["published"],
            "the same kernel in float64": double["predict"],
            "reading its bytes": floor,
        }
        rows += [
            Row(f"One prediction, {threads} thread(s)", case.name, ours["predict"], *peer) for peer in peers.items()
        ]
        names = ("predict_vs_published", "predict_vs_float64", "bandwidth_share")
        figures |= {
            name + suffix: seconds / ours["predict"] for name, seconds in zip(names, peers.values(), strict=True)
        }
        figures[f"bandwidth_gb_per_s{suffix}"] = case.published_bytes / 2 / ours["streaming"] / 1e9
    return rows, figures


def model_days(case: Case, driver: Path) -> tuple[list[Row], dict[str, float]]:
    """The figures are those of the worst block length."""
    rows, gains, shares = [], [], []
    for length in BLOCK_LENGTHS:
        found = case.run(driver, "day", length)
        floor, published = found["summing"] + found["streaming"], found["summing"] + found["published"]
        where = f"{case.name}, blocks of {length}"
        rows.append(Row("A day, Fortran", where, found["fortran"], "published layout", published))
        rows += [Row(f"A day, {call}", where, found[call.lower()], "streaming", floor) for call in ("Fortran", "C")]
        gains.append(published / found["fortran"])
        shares.append(floor / found["fortran"])
    rows.append(Row("A day, Python", case.name, case.python_day(), "streaming", floor))
    whole, scattered = case.run(driver, "setup"), case.run(driver, "setup", every=100)
    reading = best_seconds(
        lambda: subprocess.run(["cat", case.coefficients.path], stdout=subprocess.DEVNULL, check=True)
    )
    rows.append(Row("Set-up", case.name, whole["setup"], "reading the file", reading, int(whole["peak_bytes"])))
    rows.append(Row("Set-up, 1% of the columns", case.name, scattered["setup"], "the whole set-up", whole["setup"]))
    return rows, {
        "day_vs_published": min(gains),
        "day_floor_share": min(shares),
        "memory_share": whole["peak_bytes"] / case.published_bytes,
        "scattered_read_share": scattered["bytes_read"] / (case.published_bytes / 2),
    }


def measure(folder: Path) -> tuple[list[Row], Mapping[str, float]]:
    driver = build(folder, "sp")
    rows, figures = one_prediction(folder, driver)
    cases = {
        "n96": ("N96 L85", made_up.lattice(144, 192), 85, 85),
        "icon": ("81,920 cells, L130", made_up.cells(81920), 85, 130),
        "l47": ("20,011 cells, L47", made_up.cells(20011), 47, 47),
        "l137": ("10,007 cells, L137", made_up.cells(10007), 137, 137),
    }
    for key, (name, grid, trained, host) in cases.items():
        more, found = model_days(Case(folder, name, grid, made_up.heights(trained), made_up.heights(host)), driver)
        rows += more
        figures |= {f"{figure}_{key}": value for figure, value in found.items()}
    for name in ("day_vs_published", "day_floor_share"):
        figures[name] = min(figures[f"{name}_n96"], figures[f"{name}_icon"])
    return rows, figures


if __name__ == "__main__":
    benchmark(measure)
