"""Means, moments and annual cycles, summed block by block."""
