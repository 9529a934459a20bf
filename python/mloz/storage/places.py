"""What a set records of its columns beyond their positions: whether they are stations, and any mesh that they form."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import xarray as xr

from mloz.arrays import Floats
from mloz.geometry.grid import GRID_UUID, Grid, Layout, PlaceKind
from mloz.io import cf

PLACE_ATTRIBUTES = {"places", GRID_UUID}
# The corners are no part of a column's arrays, so they have a dimension of their own, as long as `column`.
_CORNER_DIMS = ("cell", "corner")


@dataclass(frozen=True)
class Places:
    """Each part is None where the files did not say, and in sets of formats 1 and 2."""

    kind: PlaceKind | None = None
    uuid: str | None = None
    """What tells a mesh from another of the same size."""
    corner_lon: Floats | None = field(default=None, compare=False)
    corner_lat: Floats | None = field(default=None, compare=False)
    """(column, corner) in degrees."""

    @classmethod
    def of(cls, grid: Grid) -> Self:
        """Return what is known of a grid whose columns are in the set's order."""
        uuid = grid.layout.attributes.get(GRID_UUID)
        if not grid.is_list or len(grid.layout.bounds) != 2:
            return cls(grid.place_kind, uuid)
        corners = []
        for coordinate in grid.layout.coords.values():
            bounds = grid.layout.bounds[coordinate.attrs["bounds"]]
            corners.append(cf.in_degrees(bounds.values.reshape(len(grid), -1), coordinate))
        corner_lat, corner_lon = corners
        return cls(grid.place_kind, uuid, corner_lon, corner_lat)

    def added_to(self, grid: Grid) -> Grid:
        """Return a list of the set's columns with the mesh's corners and identity, which CDO needs in an output."""
        if not grid.is_list:
            return grid
        (dim,) = grid.sizes
        coords = {name: coordinate.copy() for name, coordinate in grid.layout.coords.items()}
        bounds = {}
        for name, corners in (("lon", self.corner_lon), ("lat", self.corner_lat)):
            if corners is not None:
                coords[name].attrs["bounds"] = f"{name}_bnds"
                bounds[f"{name}_bnds"] = xr.Variable((dim, "vertices"), corners)
        identity = {GRID_UUID: self.uuid} if self.uuid else {}
        return replace(grid, layout=Layout(grid.sizes, coords, bounds, identity))

    def to_dataset(self) -> xr.Dataset:
        """Return the parts that are known, as attributes and variables of a coefficient file."""
        dataset = xr.Dataset()
        for name, text in (("places", self.kind), (GRID_UUID, self.uuid)):
            if text is not None:
                dataset.attrs[name] = text
        for name, corners in (("corner_lon", self.corner_lon), ("corner_lat", self.corner_lat)):
            if corners is not None:
                dataset[name] = (_CORNER_DIMS, np.asarray(corners, float), {"units": "degrees"})
        return dataset

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self:
        """Return what a stored set records."""
        corner_lon = dataset["corner_lon"].values if "corner_lon" in dataset else None
        corner_lat = dataset["corner_lat"].values if "corner_lat" in dataset else None
        return cls(dataset.attrs.get("places"), dataset.attrs.get(GRID_UUID), corner_lon, corner_lat)
