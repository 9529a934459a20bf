"""The mean height or pressure of every level in every column."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import xarray as xr

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.geometry.levels import Levels, Vertical, position_label, upward
from mloz.io.reading import spellings
from mloz.io.reading.attributes import numbers, text
from mloz.io.reading.catalogue import Catalogue
from mloz.io.reading.field import Field
from mloz.io.reading.level_matching import is_on_half_levels, on_levels_of
from mloz.io.reading.reader import time_mean
from mloz.io.reading.units import Conversion, geopotential_metres_per, metres_per, pascals_per
from mloz.io.reading.vertical import VerticalAxis, altitude_of, find_vertical, height_kind

_POSSIBLE: dict[Vertical, tuple[float, float]] = {"height": (-2e3, 1e6), "pressure": (0.0, 1.2e5)}  # m, Pa
_LEAST_SURFACE_PRESSURE = 2e4  # Pa


class Placer:
    """Gives fields their levels. What they lack is sought in the --grid files first, then in the data's."""

    def __init__(self, data: Catalogue, grids: Catalogue | None) -> None:
        self._grids = [grids] if grids else []
        self._everywhere = [*self._grids, data]
        self._means: dict[tuple[object, ...], tuple[Field, Floats]] = {}

    def place(self, field: Field, wanted: Vertical | None, level_field: str | None) -> Field:
        """The field with its levels, bottom first. `level_field` names the variable that holds their positions."""
        axis = field.pieces[0].vertical
        if axis is None:
            return field
        levels = self._from_named(field, axis, level_field) if level_field else self._from_any(field, axis, wanted)
        # Where all columns are one in memory, looking at one spares an array the size of the grid.
        distinct = levels.positions[:1] if levels.positions.strides[0] == 0 else levels.positions
        low, high = _POSSIBLE[levels.vertical]
        if impossible := distinct[~((low < distinct) & (distinct <= high))].tolist()[:1]:
            where = position_label(impossible[0], levels.vertical)
            raise MlozError(f"{field} has a level at {where}, which cannot be right; check the levels' units")
        rise = np.diff(upward(distinct, levels.vertical), axis=1)
        if not ((rise > 0).all() or (rise < 0).all()):
            raise MlozError(f"{field} has levels that repeat or cross")
        placed = replace(field, known_levels=levels)
        return placed if (rise > 0).all() else placed.at_levels(slice(None, None, -1))

    def _from_named(self, field: Field, axis: VerticalAxis, name: str) -> Levels:
        for catalogue in self._everywhere:
            if (variable := catalogue.variable(name)) is not None:
                units = text(variable, "units")
                kinds = [vertical for vertical in _POSSIBLE if units and _si_factor(units, vertical)]
                if not kinds:
                    raise MlozError(f"--level-field {name} has the units {units!r}, neither a height nor a pressure")
                return self._from_field(field, axis, catalogue, name, kinds[0])
        raise MlozError(f"--level-field {name} is in none of the files")

    def _from_any(self, field: Field, axis: VerticalAxis, wanted: Vertical | None) -> Levels:
        failures = []
        is_enough = axis.vertical is not None and not axis.is_guess and wanted in (None, axis.vertical)
        # Heights that the user gave with --grid beat the axis, unless that file is there for the formula's sake.
        for_formula = axis.formula and any(self._surface_names(self._grids, *pair) for pair in axis.formula.surfaces)
        if is_enough:
            kinds = [axis.vertical if wanted or for_formula else None]
        else:
            kinds = [wanted] * bool(wanted) + [
                axis.vertical if axis.formula is None or axis.vertical == "height" else None
            ]
        for kind in kinds:
            for catalogue, name, vertical in self._candidates(
                field, self._grids if is_enough else self._everywhere, kind
            ):
                try:
                    return self._from_field(field, axis, catalogue, name, vertical)
                except MlozError as failure:
                    failures.append(failure)
            # With no field of the wanted kind, the axis will do.
            if failures and not is_enough and (axis.formula is None or kind != axis.vertical):
                raise failures[0]
        return self._from_axis(field, axis)

    def _from_axis(self, field: Field, axis: VerticalAxis) -> Levels:
        if axis.vertical is None:
            raise MlozError(
                f"{field} {axis.problem}; supply the levels' heights or pressures with --grid FILE "
                "(a field such as z_mc, altitude or pfull), or name their variable with --level-field"
            )
        over_sea = axis.is_guess and axis.vertical == "height"
        if axis.formula and not (over_sea and not self._surface_names(self._everywhere, "orog", "")):
            surfaces = {term: self._surface(field, term, name, axis.vertical) for term, name in axis.formula.surfaces}
            positions = axis.formula.positions(surfaces)[:, axis.order]
        elif over_sea and self._surface_names(self._grids, "orog", ""):
            raise MlozError(
                f"{field} has its levels' heights over the sea, but not how they follow the orography that was given; "
                "give a field of the levels' altitudes with --grid in its place"
            )
        else:
            positions = axis.nominal[None, axis.order]
            if axis.above_ground:
                positions = positions + self._surface(field, "orog", "", "height")[:, None]
        return Levels(axis.vertical, np.broadcast_to(positions, (len(field.grid), len(axis))))

    def _candidates(
        self, field: Field, catalogues: Sequence[Catalogue], kind: Vertical | None
    ) -> Iterator[tuple[Catalogue, str, Vertical]]:
        """Variables with the name, units and size of a field of positions, best first."""
        count = len(field.level_order)
        for catalogue in catalogues:
            for vertical, names in spellings.LEVEL_FIELDS:
                for name in catalogue.called(names) if kind in (None, vertical) else []:
                    variable = catalogue.variables[name]
                    units = text(variable, "units")
                    is_profile = catalogue in self._grids and variable.ndim == 1 and variable.dims != (name,)
                    is_field = variable.ndim > 1 and variable.size >= count * len(field.grid)
                    is_deep = any(count <= size != len(field.grid) or size == count for size in variable.shape)
                    # A short name such as `z` or `p` needs units to vouch for it.
                    if (
                        (is_field or is_profile)
                        and is_deep
                        and (units or len(name) > 1)
                        and _si_factor(units, vertical)
                    ):
                        yield catalogue, name, vertical

    def _from_field(
        self, field: Field, axis: VerticalAxis, catalogue: Catalogue, name: str, vertical: Vertical
    ) -> Levels:
        variable = catalogue.variable(name)
        assert variable is not None
        try:
            if variable.ndim == 1:
                dataset = next(dataset for dataset in catalogue.datasets.values() if name in dataset.variables)
                own = find_vertical(dataset, {str(variable.dims[0]): variable.size}, (), (), name)
                stored = numbers(variable) * _conversion(variable, name, vertical).factor
                mean = stored[own.order if own else slice(None), None]
            else:
                found, mean = self._mean(field, catalogue, name, vertical)
                own = found.pieces[0].vertical
            if own is None:
                raise MlozError("it has no levels")
            positions = on_levels_of(axis, own, mean.T, vertical, is_on_half_levels(name, variable))
        except MlozError as error:
            raise MlozError(f"cannot place the levels of {field} with {name}: {error}") from error
        if vertical == "height" and (kind := height_kind(name, variable)) == "geopotential":
            positions = altitude_of(positions)
        elif vertical == "height" and kind == "above ground":
            positions = positions + self._surface(field, "orog", "", "height")[:, None]
        if axis.vertical:
            positions = _continued_below_ground(positions)
        return Levels(vertical, np.broadcast_to(positions, (len(field.grid), len(axis))))

    def _mean(self, field: Field, catalogue: Catalogue, name: str, vertical: Vertical) -> tuple[Field, Floats]:
        """The variable, and its (level, column) mean on the field's columns. Temperature and ozone share one."""
        holders = catalogue.holders(name, within=[piece.source for piece in field.pieces])
        if (key := (name, *holders)) not in self._means:
            found = catalogue.field(name, lambda variable, label: _conversion(variable, label, vertical), holders)
            found.grid.find(field.grid, str(found), str(field))  # refuses another grid before anything is read
            self._means[key] = found, time_mean(found)
        found, mean = self._means[key]
        return found, mean[:, found.grid.find(field.grid, str(found), str(field))]

    def _surface_names(self, catalogues: Sequence[Catalogue], term: str, name: str) -> list[tuple[Catalogue, str]]:
        """Where a formula's surface term may be: under its own name, or one that other models use."""
        return [
            (catalogue, found)
            for catalogue in catalogues
            for found in [name] * (name in catalogue.variables) + catalogue.called(spellings.SURFACES.get(term, ()))
            if found == name or found.lower() in spellings.LOGARITHMS_OF_PRESSURE or catalogue.is_flat(found)
        ]

    def _surface(self, field: Field, term: str, name: str, vertical: Vertical) -> Floats:
        """(column,) in m or Pa."""
        for catalogue, found in self._surface_names(self._everywhere, term, name):
            surface: Floats = self._mean(field, catalogue, found, vertical)[1][0]
            if found.lower() in spellings.LOGARITHMS_OF_PRESSURE:
                surface = np.exp(surface)
            if vertical == "pressure" and not surface.min() > _LEAST_SURFACE_PRESSURE:
                raise MlozError(f"the surface pressure {found} falls to {surface.min():.4g} Pa; check its units")
            return surface
        if not name and term not in spellings.SURFACES:
            return np.zeros(len(field.grid))
        raise MlozError(
            f"{field} is on levels that follow the ground, and need {name or term!r}; supply its file with --grid FILE"
        )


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
