"""How long jobs report back. The command line turns the calls into a bar."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[float], None]
"""Called with the finished share of the work, from 0 to 1."""


def silent(share: float) -> None:
    """Report nothing. This is the default."""


def share_of(progress: Progress, part: int, parts: int) -> Progress:
    """Return the `Progress` of one of several equal parts of the work, counted from 0."""
    return lambda share: progress((part + share) / parts)
