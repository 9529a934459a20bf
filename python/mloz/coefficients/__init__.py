"""The coefficient set as users hold it, and what is said about it."""

from mloz.coefficients.whole_set import Coefficients, collect, is_coefficient_file, load

__all__ = ["Coefficients", "collect", "is_coefficient_file", "load"]
