"""The report of `mloz evaluate`, drawn from the metrics of `mloz.evaluation` and from nothing else."""

from mloz.report.evaluation.commands import compare, evaluate

__all__ = ["compare", "evaluate"]
