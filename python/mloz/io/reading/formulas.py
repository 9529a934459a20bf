"""The atmosphere's parametric vertical coordinates, from appendix D of the CF conventions."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
import xarray as xr
from cf_xarray.parametric import TRANSFORM_FROM_STDNAME

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.geometry.levels import Vertical
from mloz.io import cf
from mloz.io.units import metres_per, pascals_per

TermKind = Literal["Pa", "m", "number", "fraction", "surface"]
"""A surface is a field, such as the surface pressure. The other kinds are the same in every column."""


class _Definition(NamedTuple):
    vertical: Vertical
    terms: dict[str, TermKind]


_HYBRID_LN_PRESSURE = "atmosphere_hybrid_sigma_ln_pressure_coordinate"
_DEFINITIONS = {
    cf.HYBRID_PRESSURE: _Definition(
        "pressure", {"ap": "Pa", "a": "number", "p0": "Pa", "b": "fraction", "ps": "surface"}
    ),
    "atmosphere_sigma_coordinate": _Definition("pressure", {"sigma": "fraction", "ptop": "Pa", "ps": "surface"}),
    "atmosphere_ln_pressure_coordinate": _Definition("pressure", {"lev": "number", "p0": "Pa"}),
    _HYBRID_LN_PRESSURE: _Definition("pressure", {"eta": "fraction", "b": "fraction", "p0": "Pa", "ps": "surface"}),
    cf.HYBRID_HEIGHT: _Definition("height", {"a": "m", "b": "fraction", "orog": "surface"}),
    "atmosphere_sleve_coordinate": _Definition(
        "height",
        {"a": "fraction", "b1": "fraction", "b2": "fraction", "ztop": "m", "zsurf1": "surface", "zsurf2": "surface"},
    ),
}
# cf-xarray wants these terms to have standard names.
_STANDARD_NAMES = {"orog": "surface_altitude", "ztop": "altitude_at_top_of_atmosphere_model"}
_SEA_SURFACE = {"pressure": 1e5, "height": 0.0}  # Pa, m
# A term without units that exceeds these cannot be in hPa or km, and so is in Pa or m.
_MAX_IN_LARGER_UNIT = {"Pa": 1100.0, "m": 200.0}


@dataclass(frozen=True)
class Formula:
    """A parametric coordinate with the values of its terms. It holds tuples, so that it can be hashed."""

    standard_name: str
    profiles: tuple[tuple[str, tuple[float, ...]], ...]
    """Each term that is the same in all columns, with its value on each stored level, in m or Pa."""
    surfaces: tuple[tuple[str, str], ...]
    """Each term that is a field, with its variable's name, which is empty where the file omits the term."""

    @property
    def vertical(self) -> Vertical:
        """Whether the formula gives heights or pressures."""
        return _DEFINITIONS[self.standard_name].vertical

    def positions(self, surfaces: Mapping[str, Floats]) -> Floats:
        """Return (time, stored level, column) positions, from each surface's (time, column) values in m or Pa."""
        terms = {term: xr.DataArray(np.array(values), dims="level") for term, values in self.profiles}
        for term, values in zip(surfaces, np.broadcast_arrays(*surfaces.values()), strict=True):
            terms[term] = xr.DataArray(values, dims=("time", "column"))
        for term, array in terms.items():
            array.attrs["standard_name"] = _STANDARD_NAMES.get(term)

        if self.standard_name == _HYBRID_LN_PRESSURE:  # the one that cf-xarray lacks
            positions = terms["p0"] * terms["eta"] * (terms["ps"] / terms["p0"]) ** terms["b"]
        else:
            positions = TRANSFORM_FROM_STDNAME[self.standard_name].from_terms(terms).decode()
        if not surfaces:
            return positions.values[None, :, None]
        return positions.transpose("time", "level", "column").values


@lru_cache(maxsize=16)
def nominal_positions(formula: Formula) -> Floats:
    """Return the (stored level,) positions over the sea. The files of an archive all ask for the same."""
    surface = np.array([[_SEA_SURFACE[formula.vertical]]])
    return np.asarray(formula.positions({term: surface for term, _ in formula.surfaces})[0, :, 0])


def read_formula(
    terms: Mapping[str, str],
    standard_name: str,
    axis: xr.Variable,
    files: Sequence[xr.Dataset],
    time_dims: Collection[str],
) -> Formula:
    """Return the formula whose `terms` name variables in `files`, on the levels of the data's `axis`.

    The message of an error continues a sentence that begins with the data's name.
    """
    standard_name = _which_formula(terms, standard_name, files)
    kinds = _DEFINITIONS[standard_name].terms
    level_dim = str(axis.dims[0])
    stored = {}
    for term, name in terms.items():
        if kinds[term] != "surface":
            stored[term] = _profile(_find_term(name, files, level_dim), name, level_dim, time_dims)
    if standard_name == cf.HYBRID_PRESSURE:
        stored = _with_pressure_term(stored)
        kinds = {"ap": "Pa", "b": "fraction", "ps": "surface"}

    values = {}
    for term, variable in stored.items():
        values[term] = _in_si_units(variable, kinds[term], terms.get(term) or terms["a"])
    shares_dim = any(variable.dims == axis.dims for variable in stored.values())
    values = _on_data_levels(values, axis, shares_dim)

    profiles = []
    surfaces = []
    for term, kind in kinds.items():
        if kind == "surface":
            surfaces.append((term, terms.get(term, "")))
        else:
            profile = values.get(term, np.zeros(axis.size))  # CF takes an omitted term as zero
            profiles.append((term, tuple(profile.tolist())))
    return Formula(standard_name, tuple(profiles), tuple(surfaces))


def _which_formula(terms: Mapping[str, str], standard_name: str, files: Sequence[xr.Dataset]) -> str:
    """Return the standard name of the formula that has these terms. Many files give another name, or none."""
    fitting = [name for name, definition in _DEFINITIONS.items() if terms.keys() <= definition.terms.keys()]
    if not fitting or not terms:
        raise MlozError(f"has the unknown formula terms {list(terms)}")
    if standard_name in fitting:
        return standard_name
    # Hybrid heights and hybrid pressures both have terms `a` and `b`, but only the first have `a` in metres.
    if cf.HYBRID_HEIGHT in fitting and "a" in terms:
        for file in files:
            if terms["a"] in file.variables and metres_per(cf.text(file.variables[terms["a"]], "units")):
                return cf.HYBRID_HEIGHT
    return fitting[0]


def _find_term(name: str, files: Sequence[xr.Dataset], level_dim: str) -> xr.Variable:
    for file in files:
        if name in file.variables:
            return file.variables[name]
    raise MlozError(
        f"needs the formula term {name} (if it was renamed, see --attribute '{level_dim}:formula_terms=TERMS')"
    )


def _profile(variable: xr.Variable, name: str, level_dim: str, time_dims: Collection[str]) -> xr.Variable:
    """Return a term as one number, or one for each level. A term on the levels' bounds is averaged."""
    fixed = cf.constant_along(variable, [*time_dims, "time"])
    if fixed is None:
        raise MlozError(f"has a formula term, {name}, that changes with time")
    profile = xr.Variable(fixed.dims, cf.numbers(fixed), {"units": cf.text(fixed, "units")})
    if profile.ndim > 1:
        bounds_dims = [dim for dim, size in profile.sizes.items() if size <= 2 and dim != level_dim]
        profile = profile.mean(bounds_dims, keep_attrs=True, skipna=False)
    if profile.ndim > 1 or not np.isfinite(profile.values).all():
        raise MlozError(f"has a formula term, {name}, that is not one number for each level")
    return profile


def _with_pressure_term(terms: Mapping[str, xr.Variable]) -> dict[str, xr.Variable]:
    """Return the terms of p = ap + b ps, for those of either form of hybrid pressure."""
    converted = {term: terms[term] for term in ("ap", "b") if term in terms}
    if "ap" not in terms and "a" in terms:
        a = terms["a"]
        # Many files name `p0` though their `a` includes it already, which its units or its size then show.
        is_fraction = not pascals_per(cf.text(a, "units")) and np.abs(a.values).max() <= 1.01
        converted["ap"] = a
        if is_fraction and "p0" in terms:
            converted["ap"] = xr.Variable(a.dims, a.values * terms["p0"].values, terms["p0"].attrs)
    return converted


def _in_si_units(variable: xr.Variable, kind: TermKind, name: str) -> Floats:
    """Return a term's values, in Pa or m if it is a pressure or a height."""
    values: Floats = np.atleast_1d(variable.values)
    largest = np.abs(values).max()
    if kind == "fraction" and largest > 1.1:
        raise MlozError(f"has a formula term, {name}, that reaches {largest:.4g} but should lie from 0 to 1")
    if kind in ("fraction", "number") or largest == 0:
        return values
    units = cf.text(variable, "units")
    if units in ("", "1", "level") and largest > _MAX_IN_LARGER_UNIT[kind]:
        return values
    factor = pascals_per(units) if kind == "Pa" else metres_per(units)
    if factor is None:
        raise MlozError(
            f"has a formula term, {name}, whose units {units!r} do not say how it converts to {kind} "
            f"(see --attribute {name}:units=UNITS)"
        )
    return values * factor


def _on_data_levels(terms: dict[str, Floats], axis: xr.Variable, shares_dim: bool) -> dict[str, Floats]:
    """Return each term's values on the data's own levels.

    Terms on a dimension of their own may be given for the half levels, or for all of the model's levels where the
    data holds only some.
    """
    count = max(map(len, terms.values()), default=1)
    if any(len(values) not in (1, count) for values in terms.values()):
        raise MlozError("has formula terms of different lengths")
    if shares_dim or count == 1:
        return {term: np.broadcast_to(values, axis.size) for term, values in terms.items()}
    terms = {term: np.broadcast_to(values, count) for term, values in terms.items()}

    labels = cf.numbers(axis)
    is_numbered = not (labels % 1).any() and labels.min() >= 1 and labels.max() <= count
    full_levels = labels.max() if is_numbered else axis.size
    includes_ground = "b" in terms and terms["b"].max() == 1
    if includes_ground and count == full_levels + 1:
        terms = {term: (values[1:] + values[:-1]) / 2 for term, values in terms.items()}
        count -= 1
    if not is_numbered:
        if count != axis.size:
            raise MlozError(f"has {axis.size} levels, but formula terms for {count}")
        return terms

    # Level 1 is the top, unless the axis says otherwise. The weight `b` of the surface shows the terms' own order.
    indices = labels.astype(int) - 1
    b = terms.get("b", np.zeros(count))
    terms_start_at_ground = b[0] > b[-1]
    numbers_start_at_ground = cf.text(axis, "positive") == "up"
    if b[0] != b[-1] and terms_start_at_ground != numbers_start_at_ground:
        indices = count - 1 - indices
    return {term: values[indices] for term, values in terms.items()}
