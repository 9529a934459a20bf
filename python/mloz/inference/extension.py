"""Loading the quickest build of the Fortran that this processor can run. All builds give the same bits."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

# The quickest first, each with the names that NumPy's versions give to the instructions that it needs.
_WIDER_BUILDS = {"mloz._wrapped_avx512": {"AVX512_SKX", "X86_V4"}, "mloz._wrapped_avx2": {"AVX2", "X86_V3"}}
_WAIT_POLICY = "OMP_WAIT_POLICY"


def load_facade() -> Any:
    # Idle OpenMP threads would spin on the cores that read and write. The library looks at this only as it loads.
    own_policy = _WAIT_POLICY not in os.environ
    os.environ.setdefault(_WAIT_POLICY, "passive")
    try:
        return _import_facade()
    finally:
        if own_policy:
            del os.environ[_WAIT_POLICY]


def _import_facade() -> Any:
    features = np.show_config(mode="dicts")["SIMD Extensions"]
    usable = {*features.get("baseline", ()), *features.get("found", ())}
    for build, names in _WIDER_BUILDS.items():
        if usable & names and find_spec(build):
            # f90wrap's Python imports the extension by this one name.
            sys.modules["mloz._wrapped"] = import_module(build)
            break
    return import_module("mloz.inference.wrapped").mloz_facade
