"""The other commands and their Python functions, beside reading their input and writing their output."""

import shutil
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import pandas as pd
import xarray as xr

import made_up
import mloz
from harness import Row, benchmark, best_seconds, read_bytes, run_mloz, run_process, write_bytes
from mloz.geometry.grid import Grid
from surface_world import surface_world

PRESSURES = "1000,925,850,700,600,500,400,300,250,200,150,100,70,50,30,20,10,5,1"  # CMIP's 19, in hPa
DAYS = 720
Action = Callable[[], object]


def size_of(path: Path) -> int:
    return sum(file.stat().st_size for file in ([path] if path.is_file() else path.rglob("*")))


def as_options(keywords: Mapping[str, object]) -> list[str]:
    return [f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}") for name, value in keywords.items()]


class Timer:
    def __init__(self, folder: Path, case: str) -> None:
        self.folder, self.case, self.output = folder, case, folder / "output"
        self.rows: list[Row] = []

    def fresh(self, action: Action) -> float:
        """One run, without an older output to remove."""
        shutil.rmtree(self.output, ignore_errors=True)
        self.output.unlink(missing_ok=True)
        return best_seconds(action, repeats=1)

    def both(
        self, name: str, function: Callable[..., object], paths: Sequence[Path], read: Action, **options: object
    ) -> None:
        """`function(*paths, output, **options)`, and the command of that name. Its floor is `read`, then a write."""
        words, peaks = [*name.split(), *paths, *as_options(options), "-o", self.output], []
        command = self.fresh(lambda: peaks.append(run_mloz(*words)[1]))
        called, written = self.fresh(lambda: function(*paths, self.output, **options)), size_of(self.output)
        floor = self.fresh(lambda: (read(), write_bytes(self.output, written)))
        shown = " ".join([name, *(option.partition("=")[0] for option in as_options(options))])
        self.rows.append(Row(f"`mloz {shown}`", self.case, command, "read and write", floor, peaks[0]))
        self.rows.append(Row("The same from Python", self.case, called, "read and write", floor))

    def python(self, what: str, action: Action, peer: str, peer_action: Action) -> None:
        self.rows.append(Row(what, self.case, self.fresh(action), peer, self.fresh(peer_action)))


def main_job(timer: Timer, grid: Grid, levels: int, days_in_file: int = DAYS, **storage: object) -> None:
    """On a set of the default scheme, trained on the same files."""
    run, path = timer.folder / "run", timer.folder / "set.nc"
    shutil.rmtree(run, ignore_errors=True)
    run.mkdir()
    files = [
        made_up.write_record(
            run / f"{day:03}.nc", grid, made_up.heights(levels), range(day, day + days_in_file), **storage
        )
        for day in range(0, DAYS, days_in_file)
    ]
    mloz.train(run, path)

    def read(*names: str) -> None:
        read_bytes([path], ["packed_coefficient"])
        read_bytes(files, names)

    temperature = partial(read, "ta")
    timer.both("predict", mloz.predict, [path, run], temperature)
    timer.both("predict", mloz.predict, [path, run], temperature, monthly=True, pressure_levels=PRESSURES)
    timer.both("predict", mloz.predict, [path, run], temperature, pressure_levels=PRESSURES)
    timer.both("transfer", mloz.transfer, [path, run], temperature)
    timer.both("evaluate", mloz.evaluate, [path, run], partial(read, "ta", "o3"))
    timer.python("`mloz.score`", lambda: mloz.score(path, run), "read", partial(read, "ta", "o3"))
    with xr.open_mfdataset(
        files, chunks={"time": 30}, data_vars="minimal", compat="equals", drop_variables="o3"
    ) as lazy:
        timer.python(
            "`mloz.predict` on Dask input, averaged",
            lambda: mloz.predict(path, lazy)["o3"].mean("time").compute(),
            "the same from the files",
            lambda: mloz.predict(path, run)["o3"].mean("time"),
        )
        member = lazy.isel(time=slice(90)).compute()
    ensemble = xr.concat([member] * 4, "member", data_vars=["ta"])
    timer.python(
        "`mloz.predict` on 4 members of 90 days",
        lambda: mloz.predict(path, ensemble),
        "each in turn",
        lambda: [mloz.predict(path, member) for _ in range(4)],
    )


def on_moving_levels(timer: Timer) -> None:
    """After `main_job`. The host's levels rise and fall with its temperature, so each day needs its own splines."""
    path, host, host_set = (timer.folder / name for name in ("set.nc", "host.nc", "host-set.nc"))
    fixed = xr.load_dataset(next((timer.folder / "run").iterdir()), drop_variables="o3", decode_times=False)
    altitude = fixed["lev"] * (fixed["ta"] / fixed["ta"].mean("time")).mean("lev")
    altitude = altitude.transpose(*fixed["ta"].dims).astype("f4")
    altitude.attrs = {"standard_name": "altitude", "units": "m"}
    fixed.assign(z=altitude).drop_vars("lev").to_netcdf(host)
    mloz.transfer(path, host, host_set)

    moving, read = Timer(timer.folder, f"{timer.case}, moving levels"), partial(read_bytes, [host], ["ta", "z"])
    moving.both("transfer", mloz.transfer, [path, host], read)
    moving.both("predict", mloz.predict, [host_set, host], read)
    timer.rows += moving.rows


def check_and_verify(timer: Timer, grid: Grid) -> None:
    """After `main_job`, on L85. The run to verify is a prediction for 90 days."""
    path, temperature, ozone = (timer.folder / name for name in ("set.nc", "ta.nc", "o3.nc"))
    (shared, peak), (alone, _) = (run_mloz("check", path, "--workers", workers) for workers in (2, 1))
    timer.rows.append(Row("`mloz check`", timer.case, shared, "one worker", alone, peak))
    made_up.write_record(temperature, grid, made_up.heights(85), range(90), ozone=False)
    mloz.predict(path, temperature, ozone)
    (seconds, peak), floor = run_mloz("verify", path, temperature, ozone), partial(read_bytes, [temperature, ozone])
    timer.rows.append(Row("`mloz verify`, on 90 days", timer.case, seconds, "read", best_seconds(floor), peak))
    timer.python("The same from Python", lambda: mloz.verify(path, [temperature, ozone]), "read", floor)


def work_on_sets(timer: Timer) -> None:
    """After `main_job`, on a rectilinear grid."""
    run, path, table = timer.folder / "run", timer.folder / "set.nc", timer.folder / "forcing.csv"
    months = pd.period_range("2000-01", periods=DAYS // 30 + 1, freq="M").astype(str)
    pd.DataFrame({"date": months, "co2": range(len(months))}).to_csv(table, index=False)
    read_set = partial(read_bytes, [path], ["packed_coefficient"])
    timer.both("generate", mloz.generate, [path], partial(read_bytes, [path], ["status"]), host="icon")
    seconds, peak = run_mloz("inspect", path)
    timer.rows.append(Row("`mloz inspect`", timer.case, seconds, "read", best_seconds(read_set), peak))

    mloz.train(run, path, forcing=table)
    timer.both("scenario", mloz.scenario, [path, table], read_set)
    read_all = partial(read_bytes, [*run.iterdir()], ["ta"])
    timer.both("predict", mloz.predict, [path, run], lambda: (read_set(), read_all()), forcing=table)

    mloz.train(run, path, scheme="paper")
    timer.both("export", mloz.export_published, [path], partial(read_bytes, [path], ["coefficient"]), units="kg/kg")
    published = timer.folder / "published"
    files = mloz.export_published(path, published, units="kg/kg")
    timer.both(
        "import",
        lambda folder, output, sample, units: mloz.import_published(folder, sample, output, units=units),
        [published],
        partial(read_bytes, [*files, *run.iterdir()]),
        sample=run,
        units="kg/kg",
    )


def correct_surface(timer: Timer, *size: int) -> None:
    run, model = timer.folder / "surface.nc", timer.folder / "model.nc"
    if not model.exists():
        mloz.surface.train(surface_world(12, 18, 5).drop_vars("truth"), model, model="o3", reference="reference")
    surface_world(*size).drop_vars(["truth", "reference"]).to_netcdf(run)
    timer.both("surface correct", mloz.surface.correct, [model, run], partial(read_bytes, [run]))


def measure(folder: Path) -> tuple[list[Row], Mapping[str, float]]:
    warnings.simplefilter("ignore", UserWarning)  # the records are short, and are scored on their training period
    small, large = Timer(folder, "48 columns, L85, 720 days"), Timer(folder, "1,536 columns, L85, 720 days")
    for timer, grid in ((small, made_up.rectilinear_grid(12, 4)), (large, made_up.rectilinear_grid(32, 48))):
        main_job(timer, grid, 85)
        on_moving_levels(timer)
        check_and_verify(timer, grid)
        work_on_sets(timer)
    cells = Timer(folder, "1,003 cells, L47, 24 zlib files, gaps")
    main_job(cells, made_up.cells(1003), 47, days_in_file=30, compressed=True, gaps="shared")
    coarse, fine = Timer(folder, "18 x 12 x 24 months"), Timer(folder, "192 x 144 x 132 months")
    correct_surface(coarse, 12, 18, 2)
    correct_surface(fine, 144, 192, 11)
    synth = Timer(folder, "48 columns, 1 year")
    synth.both("synth", mloz.synth, [], lambda: None, years=1)

    rows = [row for timer in (small, large, cells, coarse, fine, synth) for row in timer.rows]
    seconds, peak = min(run_mloz("--help") for _ in range(3))
    rows.append(Row("`mloz --help`", "", seconds, "starting Python", start_up("pass"), peak))
    # xarray loads Dask, where that is installed, as soon as it holds an array.
    return rows, {"xarray_start_seconds": start_up("import netCDF4, xarray; xarray.Dataset(coords={'x': [0]})")}


def start_up(code: str) -> float:
    return min(run_process([sys.executable, "-c", code])[0] for _ in range(3))


if __name__ == "__main__":
    benchmark(measure)
