"""Whether a coefficient set is safe to couple: `mloz check`. docs/check.md gives the method."""
