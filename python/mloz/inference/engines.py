"""Which engines exist. This module imports no numerical library."""

from importlib.util import find_spec

from mloz.errors import MlozError


def available_engines() -> list[str]:
    """Return the names of the engines that this installation has, the default first."""
    return ["fortran", "numpy"] if find_spec("mloz._wrapped") else ["numpy"]


def uses_fortran(engine: str | None) -> bool:
    """Return whether the choice of engine, where None is the default, means the Fortran."""
    if engine is None:
        engine = available_engines()[0]
    if engine not in ("fortran", "numpy"):
        raise MlozError(f"--engine is fortran or numpy, not {engine!r}")
    if engine not in available_engines():
        raise MlozError("this mloz was built without a Fortran compiler; reinstall it with one, or use --engine numpy")
    return engine == "fortran"
