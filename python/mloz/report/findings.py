"""What a report gathers, and how it is written."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mloz.errors import MlozError
from mloz.io.output import PathLike, check_output, claim_folder
from mloz.report.page import FIGURES, Section, write_json, write_page

PAGE, METRICS = "report.html", "metrics.json"


def claim_report(
    folder: PathLike, command: str, inputs: Iterable[PathLike] = (), *, overwrite: bool, more: Iterable[str] = ()
) -> AbstractContextManager[Path]:
    """`claim_folder` for the files of a report, and for any `more` that the command writes beside them."""
    return claim_folder(folder, command, [PAGE, METRICS, f"{FIGURES}/mloz-*.svg", *more], inputs, overwrite=overwrite)


def check_folder(folder: PathLike, inputs: list[Path]) -> Path:
    """Refuse, before any work is done, a folder that cannot take a report."""
    path = Path(folder)
    if path.exists() and not path.is_dir():
        raise MlozError(f"the output {path} is a file; name a folder")
    if path.exists():
        for name in (PAGE, METRICS):
            check_output(path / name, inputs)
    return path


@dataclass
class Findings:
    title: str
    warnings: list[str] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    metrics: dict[str, Any] = field(default_factory=dict)

    def write(self, folder: Path) -> dict[str, Any]:
        """Returns what it wrote to metrics.json."""
        folder.mkdir(parents=True, exist_ok=True)
        write_page(folder / PAGE, self.title, self.sections, self.warnings)
        return write_json(folder / METRICS, {"warnings": self.warnings, **self.metrics})
