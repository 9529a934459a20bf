"""Errors in the words of a Python caller."""

import difflib
import functools
import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar

from mloz.errors import MlozError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# A whole command in backticks is matched first, so that its options stay as they are.
_OPTION = re.compile(r"`mloz [^`]*`|(?<![^\s(`])`?--([a-z][a-z0-9]*(?:-[a-z0-9]+)*)`?")


@dataclass(frozen=True, eq=False)
class Keywords:
    """The names that a function's `**keywords` may have. Annotate them as `Annotated[Any, Keywords(names)]`."""

    names: Sequence[str]


def public(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Mark a function of the Python interface: its errors name keywords, and a mistyped keyword is named.

    `--climatology-run` becomes `climatology_run`, and `--run` finds `runs`. An option that is no keyword of the
    function stays as it is.
    """
    defaults = keyword_defaults(function)

    @functools.wraps(function)
    def checked(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        unknown = sorted(keywords.keys() - defaults.keys())
        if unknown:
            near = difflib.get_close_matches(unknown[0], defaults, n=1)
            hint = f"did you mean {near[0]!r}?" if near else f"it takes {', '.join(defaults)}"
            raise TypeError(f"{function.__name__}() has no keyword {unknown[0]!r}; {hint}")
        try:
            return function(*arguments, **keywords)
        except MlozError as error:
            error.for_python = _OPTION.sub(lambda option: _as_keyword(option, defaults), error.for_shell)
            raise

    return checked


def keyword_defaults(function: Callable[..., Any]) -> dict[str, Any]:
    """Return every keyword that the function takes, with its default."""
    defaults: dict[str, Any] = {}
    for name, parameter in inspect.signature(function, eval_str=True).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            (keywords,) = parameter.annotation.__metadata__
            defaults |= dict.fromkeys(keywords.names)
        elif name != "self":
            defaults[name] = parameter.default
    return defaults


def _as_keyword(option: re.Match[str], defaults: dict[str, Any]) -> str:
    """Return an option such as `--is-control` as a Python caller would write it."""
    name = (option[1] or "").replace("-", "_")
    if name.startswith("no_") and name.removeprefix("no_") in defaults:
        return f"`{name.removeprefix('no_')}=False`"
    for keyword in (name, f"{name}s"):
        if keyword in defaults:
            return f"`{keyword}=True`" if defaults[keyword] is False else f"`{keyword}`"
    return option[0]
