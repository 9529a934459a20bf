"""The vertical axis of a variable, as far as its own file describes it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import xarray as xr

from mloz.arrays import Floats, Ints
from mloz.errors import MlozError
from mloz.geometry.levels import Vertical
from mloz.geometry.vertical import altitude_of
from mloz.io import cf
from mloz.io.reading.formulas import Formula, nominal_positions, read_formula
from mloz.io.units import geopotential_metres_per, metres_per, pascals_per

ALTITUDES = ("altitude", "height_above_reference_ellipsoid", "height_above_mean_sea_level")
OTHER_HEIGHTS = ("geopotential_height", "geopotential", "height")
"""The standard names of heights that must be converted to altitudes. CF's `height` is above the ground."""
_POSITIONS = ("air_pressure", *ALTITUDES, *OTHER_HEIGHTS, cf.HYBRID_HEIGHT)
_KEPT_ATTRIBUTES = ("units", "standard_name", "long_name", "positive")

HeightKind = Literal["altitude", "geopotential", "above ground"]


@dataclass(frozen=True, eq=False)
class VerticalAxis:
    """One file's levels, in stored order."""

    dim: str
    coordinate: xr.Variable
    """The file's labels for the levels, or 1, 2, 3 and so on where it has none."""
    is_labelled: bool
    vertical: Vertical | None = None
    """None where the file does not say where the levels are. `problem` then says why not."""
    over_sea: Floats | None = None
    """(stored level,) each level's position over the sea, in m or Pa."""
    formula: Formula | None = None
    is_nominal: bool = False
    """Whether the levels follow the ground in a way that the file leaves open, so that a field of positions wins."""
    is_above_ground: bool = False
    """Whether the orography must be added to the heights."""
    problem: str = "has only level numbers"

    def __len__(self) -> int:
        return self.coordinate.size

    @property
    def nominal(self) -> Floats:
        """(stored level,) the positions over the sea where they are known, and otherwise the labels."""
        return self.coordinate.values if self.over_sea is None else self.over_sea

    @property
    def order(self) -> Ints:
        """The indices of the stored levels from the bottom up, or else by rising label."""
        rising = -self.nominal if self.vertical == "pressure" else self.nominal
        return np.argsort(rising, kind="stable")

    @property
    def rises(self) -> bool | None:
        """Whether `order` runs from the bottom up, or None if that is not known."""
        if self.vertical is not None:
            return True
        # For other labels than level numbers, models disagree on what `positive` means.
        if (self.coordinate.values % 1).any():
            return None
        return {"up": True, "down": False}.get(cf.text(self.coordinate, "positive").lower())

    def same_as(self, other: "VerticalAxis") -> bool:
        """Return whether the two have the same levels, in any order."""
        if self.vertical != other.vertical or len(self) != len(other):
            return False
        return np.allclose(self.nominal[self.order], other.nominal[other.order], rtol=1e-4)


def height_kind(variable: xr.Variable) -> HeightKind:
    """Return what a variable of heights measures, by its units, its standard name and its long name."""
    described = cf.description(variable)
    units = cf.text(variable, "units")
    if "geopotential" in described or units == "gpm" or geopotential_metres_per(units):
        return "geopotential"
    if re.search("above (the )?(mean )?sea", described):
        return "altitude"
    if re.search("above (the )?(ground|surface)", described) or cf.standard_name(variable) == "height":
        return "above ground"
    return "altitude"


def find_vertical(
    dataset: xr.Dataset, sizes: dict[str, int], time_dims: Collection[str], grids: Sequence[xr.Dataset], label: str
) -> VerticalAxis | None:
    """Return a variable's vertical axis, if it has one. `sizes` are its dimensions besides time and position."""
    dim = _vertical_dim(dataset, sizes, label)
    if dim is None:
        return None
    along_dim = {}
    for name, variable in cf.variables_of(dataset).items():
        if variable.dims == (dim,) and variable.dtype.kind in "iuf":
            along_dim[name] = variable
    labels = along_dim.get(dim, xr.Variable(dim, np.arange(1, sizes[dim] + 1)))
    attributes = {name: cf.text(labels, name) for name in _KEPT_ATTRIBUTES if cf.text(labels, name)}
    axis = VerticalAxis(dim, xr.Variable(dim, cf.numbers(labels), attributes), is_labelled=dim in along_dim)
    files = [dataset, *grids]

    # CF's formula stands on the axis, on another coordinate along it, or on its bounds.
    label_bounds = dataset.variables.get(cf.text(labels, "bounds"), labels)
    for holder in (labels, *along_dim.values(), label_bounds):
        if terms := cf.text(holder, "formula_terms"):
            return _by_formula(axis, terms, cf.standard_name(holder), files, time_dims)

    placed = _by_coordinate(axis, axis.coordinate)
    for variable in along_dim.values():
        # The axis may only number the levels, beside another coordinate that places them.
        if placed.vertical is None and variable is not labels and cf.standard_name(variable) in _POSITIONS:
            placed = _by_coordinate(axis, variable)
    if placed.vertical is not None and not placed.is_nominal:
        return placed

    for file in files:
        for variable in file.variables.values():
            if terms := cf.text(variable, cf.IMPLIED_FORMULA):
                by_formula = _by_formula(axis, terms, "", files, time_dims)
                if placed.vertical in (None, by_formula.vertical):
                    return by_formula
    return placed


def _vertical_dim(dataset: xr.Dataset, sizes: dict[str, int], label: str) -> str | None:
    """Return the one dimension that is longer than 1, or else the first that CF marks as vertical."""
    long_dims = [dim for dim, size in sizes.items() if size > 1]
    if len(long_dims) > 1:
        raise MlozError(
            f"{label} has the dimensions {', '.join(long_dims)} besides time and position, and only one can be "
            "vertical; select along the others, or give positions with --grid FILE"
        )
    if long_dims:
        return long_dims[0]
    for dim in sizes:
        axis = dataset.variables.get(dim)
        if axis is None:
            continue
        if cf.has_role(axis, "Z") or cf.has_role(axis, "vertical") or pascals_per(cf.text(axis, "units")):
            return dim
    return None


def _by_coordinate(axis: VerticalAxis, coordinate: xr.Variable) -> VerticalAxis:
    """Return the axis with the heights or pressures that a coordinate holds, or with the reason why it holds none."""
    values = cf.numbers(coordinate)
    units = cf.text(coordinate, "units")
    standard_name = cf.standard_name(coordinate)
    if standard_name == "model_level_number":
        return axis
    if pascals := pascals_per(units):
        if standard_name.startswith("atmosphere_"):
            return replace(axis, problem="is on hybrid levels with no formula_terms")
        return replace(axis, vertical="pressure", over_sea=values * pascals)

    metres = metres_per(units) or geopotential_metres_per(units)
    if metres is None:
        are_numbers = not (values % 1).any() and np.ptp(values) < len(values)
        if are_numbers:
            return axis
        remedy = f"--attribute {axis.dim}:units=UNITS"
        return replace(axis, problem=f"has levels in {units!r}, neither a height nor a pressure (see {remedy})")
    described = cf.description(coordinate)
    if "log" in described and "pressure" in described:
        return replace(axis, problem="has log-pressure heights, which are not altitudes")
    heights = values * metres
    if cf.text(coordinate, "positive").lower() == "down" and standard_name != "altitude":
        if heights.mean() > 0:
            return replace(axis, problem="has levels that are positive downward, which puts them below the sea")
        heights = -heights

    if standard_name == cf.HYBRID_HEIGHT:
        return replace(axis, vertical="height", over_sea=heights, is_nominal=True)
    kind = height_kind(coordinate)
    if kind == "geopotential":
        heights = altitude_of(heights)
    # A single level, such as 2 m, is no column to place.
    is_above_ground = kind == "above ground" and len(heights) > 1
    return replace(axis, vertical="height", over_sea=heights, is_above_ground=is_above_ground)


def _by_formula(
    axis: VerticalAxis, terms: str, standard_name: str, files: Sequence[xr.Dataset], time_dims: Collection[str]
) -> VerticalAxis:
    """Return the axis with the formula that `terms` state, or with the reason why that cannot be used."""
    try:
        formula = read_formula(cf.named_variables(terms), standard_name, axis.coordinate, files, time_dims)
    except MlozError as error:
        return replace(axis, problem=str(error))
    labels = axis.coordinate.values
    over_sea = nominal_positions(formula)
    changes = np.diff(over_sea[np.argsort(labels)])
    is_in_order = (changes > 0).all() or (changes < 0).all()
    if formula.vertical == "pressure" and pascals_per(cf.text(axis.coordinate, "units")):
        # The labels are nominal pressures, so they must fall where the formula's pressures do.
        is_in_order &= (over_sea[-1] - over_sea[0]) * (abs(labels[-1]) - abs(labels[0])) >= 0
    if not is_in_order:
        return replace(axis, problem="has formula terms that put its levels out of order")
    omits_a_surface = any(not name for _, name in formula.surfaces)
    return replace(axis, vertical=formula.vertical, over_sea=over_sea, formula=formula, is_nominal=omits_a_surface)
