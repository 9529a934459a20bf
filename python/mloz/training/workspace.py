"""Saved work beside the output, from which a killed run resumes."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np

from mloz.arrays import Ints
from mloz.io.output import replacing
from mloz.storage import ColumnSet

LEAST_SECONDS_BETWEEN_SAVES = 10.0
_BYTES_PER_SECOND_OF_WORK = 10e6  # so that a disk which writes 500 MB/s costs 2% of the time
_OWN_FILE = re.compile(r"\.?[0-9a-f]{16}-(sums|tile)-[0-9a-f]{16}\.npz.*")


@dataclass(frozen=True)
class Workspace:
    folder: Path
    fingerprint: str
    """Of the inputs and options. It leads every file's name, so other work is never picked up."""

    @classmethod
    def beside(cls, output: Path, inputs: Sequence[Path], choices: object) -> "Workspace":
        files = [file for path in inputs for file in ([path] if path.is_file() else sorted(path.rglob("*")))]
        stats = [(str(file.resolve()), (stat := file.stat()).st_size, stat.st_mtime_ns) for file in files]
        fingerprint = _digest(repr((version("mloz"), stats, choices)).encode())
        return cls(output.resolve().with_name(output.name + ".resume"), fingerprint)

    def is_due(self, seconds_since_save: float, size: int) -> bool:
        return seconds_since_save >= max(LEAST_SECONDS_BETWEEN_SAVES, size / _BYTES_PER_SECOND_OF_WORK)

    def save_sums(self, columns: Ints, arrays: dict[str, np.ndarray]) -> None:
        self._save(self._path("sums", columns), arrays)

    def load_sums(self, columns: Ints) -> dict[str, np.ndarray]:
        path = self._path("sums", columns)
        return _load(path) if path.exists() else {}

    def save_tile(self, columns: Ints, result: ColumnSet) -> None:
        scalars = {"vertical": np.array(result.vertical), "first_target": np.array(result.first_target)}
        self._save(self._path("tile", columns), result.arrays() | scalars | {"columns": columns})
        self._path("sums", columns).unlink(missing_ok=True)

    def finished_columns(self) -> Ints:
        finished = [np.zeros(0, int)]
        for path in self._tile_paths():
            with np.load(path) as stored:
                finished.append(stored["columns"])
        return np.concatenate(finished)

    def tiles(self) -> Iterator[tuple[Ints, ColumnSet]]:
        for path in self._tile_paths():
            arrays = _load(path)
            columns, vertical, first_target = (arrays.pop(name) for name in ("columns", "vertical", "first_target"))
            yield columns, ColumnSet(vertical.item(), first_target.item(), **arrays)

    def remove(self) -> None:
        """Everything that any run for this output has saved, but nothing else."""
        for path in self.folder.glob("*"):
            if _OWN_FILE.fullmatch(path.name):
                path.unlink()
        with suppress(OSError):
            self.folder.rmdir()

    def _tile_paths(self) -> list[Path]:
        return sorted(self.folder.glob(f"{self.fingerprint}-tile-*.npz"))

    def _path(self, kind: str, columns: Ints) -> Path:
        return self.folder / f"{self.fingerprint}-{kind}-{_digest(columns.astype(np.int64).tobytes())}.npz"

    def _save(self, path: Path, arrays: dict[str, np.ndarray]) -> None:
        self.folder.mkdir(exist_ok=True)
        with replacing(path) as partial, partial.open("wb") as file:
            np.savez(file, **arrays)  # type: ignore[arg-type]


def _load(path: Path) -> dict[str, np.ndarray]:
    with np.load(path) as stored:
        return dict(stored)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
