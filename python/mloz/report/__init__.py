"""Self-contained HTML reports, for every command that writes one."""

from mloz.report.findings import PAGE, Findings, claim_report
from mloz.report.page import Content, Section, Table, number

__all__ = ["PAGE", "Content", "Findings", "Section", "Table", "claim_report", "number"]
