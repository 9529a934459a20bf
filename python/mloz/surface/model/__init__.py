"""The network and its file, how it is fitted, and what it is compared with."""

from mloz.surface.model.bias_model import FORMAT_NAME, BiasModel, load

__all__ = ["FORMAT_NAME", "BiasModel", "load"]
