"""Coefficient sets in other forms: the layout of the mloz paper's own code, and a climatology for a host."""

from mloz.exchange.climatology import export_climatology
from mloz.exchange.published_export import export_published
from mloz.exchange.published_import import import_published

__all__ = ["export_climatology", "export_published", "import_published"]
