"""Reading options for two runs, which may need different ones."""

from collections.abc import Sequence

from mloz.io.output import PathLike
from mloz.io.reading import ReadKeywords, ReadOptions

SIDES = ("run", "against")


class SideKeywords(ReadKeywords, total=False):
    """Each of `ReadKeywords` holds for both sides, and can be given for one side alone."""

    run_period: str | None
    run_temperature: str | None
    run_ozone: str | None
    run_ozone_units: str | None
    run_grid: PathLike | Sequence[PathLike] | None
    run_level_field: str | None
    run_stamp: str | None
    run_calendar: str | None
    against_period: str | None
    against_temperature: str | None
    against_ozone: str | None
    against_ozone_units: str | None
    against_grid: PathLike | Sequence[PathLike] | None
    against_level_field: str | None
    against_stamp: str | None
    against_calendar: str | None


def options_of_sides(keywords: SideKeywords) -> list[ReadOptions]:
    """For the run, and for its reference."""
    options = []
    for side, other in (SIDES, SIDES[::-1]):
        relevant = {name: value for name, value in keywords.items() if not name.startswith(f"{other}_")}
        options.append(ReadOptions.for_two_sides(relevant, side)[1])
    return options
