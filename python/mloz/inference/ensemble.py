"""Input with an ensemble dimension, taken one member at a time."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from mloz.io.reading import Archive

_ENSEMBLE_NAMES = {"ens", "ensemble", "ensemble_member", "member", "member_id", "number", "realization", "run"}
_KEPT_ATTRIBUTES = ("standard_name", "long_name", "units")


def ensemble_axes(archive: Archive) -> dict[str, xr.Variable]:
    """Return the temperature's ensemble dimensions, each with its labels. Most input has none."""
    variables = archive.catalogue.variables
    temperature = archive.catalogue.variable(archive.name_of("temperature"))
    assert temperature is not None
    axes = {}
    for dim, size in temperature.sizes.items():
        along_dim = {name: variable for name, variable in variables.items() if variable.dims == (dim,)}
        labels = along_dim.get(str(dim), xr.Variable(dim, np.arange(size)))
        is_named = str(dim).lower() in _ENSEMBLE_NAMES or labels.attrs.get("standard_name") == "realization"
        # Stations have text labels too, but also positions.
        has_only_text = len(along_dim) == 1 and isinstance(labels.values[0], str)
        if size > 1 and (is_named or has_only_text):
            attributes = {name: labels.attrs[name] for name in _KEPT_ATTRIBUTES if name in labels.attrs}
            axes[str(dim)] = xr.Variable(dim, labels.values, attributes)
    return axes


def member_indices(axes: dict[str, xr.Variable]) -> list[tuple[int, ...]]:
    """Return each member's index along the axes, the last running fastest. Without axes, the one index is empty."""
    return list(np.ndindex(*(len(labels) for labels in axes.values())))


def members(archive: Archive, axes: dict[str, xr.Variable]) -> Iterator[Archive]:
    """Yield each member's data, still unread, in the order of `member_indices`."""
    if not axes:
        yield archive
        return
    for index in member_indices(axes):
        member = dict(zip(axes, index, strict=True))
        datasets = [each.isel(member, drop=True, missing_dims="ignore") for each in archive.catalogue.datasets.values()]
        yield Archive(datasets, archive.options)
