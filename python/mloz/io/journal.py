"""A note of each file that a command puts into its output folder, made just before the file takes its name.

The folder's manifest is written at the end. If a run is killed first, its journal tells the next run which files
were its own. A file is known by its inode and its time of modification, which renaming keeps and editing does not.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

JOURNAL = ".mloz-journal"
_commands: dict[Path, str] = {}
"""The folders that this process is writing, each with its command."""


def version(file: Path) -> tuple[int, int]:
    """Return two numbers that writing the file changes."""
    now = file.stat()
    return now.st_ino, now.st_mtime_ns


@contextmanager
def journalling(folder: Path, command: str) -> Iterator[None]:
    """Within the block, `note_arrival` records the files of this folder."""
    _commands[folder.resolve()] = command
    try:
        yield
    finally:
        del _commands[folder.resolve()]


def note_arrival(partial: Path, target: Path) -> None:
    """Record that `partial` is about to become `target`, a resolved path, if that lies in a journalled folder."""
    for folder in _commands.keys() & set(target.parents):
        entry = [target.relative_to(folder).as_posix(), _commands[folder], *version(partial)]
        with (folder / JOURNAL).open("a", encoding="utf-8") as journal:
            journal.write("\n" + json.dumps(entry))


def untouched_arrivals(folder: Path) -> dict[str, str]:
    """Return the command that wrote each file of the journal, for those that nobody has changed since."""
    if not (folder / JOURNAL).exists():
        return {}
    commands = {}
    for line in (folder / JOURNAL).read_text("utf-8", "replace").splitlines():
        with suppress(ValueError, TypeError, OSError):  # a line that the kill cut short, or a file that never arrived
            name, command, *noted = json.loads(line)
            if version(folder / name) == tuple(noted):
                commands[name] = command
    return commands
