"""The vertical axis of a variable, as far as its own file describes it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr
from cf_xarray.utils import parse_cell_methods_attr

from mloz.arrays import Floats, Ints
from mloz.errors import MlozError
from mloz.geometry.levels import Vertical
from mloz.io.reading.attributes import is_cf, numbers, text
from mloz.io.reading.units import metres_per, pascals_per

_NOMINAL_SURFACE_PRESSURE = 1e5  # Pa; only orders the levels
_KEPT_ATTRIBUTES = ("units", "standard_name", "long_name", "positive")
_UM_HEIGHTS = ("hybrid_ht", "level_height")


@dataclass(frozen=True, eq=False)
class VerticalAxis:
    """Levels lie at `base + slope * surface`, where `surface` names orography or surface pressure."""

    dim: str
    vertical: Vertical | None
    """None where `base` holds mere level numbers."""
    base: Floats
    slope: Floats | None = None
    surface: str | None = None
    over_sea: bool = False
    """The heights follow terrain that the file does not give."""
    problem: str = "has only level numbers"
    coordinate: xr.Variable | None = None

    @property
    def nominal(self) -> Floats:
        if self.slope is None or self.vertical == "height":
            return self.base
        return self.base + self.slope * _NOMINAL_SURFACE_PRESSURE

    @property
    def order(self) -> Ints:
        """Stored positions of the levels from the bottom up, or by rising number."""
        return np.argsort(-self.nominal if self.vertical == "pressure" else self.nominal, kind="stable")

    def same_as(self, other: "VerticalAxis | None") -> bool:
        return (
            other is not None
            and self.vertical == other.vertical
            and len(self.base) == len(other.base)
            and np.allclose(self.nominal[self.order], other.nominal[other.order], rtol=1e-4)
        )


def find_vertical(
    dataset: xr.Dataset, sizes: dict[str, int], grids: Sequence[xr.Dataset], label: str
) -> VerticalAxis | None:
    """`sizes` are the variable's dimensions that are neither time nor horizontal."""
    dims = [dim for dim, size in sizes.items() if size > 1]
    if len(dims) > 1:
        raise MlozError(
            f"{label} has the dimensions {', '.join(dims)} besides time and position, and only one can be "
            "vertical; select along the others, or give positions with --grid FILE"
        )
    if not dims:
        dims = [dim for dim in sizes if dim in dataset.variables and is_cf(dataset.variables[dim], "Z", "vertical")]
    if not dims:
        return None
    dim = dims[0]
    along = {str(name): v for name, v in dataset.variables.items() if v.dims == (dim,) and v.dtype.kind in "iuf"}
    coordinate = along.get(dim, xr.Variable(dim, np.arange(1, sizes[dim] + 1)))
    attributes = {name: text(coordinate, name) for name in _KEPT_ATTRIBUTES if text(coordinate, name)}
    axis = _interpret(dim, coordinate, along, dataset, grids)
    return replace(axis, coordinate=xr.Variable(dim, numbers(coordinate), attributes))


def _interpret(
    dim: str, coordinate: xr.Variable, along: dict[str, xr.Variable], dataset: xr.Dataset, grids: Sequence[xr.Dataset]
) -> VerticalAxis:
    bounds = dataset.variables.get(text(coordinate, "bounds"))
    for holder in (coordinate, *along.values(), bounds):
        if holder is not None and text(holder, "formula_terms"):
            return _hybrid(dim, coordinate, holder, [dataset, *grids])
    if dim not in along or "level_height" in along:
        # iris numbers the levels, and keeps their heights in another coordinate.
        for name, variable in along.items():
            if (axis := _plain(dim, name, variable)).vertical:
                return axis
    return _plain(dim, dim, coordinate)


def _plain(dim: str, name: str, coordinate: xr.Variable) -> VerticalAxis:
    values, units = numbers(coordinate), text(coordinate, "units")
    described = f"{text(coordinate, 'standard_name')} {text(coordinate, 'long_name')}".lower()
    counted = len(values) > 1 and bool((np.abs(np.diff(values)) == 1).all() and (values % 1 == 0).all())
    if "generalized" in described or (counted and units != "km"):
        return VerticalAxis(dim, None, values)
    if pascals := pascals_per(units):
        if "hybrid" in described:
            return VerticalAxis(dim, None, values, problem="is on hybrid levels with no formula_terms")
        return VerticalAxis(dim, "pressure", np.abs(values) * pascals)
    # xconv gives the UM's level heights in metres, but calls the unit "level".
    um_heights = name.startswith(_UM_HEIGHTS)
    if metres := metres_per(units) or (1.0 if um_heights and values.max() > 1 else None):
        return VerticalAxis(dim, "height", values * metres, over_sea=um_heights or "hybrid" in described)
    return VerticalAxis(dim, None, values, problem=f"has levels in {units!r}, neither a height nor a pressure")


def _hybrid(dim: str, coordinate: xr.Variable, holder: xr.Variable, files: Sequence[xr.Dataset]) -> VerticalAxis:
    terms: dict[str, str] = parse_cell_methods_attr(text(holder, "formula_terms"))
    numbering = numbers(coordinate)
    stored = {
        term: next((file.variables[name] for file in files if name in file.variables), None)
        for term, name in terms.items()
        if term not in ("ps", "orog")
    }
    if absent := [terms[term] for term, variable in stored.items() if variable is None]:
        return VerticalAxis(dim, None, numbering, problem=f"needs the formula terms {', '.join(absent)}")
    values = {term: _term(variable, term) for term, variable in stored.items() if variable is not None}
    if "orog" in terms and {"a", "b"} <= values.keys():
        return VerticalAxis(dim, "height", values["a"], values["b"], terms["orog"])
    if "ps" not in terms or "b" not in values or not ("ap" in values or {"a", "p0"} <= values.keys()):
        return VerticalAxis(dim, None, numbering, problem=f"has the unknown formula terms {list(terms)}")
    base, slope = values["ap"] if "ap" in values else values["a"] * values["p0"], values["b"]
    if len(base) != len(numbering):
        # CDO keeps the terms of all levels, whichever levels are selected.
        base, slope = base[numbering.astype(int) - 1], slope[numbering.astype(int) - 1]
    axis = VerticalAxis(dim, "pressure", base, slope, terms["ps"])
    in_pressure = pascals_per(text(coordinate, "units"))
    if in_pressure and (axis.nominal[-1] - axis.nominal[0]) * (abs(numbering[-1]) - abs(numbering[0])) < 0:
        # CESM2 stores its terms in the opposite order to its levels and data.
        return VerticalAxis(dim, "pressure", base[::-1], slope[::-1], terms["ps"])
    return axis


def _term(variable: xr.Variable, term: str) -> Floats:
    """In m or Pa. Terms that are given on the bounds only are averaged."""
    units = text(variable, "units")
    values = numbers(variable) * (1.0 if term == "b" else pascals_per(units) or metres_per(units) or 1.0)
    return values.mean(axis=-1) if values.ndim == 2 else values
