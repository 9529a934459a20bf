"""Learning, correcting and explaining a model's surface ozone bias.

Training and explaining need the `surface` extra, which they import when called. Correcting does not.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mloz.surface.correction import correct
from mloz.surface.model.bias_model import BiasModel, load
from mloz.surface.training import Training, train

if TYPE_CHECKING:
    from mloz.surface.explanation import explain as explain

__all__ = ["BiasModel", "Training", "correct", "explain", "load", "train"]


def __getattr__(name: str) -> Any:
    # It draws, and Matplotlib would slow down every correction.
    if name == "explain":
        return import_module("mloz.surface.explanation").explain
    raise AttributeError(f"module 'mloz.surface' has no attribute {name!r}")
