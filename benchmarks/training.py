"""`mloz train`, file to file, beside scikit-learn merely fitting the same columns. One core unless stated."""

from collections.abc import Mapping
from pathlib import Path

import netCDF4
import numpy as np
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import made_up
import mloz
from harness import Row, benchmark, best_seconds, read_bytes, run_mloz
from mloz.arrays import Floats
from mloz.geometry.grid import Grid
from mloz.training.settings import PUBLISHED_ALPHAS

DAYS = 14400


def first_column(paths: list[Path]) -> tuple[Floats, Floats]:
    """Standardised pairs up to 50 km. Every column costs scikit-learn the same, so it fits this one."""
    fields: dict[str, list[Floats]] = {"ta": [], "o3": []}
    for path in paths:
        with netCDF4.Dataset(path) as file:
            trained = int((file["lev"][:] <= 50e3).sum())
            for name, parts in fields.items():
                parts.append(np.asarray(file[name][(slice(None), slice(trained), 0, 0)[: file[name].ndim]], float))
    x, y = (StandardScaler().fit_transform(np.concatenate(parts) * 1e6) for parts in fields.values())
    return x[:-1], y[1:]


def ridge_cv_seconds(paths: list[Path]) -> float:
    x, y = first_column(paths)
    with threadpool_limits(1):
        return best_seconds(lambda: RidgeCV(PUBLISHED_ALPHAS, fit_intercept=False, alpha_per_target=True).fit(x, y))


def published_seconds(paths: list[Path]) -> float:
    """Every level costs the same too, so it searches four."""
    x, y = first_column(paths)
    search = GridSearchCV(Ridge(fit_intercept=False), {"alpha": PUBLISHED_ALPHAS}, cv=3)
    with threadpool_limits(1):
        return y.shape[1] / 4 * best_seconds(lambda: [search.fit(x, level) for level in y.T[:4]], repeats=1)


def measure(folder: Path) -> tuple[list[Row], Mapping[str, float]]:
    rows, output, l76 = [], folder / "set.nc", made_up.heights(76)

    def record(grid: Grid, levels: Floats = l76, days: int = DAYS, **options: object) -> list[Path]:
        return [made_up.write_record(folder / "run.nc", grid, levels, range(days), **options)]

    def command(paths: list[Path], *options: str, workers: int = 1, repeats: int = 1) -> tuple[float, int]:
        arguments = ("train", *paths, "-o", output, "--workers", workers, *options)
        return min(run_mloz(*arguments, threads=1) for _ in range(repeats))

    def function(paths: list[Path], workers: int = 1) -> float:
        """Like `RidgeCV`, it finds Python started."""
        return best_seconds(lambda: mloz.train(paths, output, workers=workers), repeats=2)

    def add(what: str, case: str, result: tuple[float, int], peer: str, peer_seconds: float) -> float:
        rows.append(Row(what, case, result[0], peer, peer_seconds, result[1]))
        return peer_seconds / result[0]

    def against_ridge_cv(case: str, grid: Grid, paths: list[Path]) -> float:
        peer = len(grid) * ridge_cv_seconds(paths)
        gain = add("`mloz train`", case, command(paths, repeats=2), "`RidgeCV` fit", peer)
        rows.append(Row("The same from Python", case, function(paths), "`RidgeCV` fit", peer))
        return gain

    grid, case = made_up.rectilinear_grid(16, 32), "512 columns, L76, 14,400 days"
    paths = record(grid)
    figures = {"train_vs_ridgecv": against_ridge_cv(case, grid, paths)}
    default, called = (rows[-2].seconds, rows[-2].peak_bytes), rows[-1].seconds
    published = len(grid) * published_seconds(paths)
    figures["train_vs_published"] = add("`mloz train`", case, default, "published method", published)
    figures["two_workers"] = add("`--workers 2`", case, command(paths, workers=2, repeats=2), "one worker", default[0])
    rows.append(Row("The same from Python", case, function(paths, workers=2), "one worker", called))
    paper = command(paths, "--scheme", "paper")
    figures["paper_scheme_cost"] = 1 / add("`--scheme paper`", case, paper, "the default", default[0])

    paths, case = (
        record(made_up.rectilinear_grid(8, 16), days=3600, compressed=True),
        "128 columns, L76, 3,600 days, zlib",
    )
    unpacking = best_seconds(lambda: read_bytes(paths, ["ta", "o3"]), repeats=1)
    figures["compressed_cost"] = 1 / add("`mloz train`", case, command(paths), "decompressing once", unpacking)

    grid = made_up.cells(251)
    figures["train_vs_ridgecv_l47"] = against_ridge_cv(
        "251 cells, L47, 14,400 days", grid, record(grid, made_up.heights(47))
    )
    paths = [
        made_up.write_record(folder / f"{day:05d}.nc", grid, l76, range(day, day + 30)) for day in range(0, DAYS, 30)
    ]
    figures["train_vs_ridgecv_monthly_files"] = against_ridge_cv("251 cells, L76, 480 monthly files", grid, paths)
    grid = made_up.rectilinear_grid(3, 4)
    against_ridge_cv("12 columns, L76, 1,080 days", grid, record(grid, days=1080))
    return rows, figures


if __name__ == "__main__":
    benchmark(measure)
