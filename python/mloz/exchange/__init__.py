"""Coefficient sets in other forms: the layout of the mloz paper's own code, and a climatology for a host."""

from mloz.exchange.climatology import export_climatology
from mloz.exchange.published import export_published, import_published

__all__ = ["export_climatology", "export_published", "import_published"]
