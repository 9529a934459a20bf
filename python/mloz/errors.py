"""The one exception that mloz raises on purpose."""


class MlozError(ValueError):
    """Something the user can put right. The message names the value and, where it can, the remedy.

    Messages are written with the command's options, such as `--top`, and `args` keeps that wording.
    A caller from Python reads the function's keywords in their place.
    """

    for_python: str | None = None

    def __str__(self) -> str:
        return self.for_python or self.for_shell

    @property
    def for_shell(self) -> str:
        return super().__str__()
