"""Ridge regression from sums that the data streams past once.

`train` has `prepare` make a `job`, and `schedule` cuts that into tiles of columns. Each `tile` streams its blocks of
time past `sums`, `climatology` and `ranges`. `assemble` then fills the set's arrays, with the `ridge` regression of
the `anomalies`, whose penalty `cross_validation` chooses. `workspace` keeps what a killed run can take up again.
"""

from mloz.training.train import train

__all__ = ["train"]
