"""Which command wrote a file, so that no command replaces anything but its own output.

A NetCDF file says so in an attribute. A folder of output has a manifest, with a checksum of each file.
Version 0.1 wrote neither, so its output is known by its titles and by the checksums of its sources.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

MANIFEST = ".mloz-manifest.json"
_COMMAND_ATTRIBUTE = "mloz_command"
_OLD_TITLES = {
    "Ozone predicted from temperature": "predict",
    "Monthly ozone climatology": "export",
    "The mloz test atmosphere": "synth",
    "Surface ozone corrected by mloz": "surface correct",
    "Evaluation of ": "evaluate",
    "One run against another": "evaluate",
    "What goes with the bias of ": "surface explain",
    "Future surface ozone, with and without correction": "surface correct",
    "The paper&#39;s experiments on the mloz test atmosphere": "testbed",
}


class Entry(NamedTuple):
    """One file in a folder's manifest."""

    command: str
    checksum: str


def stamp(command: str) -> dict[str, str]:
    """The global attribute that marks a NetCDF file as this command's."""
    return {_COMMAND_ATTRIBUTE: command}


def without_folders(text: str, paths: Iterable[Path]) -> str:
    """Shorten the paths in a text to their names, since an author may not want to publish where files lay."""
    # The longest go first, as one path may be the end of another.
    for path in sorted(paths, key=lambda path: len(str(path)), reverse=True):
        text = text.replace(str(path), path.name)
    return text


def author(attributes: Mapping[Any, Any]) -> str | None:
    """The command that a NetCDF file's global attributes point to, if any."""
    if _COMMAND_ATTRIBUTE in attributes:
        return str(attributes[_COMMAND_ATTRIBUTE])
    match str(attributes.get("format")):
        case "mloz coefficients" if "transferred_from" in attributes:
            return "transfer"
        case "mloz coefficients":
            return "import" if "imported_from" in attributes else "train"
        case "mloz surface model":
            return "surface train"
    return _by_title(str(attributes.get("title"))) if str(attributes.get("source")).startswith("mloz ") else None


def file_author(path: Path) -> str | None:
    """The command that wrote a NetCDF file, unless another tool has worked on it since."""
    import netCDF4  # slow to load, and needed only when an output exists

    try:
        with netCDF4.Dataset(path) as file:
            attributes = {name: file.getncattr(name) for name in file.ncattrs()}
    except (OSError, RuntimeError, AttributeError):  # netCDF4 raises any of these for a damaged header
        return None
    # CDO and NCO keep a file's attributes, and add their command to `history`.
    return None if "history" in attributes else author(attributes)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def read_manifest(folder: Path) -> dict[str, Entry]:
    """By each file's path within the folder. A damaged manifest vouches for nothing."""
    if not (folder / MANIFEST).exists():
        return _old_manifest(folder)
    try:
        return {name: Entry(**entry) for name, entry in json.loads((folder / MANIFEST).read_bytes()).items()}
    except (ValueError, TypeError, AttributeError):
        return {}


def manifest_text(manifest: Mapping[str, Entry]) -> str:
    return json.dumps({name: entry._asdict() for name, entry in sorted(manifest.items())}, indent=1) + "\n"


def _old_manifest(folder: Path) -> dict[str, Entry]:
    """What the manifest would say of a report or a source drop from version 0.1."""
    manifest: dict[str, Entry] = {}

    def add(command: str, *names: str) -> None:
        present = [name for name in names if (folder / name).is_file()]
        manifest.update({name: Entry(command, checksum(folder / name)) for name in present})

    with suppress(OSError):
        title = (folder / "report.html").read_text("utf-8", "replace").partition("<title>")[2]
        if command := _by_title(title):
            add(command, "report.html", "metrics.json")
    if (folder / "check" / "answers.txt").is_file():
        add("generate", "check/answers.txt", "check/coefficients.nc")
        sources = json.loads(files("mloz.io").joinpath("drop_0.1.json").read_bytes())
        manifest |= {name: Entry("generate", released) for name, released in sources.items()}
    return manifest


def _by_title(title: str) -> str | None:
    return next((command for start, command in _OLD_TITLES.items() if title.startswith(start)), None)
