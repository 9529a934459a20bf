"""What a coefficient set holds and how it is stored: the only contract between training, transfer and the engines."""

from mloz.storage.columns import OZONE_FLOOR, ColumnSet, Status
from mloz.storage.header import Forcings, Header, Scenario
from mloz.storage.stored_set import StoredSet
from mloz.storage.time_terms import TimeTerms

__all__ = ["OZONE_FLOOR", "ColumnSet", "Forcings", "Header", "Scenario", "Status", "StoredSet", "TimeTerms"]
