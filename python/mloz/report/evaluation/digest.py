"""The contents of metrics.json: the main figures, in nested tables whose names carry the units."""

from typing import Any

import numpy as np
import xarray as xr

from mloz.evaluation.variables import largest
from mloz.report.evaluation.panels import has_data, vertical_of
from mloz.statistics.weighting import weighted_mean

_SUFFIXES = {"ppmv": "_ppmv", "%": "_percent", "%/decade": "_percent_per_decade"}
_SKILL = (
    *("median_r2", "climatology_median_r2", "rmse", "climatology_rmse", "share_beating_climatology"),
    *("anomaly_median_r2", "anomaly_rmse", "persistence_median_r2", "persistence_rmse", "share_beating_persistence"),
)
_CLIMATE = ("bias", "largest_bias", "std_ratio", "drift", "drift_uncertainty")
_ZONAL = (
    *("bias", "std_ratio", "drift", "drift_uncertainty"),
    *("r2", "climatology_r2", "persistence_r2", "anomaly_r2", "rmse", "climatology_rmse", "persistence_rmse"),
)


def digest(metrics: xr.Dataset) -> dict[str, Any]:
    layers = metrics["layer"].values.tolist()
    axes = {"latitude": metrics["lat"].values, vertical_of(metrics["level"]): metrics["level"].values}
    columns = {name: _column(metrics.sel(region=name)) for name in metrics["region"].values.tolist()}
    column_bias = 100 * (metrics["zonal_column"] / metrics["reference_zonal_column"] - 1)
    tables: dict[str, Any] = {
        "climate": {layer: _entries(metrics.sel(layer=layer), _CLIMATE) for layer in layers if layer != "all"},
        "zonal": axes | _entries(metrics, _ZONAL, "zonal_"),
        "column": columns.pop("whole") | {"largest_bias_percent": largest(column_bias)},
        "regional_columns": columns,
    }
    if "ozone_response" in metrics:
        tables["response"] = {}
        for name in ("ozone", "temperature"):
            if (ours := metrics.get(f"{name}_response")) is not None and has_data(ours):
                units, theirs = ours.attrs["units"], metrics[f"reference_{name}_response"]
                found = {f"largest_{units}": largest(theirs), f"largest_error_{units}": largest(ours - theirs)}
                tables["response"][name] = found
    return _of_the_set(metrics) | tables if "median_r2" in metrics else tables


def _of_the_set(metrics: xr.Dataset) -> dict[str, Any]:
    scored = metrics["median_r2"].dropna("layer")["layer"].values.tolist()
    shares = weighted_mean(metrics["inputs_outside_range"].values, np.ones(1))
    return {
        "overlaps_training": bool(metrics.attrs["overlaps_training"]),
        "skill": {layer: _entries(metrics.sel(layer=layer), _SKILL) for layer in scored},
        "largest_cap_jump_percent": largest(metrics["cap_jump"]),
        "inputs_outside_range": {f"beyond_{n}_sigma": v for n, v in zip(metrics["sigma"].values, shares, strict=True)},
        "noise_gain": metrics["noise_gain"].values,
    }


def _entries(metrics: xr.Dataset, names: tuple[str, ...], prefix: str = "") -> dict[str, Any]:
    found = {name: metrics.variables[prefix + name] for name in names if prefix + name in metrics}
    return {name + _SUFFIXES.get(each.attrs.get("units", ""), ""): each.values for name, each in found.items()}


def _column(region: xr.Dataset) -> dict[str, Any]:
    ours, theirs = float(region["column"]), float(region["reference_column"])
    return {
        "area": region["region_label"].item(),
        "du": ours,
        "reference_du": theirs,
        "bias_du": ours - theirs,
        "drift_du_per_decade": float(region["column_drift"]),
        "drift_uncertainty_du_per_decade": float(region["column_drift_uncertainty"]),
    }
