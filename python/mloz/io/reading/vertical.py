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
from mloz.io.reading import spellings
from mloz.io.reading.attributes import description, is_called, numbers, text
from mloz.io.reading.formulas import Formula, nominal_positions, parse_terms, read_formula
from mloz.io.units import geopotential_metres_per, metres_per, pascals_per

_EARTH_RADIUS = 6371e3  # m
_KEPT_ATTRIBUTES = ("units", "standard_name", "long_name", "positive")

HeightKind = Literal["altitude", "geopotential", "above ground"]


@dataclass(frozen=True, eq=False)
class VerticalAxis:
    dim: str
    coordinate: xr.Variable
    """The file's labels for the levels, or 1, 2, 3 and so on where it has none."""
    is_labelled: bool
    vertical: Vertical | None = None
    """None where the file does not say where the levels are. `problem` then says why not."""
    base: Floats | None = None
    """(stored level,) in m or Pa, over the sea."""
    formula: Formula | None = None
    is_guess: bool = False
    """A field of heights or pressures, if there is one, knows better than `base` and `formula`."""
    above_ground: bool = False
    problem: str = "has only level numbers"

    def __len__(self) -> int:
        return self.coordinate.size

    @property
    def nominal(self) -> Floats:
        return self.coordinate.values if self.base is None else self.base

    @property
    def order(self) -> Ints:
        """Stored positions of the levels from the bottom up, or by rising number."""
        return np.argsort(-self.nominal if self.vertical == "pressure" else self.nominal, kind="stable")

    @property
    def rises(self) -> bool | None:
        """Whether `order` runs from the bottom up, if that is known."""
        if self.vertical is not None:
            return True
        # For other labels than level numbers, models disagree on what `positive` means.
        is_counted = (self.coordinate.values % 1 == 0).all()
        return {"up": True, "down": False}.get(text(self.coordinate, "positive").lower()) if is_counted else None

    def same_as(self, other: "VerticalAxis | None") -> bool:
        return (
            other is not None
            and (self.vertical, len(self)) == (other.vertical, len(other))
            and np.allclose(self.nominal[self.order], other.nominal[other.order], rtol=1e-4)
        )


def height_kind(name: str, variable: xr.Variable) -> HeightKind:
    described, units = description(variable), text(variable, "units")
    if "geopotential" in described or units == "gpm" or geopotential_metres_per(units):
        return "geopotential"
    datum = re.search("above (the )?(ground|surface|(mean )?sea)", described)
    if datum[2] in ("ground", "surface") if datum else text(variable, "standard_name") == "height":
        return "above ground"
    is_geometric = any(word in described for word in ("geometric", "altitude", "ellipsoid"))
    return (
        "geopotential" if is_called(name, variable, spellings.GEOPOTENTIAL_HEIGHTS) and not is_geometric else "altitude"
    )


def altitude_of(geopotential_height: Floats) -> Floats:
    """Gravity weakens with height, which adds 400 m at 50 km."""
    return np.asarray(geopotential_height * _EARTH_RADIUS / (_EARTH_RADIUS - geopotential_height))


def find_vertical(
    dataset: xr.Dataset, sizes: dict[str, int], time_dims: Collection[str], grids: Sequence[xr.Dataset], label: str
) -> VerticalAxis | None:
    """`sizes` are the variable's dimensions that are neither time nor horizontal."""
    dims = [dim for dim, size in sizes.items() if size > 1]
    if len(dims) > 1:
        raise MlozError(
            f"{label} has the dimensions {', '.join(dims)} besides time and position, and only one can be "
            "vertical; select along the others, or give positions with --grid FILE"
        )
    dims = dims or [dim for dim in sizes if dim in dataset.variables and _is_vertical(dataset.variables[dim])]
    if not dims:
        return None
    dim = dims[0]
    along = {str(name): v for name, v in dataset.variables.items() if v.dims == (dim,) and v.dtype.kind in "iuf"}
    stored = along.get(dim, xr.Variable(dim, np.arange(1, sizes[dim] + 1)))
    attributes = {name: text(stored, name) for name in _KEPT_ATTRIBUTES if text(stored, name)}
    axis = VerticalAxis(dim, xr.Variable(dim, numbers(stored), attributes), dim in along)
    files = [dataset, *grids]
    for holder in (stored, *along.values(), dataset.variables.get(text(stored, "bounds"), stored)):
        for attribute in spellings.FORMULA_ATTRIBUTES:
            if terms := text(holder, attribute):
                return _by_formula(axis, parse_terms(terms), text(holder, "standard_name"), files, time_dims)
    plain = _plain(axis, dim, axis.coordinate)
    if plain.vertical is None:
        # iris numbers the levels, and keeps their heights in another coordinate.
        others = [
            _plain(axis, name, variable) for name, variable in along.items() if _places_levels(name, variable, axis)
        ]
        plain = next((other for other in others if other.vertical), plain)
    if plain.vertical is None or plain.is_guess:
        for vertical, implied in spellings.IMPLIED_FORMULAS:
            present = all(any(name in file.variables for file in files) for name in implied.values())
            if present and plain.vertical in (None, vertical):
                surface = {"ps": ""} if vertical == "pressure" else {"orog": ""}
                return _by_formula(axis, implied | surface, "", files, time_dims)
    return plain


def _is_vertical(variable: xr.Variable) -> bool:
    """As CF tells one: by its axis, direction, units of pressure or standard name."""
    return (
        text(variable, "axis") == "Z"
        or text(variable, "positive") in ("up", "down")
        or bool(pascals_per(text(variable, "units")))
        or text(variable, "standard_name").startswith(("air_pressure", "altitude", "height", "atmosphere_"))
    )


def _places_levels(name: str, variable: xr.Variable, axis: VerticalAxis) -> bool:
    """Not every variable in m or Pa does: it may be a thickness, or a term of a formula."""
    if any(name in terms.values() for vertical, terms in spellings.IMPLIED_FORMULAS if vertical == "pressure"):
        return False
    is_named = any(is_called(name, variable, names) for _, names in spellings.LEVEL_FIELDS)
    return is_named or name.startswith(spellings.HEIGHTS_OVER_SEA) or not axis.is_labelled


def _plain(axis: VerticalAxis, name: str, variable: xr.Variable) -> VerticalAxis:
    """The axis, with the positions that `variable` gives it."""
    values, units, described = numbers(variable), text(variable, "units"), description(variable)
    counted = len(values) > 1 and bool((np.abs(np.diff(values)) == 1).all() and (values % 1 == 0).all())
    is_physical = metres_per(units) == 1000 or text(variable, "standard_name") == "air_pressure"
    if "generalized" in described or (counted and not is_physical):
        return axis
    if pascals := pascals_per(units):
        if "hybrid" in described:
            return replace(axis, problem="is on hybrid levels with no formula_terms")
        is_reference = name in spellings.REFERENCE_PRESSURES
        return replace(axis, vertical="pressure", base=np.abs(values) * pascals, is_guess=is_reference)
    # xconv gives the UM's level heights in metres, but calls the unit "level".
    um_heights = name.startswith(spellings.HEIGHTS_OVER_SEA)
    metres = metres_per(units) or geopotential_metres_per(units) or (1.0 if um_heights and values.max() > 1 else None)
    if metres is None:
        return replace(axis, problem=f"has levels in {units!r}, neither a height nor a pressure")
    if "log" in described and "pressure" in described:
        return replace(axis, problem="has log-pressure heights, which are not altitudes")
    if text(variable, "positive").lower() == "down" and text(variable, "standard_name") != "altitude":
        if values.mean() > 0:
            return replace(axis, problem="has levels that are positive downward, which puts them below the sea")
        metres = -metres
    over_sea = um_heights or "hybrid" in described
    kind = "altitude" if over_sea else height_kind(name, variable)
    heights = altitude_of(values * metres) if kind == "geopotential" else values * metres
    above_ground = kind == "above ground" and len(values) > 1
    return replace(axis, vertical="height", base=heights, is_guess=over_sea, above_ground=above_ground)


def _by_formula(
    axis: VerticalAxis,
    terms: dict[str, str],
    standard_name: str,
    files: Sequence[xr.Dataset],
    time_dims: Collection[str],
) -> VerticalAxis:
    try:
        formula = read_formula(terms, standard_name, axis.coordinate, files, time_dims)
    except MlozError as error:
        return replace(axis, problem=str(error))
    labels, nominal = axis.coordinate.values, nominal_positions(formula)
    in_pressure = formula.vertical == "pressure" and pascals_per(text(axis.coordinate, "units"))
    if in_pressure and (nominal[-1] - nominal[0]) * (abs(labels[-1]) - abs(labels[0])) < 0:
        # CESM2 stores its terms in the opposite order to its levels and data.
        formula = replace(formula, profiles=tuple((term, values[::-1]) for term, values in formula.profiles))
        nominal = nominal[::-1]
    rise = np.diff(nominal[np.argsort(labels)])
    if not ((rise > 0).all() or (rise < 0).all()):
        return replace(axis, problem="has formula terms that put its levels out of order")
    is_guess = any(not name for _, name in formula.surfaces)
    return replace(axis, vertical=formula.vertical, base=nominal, formula=formula, is_guess=is_guess)
