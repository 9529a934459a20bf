"""Loading the quickest build of the Fortran that this processor can run. All builds give the same bits."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

# The quickest first, each with the names that NumPy's versions give to the instructions that it needs.
_WIDER_BUILDS = {"mloz._wrapped_avx512": {"AVX512_SKX", "X86_V4"}, "mloz._wrapped_avx2": {"AVX2", "X86_V3"}}
_PLAIN_BUILD = "mloz._wrapped"


def quickest_build() -> str:
    """Return the name of the quickest extension module that was built and that this processor can run."""
    features = np.show_config(mode="dicts")["SIMD Extensions"]
    usable = {*features.get("baseline", ()), *features.get("found", ())}
    for build, instructions in _WIDER_BUILDS.items():
        if usable & instructions and find_spec(build):
            return build
    return _PLAIN_BUILD


def load_extension() -> Any:
    """Return the compiled module. The generated `wrapped.py` calls this in place of an import."""
    return import_module(quickest_build())


def load_facade() -> Any:
    """Return fortran/wrap/mloz_facade.f90 as a Python object."""
    return import_module("mloz.inference.wrapped").mloz_facade
