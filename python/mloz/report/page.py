"""One HTML file with its figures inside. Jinja escapes all text, so users' names stay text."""

import json
import math
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from io import BytesIO
from typing import Any, SupportsFloat, TypeAlias

import jinja2
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from mloz.io.output import PathLike, replacing


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


Content: TypeAlias = str | Table | Figure


@dataclass(frozen=True)
class Section:
    title: str
    content: Sequence[Content]


def number(value: SupportsFloat | None, decimals: int) -> str:
    return "–" if value is None or not math.isfinite(value) else f"{float(value):z.{decimals}f}"


def write_page(path: PathLike, title: str, sections: Sequence[Section], warnings: Sequence[str] = ()) -> None:
    """Warnings stand in a box above everything else."""
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["png"] = _encode_png
    template = environment.from_string(files("mloz.report").joinpath("page.html").read_text("utf-8"))
    with replacing(path) as partial:
        partial.write_text(template.render(title=title, sections=sections, warnings=warnings), "utf-8")


def write_json(path: PathLike, metrics: Mapping[str, Any]) -> dict[str, Any]:
    """Strict JSON: arrays become lists, and NaN becomes null. Returns the metrics in that form."""
    plain: dict[str, Any] = _plain(metrics)
    with replacing(path) as partial:
        partial.write_text(json.dumps(plain, indent=1, allow_nan=False), "utf-8")
    return plain


def _encode_png(figure: Figure) -> str:
    image = BytesIO()
    # savefig would draw it twice.
    FigureCanvasAgg(figure).print_png(image)  # type: ignore[no-untyped-call]
    return b64encode(image.getvalue()).decode("ascii")


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
