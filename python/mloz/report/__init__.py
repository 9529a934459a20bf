"""Self-contained HTML reports, for every command that writes one."""

from mloz.report.findings import PAGE, Findings, check_folder, claim_report
from mloz.report.page import Content, Section, Table, number

__all__ = ["PAGE", "Content", "Findings", "Section", "Table", "check_folder", "claim_report", "number"]
