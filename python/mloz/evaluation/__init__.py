"""Numbers that judge a coefficient set on held-out data, or one finished run against another. `report` draws them."""

from mloz.evaluation.runs import score_runs
from mloz.evaluation.scores import score

__all__ = ["score", "score_runs"]
