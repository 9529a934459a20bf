"""One HTML file with its figures inside. Jinja escapes all text, so users' names stay text."""

import json
import math
import re
from base64 import b64encode
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from io import BytesIO
from pathlib import Path
from typing import Any, SupportsFloat, TypeAlias

import jinja2
import numpy as np
from matplotlib import rc_context
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from mloz.io.output import PathLike, replacing

FIGURES = "figures"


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


def write_page(path: Path, title: str, sections: Sequence[Section], warnings: Sequence[str] = ()) -> None:
    """Warnings stand in a box above everything else. Each figure is also saved beside the page, for use elsewhere."""
    images = {}
    for name, figure in _named_figures(sections):
        images[figure] = _as_svg(figure)
        (path.parent / FIGURES).mkdir(exist_ok=True)
        with replacing(path.parent / FIGURES / f"mloz-{name}.svg") as partial:
            partial.write_bytes(images[figure])
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.globals["image"] = lambda figure: b64encode(images[figure]).decode("ascii")
    template = environment.from_string(files("mloz.report").joinpath("page.html").read_text("utf-8"))
    with replacing(path) as partial:
        partial.write_text(template.render(title=title, sections=sections, warnings=warnings), "utf-8")


def write_json(path: PathLike, metrics: Mapping[str, Any]) -> dict[str, Any]:
    """Strict JSON: arrays become lists, and NaN becomes null. Returns the metrics in that form."""
    plain: dict[str, Any] = _plain(metrics)
    with replacing(path) as partial:
        partial.write_text(json.dumps(plain, indent=1, allow_nan=False), "utf-8")
    return plain


def _named_figures(sections: Sequence[Section]) -> Iterator[tuple[str, Figure]]:
    """Each is named after its section, with a number from the second of a name on."""
    used: Counter[str] = Counter()
    for section in sections:
        name = "-".join(re.findall("[a-z0-9]+", section.title.lower().replace("'", "")))[:60]
        for item in section.content:
            if isinstance(item, Figure):
                used[name] += 1
                yield name if used[name] == 1 else f"{name}_{used[name]}", item


def _as_svg(figure: Figure) -> bytes:
    """Text stays text, which a drawing program can edit. The same figure always gives the same bytes."""
    image = BytesIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "mloz"}):
        # savefig would draw it twice.
        FigureCanvasSVG(figure).print_svg(image, metadata={"Date": None})  # type: ignore[no-untyped-call]
    return image.getvalue()


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
