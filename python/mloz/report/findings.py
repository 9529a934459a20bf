"""What a report gathers, and how it is written."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mloz.io.output import PathLike, claim_folder
from mloz.report.page import FIGURES, Section, write_json, write_page

PAGE, METRICS = "report.html", "metrics.json"


def claim_report(
    folder: PathLike, command: str, inputs: Iterable[PathLike] = (), *, overwrite: bool, more: Iterable[str] = ()
) -> AbstractContextManager[Path]:
    """`claim_folder` for the files of a report, and for any `more` that the command writes beside them."""
    return claim_folder(folder, command, [PAGE, METRICS, f"{FIGURES}/mloz-*.svg", *more], inputs, overwrite=overwrite)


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
