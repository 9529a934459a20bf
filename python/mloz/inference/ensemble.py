"""Input with an ensemble dimension, taken one member at a time."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from mloz.io.reading import Archive, names

_ENSEMBLE_NAMES = {"ens", "ensemble", "ensemble_member", "member", "member_id", "number", "realization", "run"}
_KEPT = ("standard_name", "long_name", "units")


def ensemble_axes(archive: Archive) -> dict[str, xr.Variable]:
    """The temperature's ensemble dimensions, each with its labels. Most input has none."""
    catalogue = archive.catalogue
    name = names.choose(names.TEMPERATURE, archive.options.temperature, catalogue.variables, str(catalogue))
    axes = {}
    for dim, size in catalogue.variables[name].sizes.items():
        along = {key: variable for key, variable in catalogue.variables.items() if variable.dims == (dim,)}
        labels = along.get(str(dim), xr.Variable(dim, np.arange(size)))
        is_named = str(dim).lower() in _ENSEMBLE_NAMES or labels.attrs.get("standard_name") == "realization"
        # Stations have text labels too, but also positions.
        has_only_text = len(along) == 1 and isinstance(labels.values[0], str)
        if size > 1 and (is_named or has_only_text):
            described = {key: labels.attrs[key] for key in _KEPT if key in labels.attrs}
            axes[str(dim)] = xr.Variable(dim, labels.values, described)
    return axes


def members(archive: Archive, axes: dict[str, xr.Variable]) -> Iterator[Archive]:
    """Each member's data, still unread, with the last axis running fastest."""
    if not axes:
        yield archive
        return
    for place in np.ndindex(*(len(labels) for labels in axes.values())):
        chosen = dict(zip(axes, place, strict=True))
        datasets = [data.isel(chosen, drop=True, missing_dims="ignore") for data in archive.catalogue.datasets.values()]
        yield Archive(datasets, archive.options)
