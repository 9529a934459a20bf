"""Finding the height or pressure of every level in every column: its time mean, and how it moves."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import xarray as xr

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.geometry.levels import Levels, Vertical, position_label, upward
from mloz.io.reading import spellings
from mloz.io.reading.attributes import numbers, text
from mloz.io.reading.catalogue import Catalogue
from mloz.io.reading.field import Field
from mloz.io.reading.level_matching import is_on_half_levels, match_levels
from mloz.io.reading.level_rules import FieldRule, FormulaRule, LevelRule
from mloz.io.reading.motion import Motion, rows_for_each_step
from mloz.io.reading.reader import survey
from mloz.io.reading.vertical import VerticalAxis, find_vertical, height_kind
from mloz.io.units import Conversion, geopotential_metres_per, metres_per, pascals_per

_POSSIBLE: dict[Vertical, tuple[float, float]] = {"height": (-2e3, 1e6), "pressure": (0.0, 1.2e5)}  # m, Pa
_LEAST_SURFACE_PRESSURE = 2e4  # Pa


class _Term(NamedTuple):
    """A variable that the levels' positions depend on."""

    mean: Floats  # (level, column)
    moving: Field | None = None
    """The variable on the data's columns, if it changes with time."""
    is_logarithm: bool = False


class Placer:
    """Gives fields their levels. What they lack is sought in the --grid files first, then in the data's."""

    def __init__(self, data: Catalogue, grids: Catalogue | None) -> None:
        self._data = data
        self._grids = [grids] if grids else []
        self._everywhere = [*self._grids, data]
        self._means: dict[tuple[object, ...], tuple[Field, Floats, bool]] = {}

    def place(self, field: Field, wanted: Vertical | None, level_field: str | None) -> Field:
        """The field with its levels, bottom first. `level_field` names the variable that holds their positions."""
        axis = field.pieces[0].vertical
        if axis is None:
            return field
        placed = self._from_named(field, axis, level_field) if level_field else self._from_any(field, axis, wanted)
        levels = placed.levels
        # Where all columns are one in memory, looking at one spares an array the size of the grid.
        distinct = levels.positions[:1] if levels.positions.strides[0] == 0 else levels.positions
        low, high = _POSSIBLE[levels.vertical]
        impossible = ~((low < distinct) & (distinct <= high))
        if impossible.any():
            where = position_label(distinct[impossible][0], levels.vertical)
            raise MlozError(f"{field} has a level at {where}, which cannot be right; check the levels' units")
        rise = np.diff(upward(distinct, levels.vertical), axis=1)
        if not ((rise > 0).all() or (rise < 0).all()):
            raise MlozError(f"{field} has levels that repeat or cross")
        return placed if (rise > 0).all() else placed.at_levels(slice(None, None, -1))

    def _from_named(self, field: Field, axis: VerticalAxis, name: str) -> Field:
        for catalogue in self._everywhere:
            if (variable := catalogue.variable(name)) is not None:
                units = text(variable, "units")
                kinds = [vertical for vertical in _POSSIBLE if units and _si_factor(units, vertical)]
                if not kinds:
                    raise MlozError(f"--level-field {name} has the units {units!r}, neither a height nor a pressure")
                return self._from_field(field, axis, catalogue, name, kinds[0])
        raise MlozError(f"--level-field {name} is in none of the files")

    def _from_any(self, field: Field, axis: VerticalAxis, wanted: Vertical | None) -> Field:
        """From a field of positions where the axis lacks something or the user gave one; or else from the axis."""
        placed = None
        if wanted not in (None, axis.vertical):
            placed = self._search(field, axis, self._everywhere, wanted, must_fit=True)
        if placed is not None:
            return placed
        if axis.vertical is None:
            placed = self._search(field, axis, self._everywhere, None, must_fit=True)
        elif axis.is_guess:
            placed = self._search(field, axis, self._grids, axis.vertical, must_fit=True)
            placed = placed or self._search(field, axis, [self._data], axis.vertical, must_fit=False)
        else:
            # A --grid file may be there for the formula's surface, or for other data, with any levels beside.
            surfaces = axis.formula.surfaces if axis.formula else ()
            keep_kind = wanted or any(self._surface_names(self._grids, *surface) for surface in surfaces)
            placed = self._search(field, axis, self._grids, axis.vertical if keep_kind else None, must_fit=False)
        return placed or self._from_axis(field, axis)

    def _search(
        self, field: Field, axis: VerticalAxis, catalogues: Sequence[Catalogue], kind: Vertical | None, must_fit: bool
    ) -> Field | None:
        """The first field of positions that fits. With `must_fit`, files that hold only others are an error."""
        for catalogue in catalogues:
            failures = []
            for name, vertical in self._candidates(axis, len(field.grid), catalogue, kind):
                try:
                    return self._from_field(field, axis, catalogue, name, vertical)
                except MlozError as failure:
                    failures.append(failure)
            if failures and must_fit:
                raise failures[0]
        return None

    def _from_axis(self, field: Field, axis: VerticalAxis) -> Field:
        if axis.vertical is None:
            raise MlozError(
                f"{field} {axis.problem}; supply the levels' heights or pressures with --grid FILE "
                "(a field such as z_mc, altitude or pfull), or name their variable with --level-field"
            )
        over_sea = axis.is_guess and axis.vertical == "height"
        # The UM's levels are taken as over the sea, until its orography is given.
        if axis.formula and (not over_sea or self._surface_names(self._everywhere, "orog", "")):
            terms = {term: self._surface(field, term, name, axis.vertical) for term, name in axis.formula.surfaces}
            logarithms = frozenset(name for name, term in terms.items() if term.is_logarithm)
            return _placed(field, axis.vertical, FormulaRule(axis.formula, axis.order, logarithms), terms)
        if over_sea and self._surface_names(self._grids, "orog", ""):
            raise MlozError(
                f"{field} has its levels' heights over the sea, but not how they follow the orography that was given; "
                "give a field of the levels' altitudes with --grid in its place"
            )
        terms = {"positions": _Term(axis.nominal[:, None])}
        if axis.above_ground:
            terms["orog"] = self._surface(field, "orog", "", "height")
        return _placed(field, axis.vertical, FieldRule(axis.order, axis.order, is_geopotential=False), terms)

    def _candidates(
        self, axis: VerticalAxis, columns: int, catalogue: Catalogue, kind: Vertical | None
    ) -> Iterator[tuple[str, Vertical]]:
        """Variables with the name, units and shape of a field of positions, best first."""
        for vertical, names in spellings.LEVEL_FIELDS:
            for name in catalogue.called(names) if kind in (None, vertical) else []:
                variable = catalogue.variables[name]
                units = text(variable, "units")
                if variable.ndim > 1:
                    has_levels = axis.dim in variable.dims or not catalogue.is_flat(name)
                else:
                    # Beside data of many columns, one profile is only a reference.
                    has_levels = variable.dims not in ((), (name,)) and (catalogue is not self._data or columns == 1)
                # A short name such as `z` or `p` needs units to vouch for it.
                if has_levels and (units or len(name) > 1) and _si_factor(units, vertical):
                    yield name, vertical

    def _from_field(
        self, field: Field, axis: VerticalAxis, catalogue: Catalogue, name: str, vertical: Vertical
    ) -> Field:
        variable = catalogue.variable(name)
        assert variable is not None
        try:
            if variable.ndim == 1:
                dataset = next(dataset for dataset in catalogue.datasets.values() if name in dataset.variables)
                own = find_vertical(dataset, {str(variable.dims[0]): variable.size}, (), (), name)
                stored = numbers(variable) * _conversion(variable, name, vertical).factor
                term = _Term(stored[own.order if own else slice(None), None])
            else:
                found, term = self._term(field, catalogue, name, vertical)
                own = found.pieces[0].vertical
            if own is None:
                raise MlozError("it has no levels")
            below, above = match_levels(axis, own, term.mean.T, vertical, is_on_half_levels(name, variable))
        except MlozError as error:
            raise MlozError(f"cannot place the levels of {field} with {name}: {error}") from error
        kind = height_kind(name, variable) if vertical == "height" else None
        terms = {"positions": term}
        if kind == "above ground":
            terms["orog"] = self._surface(field, "orog", "", "height")
        return _placed(field, vertical, FieldRule(below, above, is_geopotential=kind == "geopotential"), terms)

    def _term(self, field: Field, catalogue: Catalogue, name: str, vertical: Vertical) -> tuple[Field, _Term]:
        """The variable, and the same as a term on the field's columns. Temperature and ozone share one reading."""
        holders = catalogue.holders(name, within=[piece.source for piece in field.pieces])
        if (key := (name, *holders)) not in self._means:
            found = catalogue.field(name, lambda variable, label: _conversion(variable, label, vertical), holders)
            found.grid.find(field.grid, str(found), str(field))  # refuses another grid before anything is read
            self._means[key] = found, *survey(found)
        found, mean, varies = self._means[key]
        columns = found.grid.find(field.grid, str(found), str(field))
        moves = varies and not field.static
        if moves and catalogue is not self._data:
            # A --grid file may be of any dates. Unless it has all of the data's, its mean holds throughout.
            moves = all(len(rows) for rows in rows_for_each_step(found, field))
        return found, _Term(mean[:, columns], found.at_columns(columns) if moves else None)

    def _surface_names(self, catalogues: Sequence[Catalogue], term: str, name: str) -> list[tuple[Catalogue, str]]:
        """Where a formula's surface term may be: under its own name, or one that other models use."""
        return [
            (catalogue, found)
            for catalogue in catalogues
            for found in [name] * (name in catalogue.variables) + catalogue.called(spellings.SURFACES.get(term, ()))
            if found == name or found.lower() in spellings.LOGARITHMS_OF_PRESSURE or catalogue.is_flat(found)
        ]

    def _surface(self, field: Field, term: str, name: str, vertical: Vertical) -> _Term:
        """A term with one level, in m or Pa, or as the logarithm of Pa."""
        for catalogue, found in self._surface_names(self._everywhere, term, name):
            _, surface = self._term(field, catalogue, found, vertical)
            is_logarithm = found.lower() in spellings.LOGARITHMS_OF_PRESSURE
            least = np.exp(surface.mean[0].min()) if is_logarithm else surface.mean[0].min()
            if vertical == "pressure" and not least > _LEAST_SURFACE_PRESSURE:
                raise MlozError(f"the surface pressure {found} falls to {least:.4g} Pa; check its units")
            return surface._replace(is_logarithm=is_logarithm)
        if not name and term not in spellings.SURFACES:
            return _Term(np.zeros((1, len(field.grid))))
        raise MlozError(
            f"{field} is on levels that follow the ground, and need {name or term!r}; supply its file with --grid FILE"
        )


def _placed(field: Field, vertical: Vertical, rule: LevelRule, terms: Mapping[str, _Term]) -> Field:
    """The field with the levels that a rule gives it, in its axis's order."""
    axis = field.pieces[0].vertical
    assert axis is not None
    means = {name: term.mean[None] for name, term in terms.items()}
    positions = rule.positions(means)[0].T
    if axis.vertical:
        positions = _continued_below_ground(positions)
    levels = Levels(vertical, np.broadcast_to(positions, (len(field.grid), len(axis))))
    moving = {name: term.moving for name, term in terms.items() if term.moving}
    if not moving:
        return replace(field, known_levels=levels)
    fixed = {name: mean for name, mean in means.items() if name not in moving}
    fixed = {name: np.broadcast_to(mean, (*mean.shape[:2], len(field.grid))) for name, mean in fixed.items()}
    return replace(field, known_levels=levels, motion=Motion(rule, moving, fixed, np.arange(len(axis))))


def _si_factor(units: str, vertical: Vertical) -> float | None:
    if vertical == "pressure":
        return pascals_per(units or "Pa")
    return metres_per(units or "m") or geopotential_metres_per(units)


def _conversion(variable: xr.Variable, label: str, vertical: Vertical) -> Conversion:
    units = text(variable, "units")
    is_logarithm = label.split()[0].lower() in spellings.LOGARITHMS_OF_PRESSURE
    factor = 1.0 if is_logarithm else _si_factor(units, vertical)
    if factor is None:
        raise MlozError(f"{label} has the units {units!r}, which are not those of a {vertical}")
    return Conversion(units, "SI", factor, 0.0, *_POSSIBLE[vertical])


def _continued_below_ground(positions: Floats) -> Floats:
    """Heights on pressure levels are missing below ground. There the levels keep their usual distances."""
    if not np.isnan(positions[:, 0]).any():
        return positions
    positions = positions.copy()
    for level in reversed(range(positions.shape[1] - 1)):
        distance = positions[:, level + 1] - positions[:, level]
        if (missing := np.isnan(distance)).any() and not missing.all():
            positions[missing, level] = positions[missing, level + 1] - np.median(distance[~missing])
    return positions
