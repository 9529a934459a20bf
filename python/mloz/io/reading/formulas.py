"""The atmosphere's parametric vertical coordinates, from appendix D of the CF conventions."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import xarray as xr

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.geometry.levels import Vertical
from mloz.io.reading.attributes import constant_along, numbers, text
from mloz.io.units import metres_per, pascals_per

_HYBRID_PRESSURE = "atmosphere_hybrid_sigma_pressure_coordinate"
_HYBRID_LN_PRESSURE = "atmosphere_hybrid_sigma_ln_pressure_coordinate"
_FORMULAS: dict[str, tuple[Vertical, dict[str, str]]] = {
    _HYBRID_PRESSURE: ("pressure", {"ap": "Pa", "a": "1", "p0": "Pa", "b": "share", "ps": "surface"}),
    "atmosphere_sigma_coordinate": ("pressure", {"sigma": "share", "ptop": "Pa", "ps": "surface"}),
    "atmosphere_ln_pressure_coordinate": ("pressure", {"lev": "1", "p0": "Pa"}),
    _HYBRID_LN_PRESSURE: ("pressure", {"eta": "share", "b": "share", "p0": "Pa", "ps": "surface"}),
    "atmosphere_hybrid_height_coordinate": ("height", {"a": "m", "b": "share", "orog": "surface"}),
    "atmosphere_sleve_coordinate": (
        "height",
        {"a": "share", "b1": "share", "b2": "share", "ztop": "m", "zsurf1": "surface", "zsurf2": "surface"},
    ),
}
"""What each formula gives, and what kind of number each of its terms is."""
_STANDARD_NAMES = {"orog": "surface_altitude", "ztop": "altitude_at_top_of_atmosphere_model"}  # cf-xarray asks
_NOMINAL_SURFACE = {"pressure": 1e5, "height": 0.0}  # Pa, m
_MOST_HECTOPASCALS = 1100.0


@dataclass(frozen=True)
class Formula:
    name: str
    profiles: tuple[tuple[str, tuple[float, ...]], ...]
    """Each term that is the same in all columns, with its value on each stored level, in m or Pa."""
    surfaces: tuple[tuple[str, str], ...]
    """Each term that is a field, with its variable's name, which is empty where the file omits the term."""

    @property
    def vertical(self) -> Vertical:
        return _FORMULAS[self.name][0]

    def positions(self, surfaces: Mapping[str, Floats]) -> Floats:
        """(time, stored level, column), from each surface term's (time, column) values in m or Pa."""
        from cf_xarray.parametric import TRANSFORM_FROM_STDNAME

        arrays = {term: xr.DataArray(np.array(values), dims="level") for term, values in self.profiles}
        for term, values in zip(surfaces, np.broadcast_arrays(*surfaces.values()), strict=True):
            arrays[term] = xr.DataArray(values, dims=("time", "column"))
        terms = {term: array.assign_attrs(standard_name=_STANDARD_NAMES.get(term)) for term, array in arrays.items()}
        if self.name == _HYBRID_LN_PRESSURE:  # the one that cf-xarray lacks
            decoded = terms["p0"] * terms["eta"] * (terms["ps"] / terms["p0"]) ** terms["b"]
        else:
            decoded = TRANSFORM_FROM_STDNAME[self.name].from_terms(terms).decode()
        return decoded.transpose("time", "level", "column").values if surfaces else decoded.values[None, :, None]


@lru_cache(maxsize=16)
def nominal_positions(formula: Formula) -> Floats:
    """(stored level,) over the sea. The files of an archive all ask for the same."""
    surface = np.array([[_NOMINAL_SURFACE[formula.vertical]]])
    return np.asarray(formula.positions({term: surface for term, _ in formula.surfaces})[0, :, 0])


def parse_terms(attribute: str) -> dict[str, str]:
    return {term.lower(): name for term, name in re.findall(r"(\w+)\s*:\s*([^\s,]+)", attribute)}


def read_formula(
    terms: Mapping[str, str],
    standard_name: str,
    axis: xr.Variable,
    files: Sequence[xr.Dataset],
    time_dims: Collection[str],
) -> Formula:
    """`terms` name variables in `files`, and `axis` is the data's coordinate. Errors go after the data's name."""
    fitting = [name for name, (_, kinds) in _FORMULAS.items() if terms.keys() <= kinds.keys()]
    if not fitting or not terms:
        raise MlozError(f"has the unknown formula terms {list(terms)}")
    name = standard_name if standard_name in fitting else fitting[0]
    kinds = _FORMULAS[name][1]
    variables = {}
    for term, variable_name in terms.items():
        if kinds[term] != "surface":
            found = next((file.variables[variable_name] for file in files if variable_name in file.variables), None)
            if found is None:
                raise MlozError(f"needs the formula term {variable_name}")
            variables[term] = _profile(found, variable_name, str(axis.dims[0]), time_dims)
    if name == _HYBRID_PRESSURE:
        variables, kinds = _with_pressure_term(variables), {"ap": "Pa", "b": "share", "ps": "surface"}
    values = {term: _in_si(variable, kinds[term], terms.get(term, term)) for term, variable in variables.items()}
    values = _on_levels(values, axis, shares_dim=any(variable.dims == axis.dims for variable in variables.values()))
    # CF takes an omitted term as zero.
    profiles = [(term, values.get(term, np.zeros(axis.size))) for term, kind in kinds.items() if kind != "surface"]
    surfaces = [(term, terms.get(term, "")) for term, kind in kinds.items() if kind == "surface"]
    return Formula(name, tuple((term, tuple(profile.tolist())) for term, profile in profiles), tuple(surfaces))


def _profile(variable: xr.Variable, name: str, level_dim: str, time_dims: Collection[str]) -> xr.Variable:
    """One number, or one for each level. Terms that are given on the bounds only are averaged."""
    fixed = constant_along(variable, [*time_dims, "time"])
    if fixed is None:
        raise MlozError(f"has a formula term, {name}, that changes with time")
    profile = xr.Variable(fixed.dims, numbers(fixed), {"units": text(fixed, "units")})
    if profile.ndim > 1:
        small = [dim for dim, size in profile.sizes.items() if size <= 2 and dim != level_dim]
        profile = profile.mean(small, keep_attrs=True, skipna=False)
    if profile.ndim > 1 or not np.isfinite(profile.values).all():
        raise MlozError(f"has a formula term, {name}, that is not one number for each level")
    return profile


def _with_pressure_term(variables: Mapping[str, xr.Variable]) -> dict[str, xr.Variable]:
    """`ap` in place of `a` and `p0`. Many files name both, though their `a` already includes `p0`."""
    a, p0, ap = (variables.get(term) for term in ("a", "p0", "ap"))
    if ap is None and a is not None:
        is_share = not pascals_per(text(a, "units")) and np.abs(a.values).max() <= 1.01
        ap = xr.Variable(a.dims, a.values * p0.values, p0.attrs) if is_share and p0 is not None else a
    return {term: variable for term, variable in (("ap", ap), ("b", variables.get("b"))) if variable is not None}


def _in_si(variable: xr.Variable, kind: str, name: str) -> Floats:
    values: Floats = np.atleast_1d(variable.values)
    units, largest = text(variable, "units"), np.abs(values).max()
    if kind == "share" and largest > 1.1:
        raise MlozError(f"has a formula term, {name}, that reaches {largest:.4g} but should lie from 0 to 1")
    if kind in ("share", "1") or largest == 0:
        return values
    factor = pascals_per(units) if kind == "Pa" else metres_per(units)
    # Without units, only numbers too large for hPa or km can be told to be in Pa or m.
    if units in ("", "1", "level") and largest > (_MOST_HECTOPASCALS if kind == "Pa" else 200):
        factor = 1.0
    if factor is None:
        raise MlozError(f"has a formula term, {name}, whose units {units!r} do not say how it converts to {kind}")
    return values * factor


def _on_levels(terms: dict[str, Floats], axis: xr.Variable, shares_dim: bool) -> dict[str, Floats]:
    """Each term's values on the data's own levels."""
    labels, count = numbers(axis), max(map(len, terms.values()), default=1)
    if any(len(values) not in (1, count) for values in terms.values()):
        raise MlozError("has formula terms of different lengths")
    terms = {term: np.broadcast_to(values, axis.size if count == 1 else count) for term, values in terms.items()}
    if shares_dim or count == 1:
        return terms
    is_numbered = bool((labels % 1 == 0).all() and labels.min() >= 1 and labels.max() <= count)
    if "b" in terms and terms["b"].max() == 1 and count == (labels.max() if is_numbered else axis.size) + 1:
        # They include the ground, so they are the half levels between the data's.
        terms, count = {term: (values[1:] + values[:-1]) / 2 for term, values in terms.items()}, count - 1
    if is_numbered:
        # CDO keeps the terms of all levels, whichever are selected. Level 1 is the top, unless the axis says not.
        weight = terms.get("b", np.zeros(count))
        is_reversed = weight[0] != weight[-1] and (weight[0] > weight[-1]) != (text(axis, "positive") == "up")
        return {term: values[:: -1 if is_reversed else 1][labels.astype(int) - 1] for term, values in terms.items()}
    if count != axis.size:
        raise MlozError(f"has {axis.size} levels, but formula terms for {count}")
    return terms
