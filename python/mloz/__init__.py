"""Interactive ozone for climate models, predicted daily from column temperature."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mloz.errors import MlozError

if TYPE_CHECKING:
    from mloz.coefficients import Coefficients as Coefficients
    from mloz.coefficients import load as load
    from mloz.evaluation import compare as compare
    from mloz.evaluation import evaluate as evaluate
    from mloz.exchange import export_climatology as export_climatology
    from mloz.exchange import export_published as export_published
    from mloz.exchange import import_published as import_published
    from mloz.hosts.source_drop import generate as generate
    from mloz.inference.factory import stepper as stepper
    from mloz.inference.interface import Host as Host
    from mloz.stability.verdict import check as check
    from mloz.testbed.synth import synth as synth
    from mloz.training import train as train
    from mloz.transferring import transfer as transfer

# Imported on first use, so that `mloz --help` loads no numerical library.
_HOMES = {
    "Coefficients": "coefficients",
    "load": "coefficients",
    "compare": "evaluation",
    "evaluate": "evaluation",
    "export_climatology": "exchange",
    "export_published": "exchange",
    "import_published": "exchange",
    "stepper": "inference.factory",
    "Host": "inference.interface",
    "generate": "hosts.source_drop",
    "check": "stability.verdict",
    "synth": "testbed.synth",
    "train": "training",
    "transfer": "transferring",
}

__all__ = ["MlozError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name == "surface":
        return import_module("mloz.surface")
    if name not in _HOMES:
        raise AttributeError(f"module 'mloz' has no attribute {name!r}")
    return getattr(import_module(f"mloz.{_HOMES[name]}"), name)
