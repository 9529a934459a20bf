"""Writing files so that a failure leaves no half file and destroys no older one."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias
from uuid import uuid4

from mloz.errors import MlozError

PathLike: TypeAlias = str | os.PathLike[str]


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> Path:
    """Refuse, before any work is done, a path that cannot be written or that holds an input."""
    target = Path(path)
    if target.is_dir():
        raise MlozError(f"the output {target} is a folder; name a file")
    if target.exists() and not target.is_file():
        raise MlozError(f"the output {target} is not an ordinary file")
    if not target.parent.is_dir():
        raise MlozError(f"cannot write {target}: the folder {target.parent} does not exist")
    for source in map(Path, inputs):
        if (target.exists() and target.samefile(source)) or source.resolve() in target.resolve().parents:
            raise MlozError(f"the output {target} is also an input; choose another name")
    return target


@contextmanager
def replacing(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Yield a hidden path to write to, which takes the place of `path` only if the block succeeds."""
    target = check_output(path, inputs).resolve()
    partial = target.with_name(f".{target.name}.{uuid4().hex[:8]}.partial")
    try:
        yield partial
        partial.replace(target)
    except RuntimeError as error:
        # netCDF4 reports a full disk as a bare RuntimeError.
        if not str(error).startswith("NetCDF"):
            raise
        raise MlozError(f"could not write {path} ({error}); is the disk full?") from error
    finally:
        partial.unlink(missing_ok=True)
