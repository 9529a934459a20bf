"""Optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager

from mloz.errors import MlozError


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Around imports that only the named extra provides."""
    try:
        yield
    except ImportError as error:
        raise MlozError(f"{error}; install mloz with its `{extra}` extra: pip install '.[{extra}]'") from error
