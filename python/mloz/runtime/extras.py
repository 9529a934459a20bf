"""Optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager

from mloz.errors import MlozError


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Turn the failure of an import that only the named extra provides into a message that says how to install it."""
    try:
        yield
    except ImportError as error:
        raise MlozError(f"{error}; install mloz with its `{extra}` extra: pip install '.[{extra}]'") from error
