"""The report of `mloz evaluate`, drawn from the metrics of `mloz.evaluation` and from nothing else."""

from mloz.report.evaluation.commands import compare, evaluate
from mloz.report.evaluation.summary import terminal_table

__all__ = ["compare", "evaluate", "terminal_table"]
