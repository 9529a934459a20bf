"""Arguments and options that several commands share."""

import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

from typer import Argument, Option

CoefficientFile = Annotated[Path, Argument(metavar="COEFFS.nc", help="A coefficient file.")]
FILES_HELP = "Model output: NetCDF files, Zarr stores, folders or globs."
Files = Annotated[list[str], Argument(metavar="FILE...", help=FILES_HELP)]
OutputFile = Annotated[Path, Option("--output", "-o", help="The file to write.")]
OutputFolder = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write to.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace output that this command did not write.")]
Period = Annotated[
    str | None, Option(metavar="FIRST:LAST", help="Such as 1984:2006 or 1984-03:; both ends are included.")
]
Engine = Annotated[str | None, Option(metavar="fortran|numpy", help="The default is fortran, where it was built.")]
Memory = Annotated[str, Option(metavar="SIZE", help="The most memory to use, such as 4GB.")]

_READING: dict[str, Any] = {
    "period": Period,
    "temperature": Annotated[str | None, Option(metavar="NAME", help="The temperature variable.")],
    "ozone": Annotated[str | None, Option(metavar="NAME", help="The ozone variable.")],
    "ozone_units": Annotated[
        str | None, Option(metavar="UNITS", help="mol/mol, ppmv, ppbv or kg/kg, where the file leaves it open.")
    ],
    "level_field": Annotated[
        str | None, Option(metavar="NAME", help="The variable with each level's height or pressure.")
    ],
    "grid": Annotated[
        list[Path] | None, Option(metavar="FILE", help="A file with positions, heights or orography; may be repeated.")
    ],
    "stamp": Annotated[
        str | None, Option(metavar="start|end", help="Which end of its period a stamp at midnight marks.")
    ],
    "calendar": Annotated[
        str | None, Option(metavar="NAME", help="The true calendar, such as 360_day, where the files name another.")
    ],
}
Command = TypeVar("Command", bound=Callable[..., None])


def reading(without: Collection[str] = (), also_for: str | Collection[str] = ()) -> Callable[[Command], Command]:
    """Give a command the options of `ReadKeywords`, which it receives in its `**reading`.

    `without` names those that it has no use for. `also_for="against"` adds `--against-grid` and the like for a
    second set of files; `ReadOptions.for_two_sides` takes them apart.
    """
    added = {name: annotation for name, annotation in _READING.items() if name not in without}
    shared = list(added.items())
    for side in [also_for] if isinstance(also_for, str) else also_for:
        for name, annotation in shared:
            kind, option = get_args(annotation)
            meaning = f"As --{name.replace('_', '-')}, for the '{side}' side alone."
            added[f"{side}_{name}"] = Annotated[kind, Option(metavar=option.metavar, help=meaning)]

    def add_options(command: Command) -> Command:
        own = [p for p in inspect.signature(command).parameters.values() if p.kind is not p.VAR_KEYWORD]
        keyword = inspect.Parameter.KEYWORD_ONLY
        more = [inspect.Parameter(name, keyword, default=None, annotation=kind) for name, kind in added.items()]
        command.__signature__ = inspect.Signature(own + more)  # type: ignore[attr-defined]
        return command

    return add_options
