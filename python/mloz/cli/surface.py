"""`mloz surface train`, `correct` and `explain`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from mloz.cli import options
from mloz.cli.console import out, print_table, progress_bar
from mloz.errors import MlozError

app = Typer(no_args_is_help=True, rich_markup_mode=None, help="Learn, correct and explain surface ozone bias.")
_Files = Annotated[list[str], Argument(metavar="FILE...", help="Gridded output, a CSV table of stations, or both.")]
_Model = Annotated[Path, Argument(metavar="MODEL.nc", help="From `mloz surface train`.")]


def _listed(text: str | None) -> list[str]:
    return [part.strip() for part in (text or "").split(",") if part.strip()]


@app.command()
def train(
    files: _Files,
    model: Annotated[str, Option(metavar="NAME", help="The model's surface ozone.")],
    reference: Annotated[str, Option(metavar="NAME", help="The reanalysis's or the stations' ozone.")],
    output: options.OutputFile,
    reference_file: Annotated[
        list[str] | None, Option(metavar="GLOB", help="The reference's files, if its name is the model's too.")
    ] = None,
    reference_units: Annotated[str | None, Option(metavar="UNITS", help="Where its file does not say.")] = None,
    predictors: Annotated[str | None, Option(metavar="A,B,...", help="The default is all the model has.")] = None,
    categorical: Annotated[str | None, Option(metavar="A,B,...", help="Numbers that stand for categories.")] = None,
    split: Annotated[
        str | None, Option(metavar="years|stations|random", help="What to hold out; years, where there are dates.")
    ] = None,
    widths: Annotated[str | None, Option(metavar="A,B,...", help="Of the hidden layers.")] = None,
    seed: int = 0,
    period: options.Period = None,
    grid: options.GridFiles = None,
    stamp: options.Stamp = None,
) -> None:
    """Learn the bias, and score it beside simpler corrections."""
    from mloz.surface import training

    if not all(width.isdecimal() for width in _listed(widths)):
        raise MlozError(f"--widths takes whole numbers, such as 64,64, not {widths!r}")
    with progress_bar("Training") as progress:
        result = training.train(
            files,
            output,
            model=model,
            reference=reference,
            reference_files=reference_file,
            reference_units=reference_units,
            predictors=_listed(predictors),
            categorical=_listed(categorical),
            split=split,
            widths=[int(width) for width in _listed(widths)] or training.WIDTHS,
            seed=seed,
            period=period,
            grid=grid,
            stamp=stamp,
            progress=progress,
        )
    out.print(*result.notes, sep="\n")
    rows = (
        [name, *(f"{value:.4g}".replace("nan", "-") for value in scores.values())]
        for name, scores in result.scores.items()
    )
    print_table(["On the test samples", "RMSE", "MAE", "Mean error", "r"], rows)
    if result.winner != training.NETWORK:
        out.print(f"Note: a baseline wins. On this split, {result.winner} has a smaller RMSE than the network.")
    out.print(f"Wrote {output}")


@app.command()
def correct(
    model: _Model,
    files: _Files,
    output: options.OutputFile,
    future: Annotated[list[str] | None, Option(metavar="GLOB", help="A future run, to report the changes.")] = None,
    future_period: options.Period = None,
    period: options.Period = None,
    grid: options.GridFiles = None,
    stamp: options.Stamp = None,
) -> None:
    """Write the bias and the corrected ozone."""
    from mloz.surface import correction

    with progress_bar("Correcting") as progress:
        result = correction.correct(
            model,
            files,
            output,
            future=future,
            future_period=future_period,
            period=period,
            grid=grid,
            stamp=stamp,
            progress=progress,
        )
    out.print(*result.notes, sep="\n")
    if result.changes:
        from mloz.surface.pages.changes import change_table

        table = change_table(result.changes)
        print_table(table.headings, table.rows)


@app.command()
def explain(
    model: _Model,
    files: _Files,
    output: options.OutputFolder,
    land_mask: Annotated[str | None, Option(metavar="NAME|FILE", help="1 or 100 on land, and 0 at sea.")] = None,
    sets: Annotated[int, Option(help="How many sets of 100 points.")] = 100,
    seed: int = 0,
    period: options.Period = None,
    grid: options.GridFiles = None,
    stamp: options.Stamp = None,
) -> None:
    """Report which predictors go with the bias, and where."""
    from mloz.report import PAGE
    from mloz.surface import explanation

    with progress_bar("Explaining") as progress:
        metrics = explanation.explain(
            model,
            files,
            output,
            land_mask=land_mask,
            sets=sets,
            seed=seed,
            period=period,
            grid=grid,
            stamp=stamp,
            progress=progress,
        )
    table = explanation.importance_table(metrics["importance"]["all"])
    print_table(table.headings, table.rows)
    out.print(f"Wrote {output / PAGE}")
