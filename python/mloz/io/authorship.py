"""Which command wrote a file, so that no command replaces anything but its own output.

A NetCDF file says so in an attribute. A folder of output has a manifest, with a checksum of each file.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

MANIFEST = ".mloz-manifest.json"
COMMAND_ATTRIBUTE = "mloz_command"


class ManifestEntry(NamedTuple):
    """One file in a folder's manifest."""

    command: str
    checksum: str


def written_by(command: str) -> dict[str, str]:
    """Return the global attribute that marks a NetCDF file as this command's."""
    return {COMMAND_ATTRIBUTE: command}


def without_folders(text: str, paths: Iterable[Path]) -> str:
    """Return a text with these paths shortened to their names, since an author may not want to publish the rest."""
    # The longest go first, as one path may be the end of another.
    for path in sorted(paths, key=lambda path: len(str(path)), reverse=True):
        text = text.replace(str(path), path.name)
    return text


def file_author(path: Path) -> str | None:
    """Return the command that wrote a NetCDF file, unless another tool has worked on it since."""
    import netCDF4  # slow to load, and needed only when an output exists

    try:
        with netCDF4.Dataset(path) as file:
            attributes = {name: str(file.getncattr(name)) for name in file.ncattrs()}
    except (OSError, RuntimeError, AttributeError):  # netCDF4 raises any of these for a damaged header
        return None
    # CDO and NCO keep a file's attributes, and add their command to `history`, which mloz itself never writes.
    if "history" in attributes:
        return None
    return attributes.get(COMMAND_ATTRIBUTE)


def checksum(path: Path) -> str:
    """Return the start of a file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def read_manifest(folder: Path) -> dict[str, ManifestEntry]:
    """Return a folder's manifest, by each file's path within it. A missing or damaged one vouches for nothing."""
    try:
        stored = json.loads((folder / MANIFEST).read_bytes())
        return {name: ManifestEntry(**entry) for name, entry in stored.items()}
    except (FileNotFoundError, ValueError, TypeError, AttributeError):
        return {}


def manifest_text(manifest: Mapping[str, ManifestEntry]) -> str:
    """Return a manifest as it is stored."""
    return json.dumps({name: entry._asdict() for name, entry in sorted(manifest.items())}, indent=1) + "\n"
