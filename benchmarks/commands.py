"""The other commands and their Python functions, beside reading their input and writing their output."""

import shutil
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import made_up
import mloz
from harness import Row, benchmark, best_seconds, read_bytes, run_mloz, run_process, write_bytes
from mloz.cli.describe import describe
from mloz.geometry.grid import Grid
from surface_world import surface_world


def size_of(path: Path) -> int:
    return sum(file.stat().st_size for file in ([path] if path.is_file() else path.rglob("*")))


class Timer:
    def __init__(self, folder: Path) -> None:
        self.folder, self.output = folder, folder / "output"
        self.rows: list[Row] = []

    def fresh(self, action: Callable[[], object]) -> float:
        """The better of two runs, each without an older output to remove."""
        durations = []
        for _ in range(2):
            shutil.rmtree(self.output, ignore_errors=True)
            self.output.unlink(missing_ok=True)
            durations.append(best_seconds(action, repeats=1))
        return min(durations)

    def time(
        self, name: str, case: str, arguments: Sequence[object], call: Callable[[], object], read: Callable[[], object]
    ) -> None:
        peaks = []
        command = self.fresh(lambda: peaks.append(run_mloz(*name.split(), *arguments, "-o", self.output)[1]))
        function, written = self.fresh(call), size_of(self.output)
        floor = self.fresh(lambda: (read(), write_bytes(self.output, written)))
        self.rows.append(Row(f"`mloz {name}`", case, command, "read and write", floor, max(peaks)))
        self.rows.append(Row("The same from Python", case, function, "read and write", floor))

    def main_job(self, case: str, grid: Grid, levels: int, files: Sequence[range], **options: object) -> None:
        heights, output = made_up.heights(levels), self.output
        paths = [
            made_up.write_record(self.folder / f"{days.start:05d}.nc", grid, heights, days, **options) for days in files
        ]
        path = made_up.random_set(grid, heights, self.folder / "set.nc").path

        def reading(*names: str) -> Callable[[], object]:
            return lambda: (read_bytes([path]), read_bytes(paths, names))

        self.time(
            "predict", case, [path, *paths], lambda: mloz.load(path).predict(paths, output).close(), reading("ta")
        )
        self.time("evaluate", case, [path, *paths], lambda: mloz.evaluate(path, paths, output), reading("ta", "o3"))
        self.time(
            "transfer",
            case,
            [path, *paths, "--is-control"],
            lambda: mloz.transfer(path, paths, output, is_control=True),
            reading("ta"),
        )
        if len(files) == 1 and not options and not grid.is_list:
            self.conversions(case, path, paths[0])
        for record in paths:
            record.unlink()

    def conversions(self, case: str, path: Path, run: Path) -> None:
        output, published = self.output, self.folder / "published"
        self.time(
            "export",
            case,
            [path, "--units", "kg/kg"],
            lambda: mloz.export_published(path, output, units="kg/kg"),
            lambda: read_bytes([path]),
        )
        files = mloz.export_published(path, published, units="kg/kg")
        self.time(
            "import",
            case,
            [published, "--sample", run, "--units", "kg/kg"],
            lambda: mloz.import_published(published, run, output, units="kg/kg"),
            lambda: read_bytes([*files, run]),
        )
        self.time(
            "generate",
            case,
            [path, "--host", "icon"],
            lambda: mloz.generate(path, output, host="icon"),
            lambda: read_bytes([path], ["status"]),
        )
        seconds, peak = run_mloz("inspect", path)
        self.rows.append(
            Row("`mloz inspect`", case, seconds, "its Python function", best_seconds(lambda: describe(path)), peak)
        )

    def surface(self, case: str, *size: int) -> None:
        run, model, output = self.folder / "surface.nc", self.folder / "model.nc", self.output
        mloz.surface.train(surface_world(12, 18, 5).drop_vars("truth"), model, model="o3", reference="reference")
        surface_world(*size).drop_vars(["truth", "reference"]).to_netcdf(run)
        self.time(
            "surface correct",
            case,
            [model, run],
            lambda: mloz.surface.correct(model, run, output).data.close(),
            lambda: read_bytes([run]),
        )


def measure(folder: Path) -> tuple[list[Row], Mapping[str, float]]:
    warnings.filterwarnings("ignore", "the host")
    timer = Timer(folder)
    timer.main_job("48 columns, L85, 720 days", made_up.lattice(12, 4), 85, [range(720)])
    timer.main_job("6,912 columns, L85, 1,080 days", made_up.lattice(72, 96), 85, [range(1080)])
    months = [range(day, day + 30) for day in range(0, 720, 30)]
    timer.main_job(
        "2,003 cells, L47, 24 zlib files, gaps", made_up.cells(2003), 47, months, compressed=True, gaps="shared"
    )
    timer.main_job("2,003 cells, L137, 1,080 days", made_up.cells(2003), 137, [range(1080)])
    timer.surface("18 x 12 x 24 months", 12, 18, 2)
    timer.surface("192 x 144 x 132 months", 144, 192, 11)
    for years, rows, row_length in ((1, 12, 4), (1, 48, 48)):
        options = {"years": years, "latitudes": rows, "longitudes": row_length}
        arguments = [part for name, value in options.items() for part in (f"--{name}", value)]
        case = f"{rows * row_length:,} columns, 1 year after 2 of spin-up"
        timer.time(
            "synth", case, arguments, lambda options=options: mloz.synth(timer.output, **options).close(), lambda: None
        )
    bare, (seconds, peak) = (
        min(run_process([sys.executable, "-c", "pass"]) for _ in range(3)),
        min(run_mloz("--help") for _ in range(3)),
    )
    timer.rows.append(Row("`mloz --help`", "", seconds, "starting Python", bare[0], peak))
    return timer.rows, {"demo_seconds": run_mloz("demo", "-o", folder / "demo")[0]}


if __name__ == "__main__":
    benchmark(measure)
