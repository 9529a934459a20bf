"""Saved work beside the output, from which a killed run resumes."""

import hashlib
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from mloz.arrays import Ints, Mask
from mloz.io.output import replacing
from mloz.storage import ColumnSet

LEAST_SECONDS_BETWEEN_SAVES = 10.0
_BYTES_PER_SECOND_OF_WORK = 10e6  # so that a disk which writes 500 MB/s costs 2% of the time
_OWN_FILE = re.compile(r"\.?[0-9a-f]{16}-(sums|tile)-[0-9a-f]{16}\.npz.*")
_SOUND = 0x2144DF1C  # the CRC-32 of any bytes that end with their own


class TrainedTile(NamedTuple):
    places: Ints
    """Those of its columns in the whole grid."""
    columns: ColumnSet
    months_seen: Mask  # (12,)


def fingerprint(inputs: Sequence[Path], choices: object) -> str:
    """Changes whenever the inputs or the choices do.

    Any tool can restore a file's modification time, but only the system sets the time of its last change.
    """
    files = [file for path in inputs for file in ([path] if path.is_file() else sorted(path.rglob("*")))]
    stats = [(str(file.resolve()), (now := file.stat()).st_size, now.st_mtime_ns, now.st_ctime_ns) for file in files]
    return digest(repr((version("mloz"), stats, choices)).encode())


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


@dataclass(frozen=True)
class Workspace:
    folder: Path
    fingerprint: str
    """It leads every file's name, so other work is never picked up."""

    @classmethod
    def beside(cls, output: Path, fingerprint: str) -> "Workspace":
        return cls(output.resolve().with_name(output.name + ".resume"), fingerprint)

    def is_due(self, seconds_since_save: float, size: int) -> bool:
        return seconds_since_save >= max(LEAST_SECONDS_BETWEEN_SAVES, size / _BYTES_PER_SECOND_OF_WORK)

    def save_sums(self, places: Ints, arrays: dict[str, np.ndarray]) -> None:
        self._save(self._path("sums", places), arrays)

    def load_sums(self, places: Ints) -> dict[str, np.ndarray]:
        """Empty if there are none, or if they are damaged."""
        path = self._path("sums", places)
        return _load(path) if path.exists() and _is_sound(path) else {}

    def save_tile(self, tile: TrainedTile) -> None:
        arrays = tile.columns.arrays() | {"places": tile.places, "months_seen": tile.months_seen}
        arrays |= {"vertical": np.array(tile.columns.vertical), "first_target": np.array(tile.columns.first_target)}
        self._save(self._path("tile", tile.places), arrays)
        self._path("sums", tile.places).unlink(missing_ok=True)

    def discard_damaged_tiles(self) -> None:
        for path in self._tile_paths():
            if not _is_sound(path):
                path.unlink()

    def of_each_tile(self, name: str) -> list[np.ndarray]:
        """`places` or `months_seen`, without loading the rest."""
        found = []
        for path in self._tile_paths():
            with np.load(path) as stored:
                found.append(stored[name])
        return found

    def tiles(self) -> Iterator[tuple[Ints, ColumnSet]]:
        for path in self._tile_paths():
            arrays = _load(path)
            del arrays["months_seen"]
            places, vertical, first_target = (arrays.pop(name) for name in ("places", "vertical", "first_target"))
            yield places, ColumnSet(vertical.item(), first_target.item(), **arrays)

    def remove(self) -> None:
        """Everything that any run for this output has saved, but nothing else."""
        for path in self.folder.glob("*"):
            if _OWN_FILE.fullmatch(path.name):
                path.unlink()
        with suppress(OSError):
            self.folder.rmdir()

    def _tile_paths(self) -> list[Path]:
        return sorted(self.folder.glob(f"{self.fingerprint}-tile-*.npz"))

    def _path(self, kind: str, places: Ints) -> Path:
        return self.folder / f"{self.fingerprint}-{kind}-{digest(places.astype(np.int64).tobytes())}.npz"

    def _save(self, path: Path, arrays: dict[str, np.ndarray]) -> None:
        """The file ends with a checksum of all of it. Zip's own leave out the directory of the arrays."""
        self.folder.mkdir(exist_ok=True)
        with replacing(path) as partial, partial.open("w+b") as file:
            np.savez(file, **arrays)  # type: ignore[arg-type]
            file.write(_crc32(file).to_bytes(4, "little"))


def _crc32(file: BinaryIO) -> int:
    file.seek(0)
    crc = 0
    while content := file.read(1 << 20):
        crc = zlib.crc32(content, crc)
    return crc


def _is_sound(path: Path) -> bool:
    with path.open("rb") as file:
        return _crc32(file) == _SOUND


def _load(path: Path) -> dict[str, np.ndarray]:
    with np.load(path) as stored:
        return dict(stored)
