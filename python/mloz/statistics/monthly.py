"""The former name of `statistics.climatology.MonthlyClimatology`, which `surface.seasons` imports."""

from mloz.statistics.climatology import MonthlyClimatology as MonthlyMeans

__all__ = ["MonthlyMeans"]
