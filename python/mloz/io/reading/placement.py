"""The mean height or pressure of every level in every column."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import xarray as xr

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.geometry.levels import Levels, Vertical, upward
from mloz.io.reading.attributes import text
from mloz.io.reading.catalogue import Catalogue, Converter
from mloz.io.reading.field import Field
from mloz.io.reading.reader import time_mean
from mloz.io.reading.units import Conversion, metres_per, pascals_per

# Variable names and standard names, best first: full levels go before half levels.
_POSITION_FIELDS: dict[Vertical, tuple[str, ...]] = {
    "height": ("z_mc", "altitude", "geometric_height_at_full_level_center", "zg", "zfull", "z_ifc", "zghalf"),
    "pressure": ("pfull", "pres", "air_pressure"),
}
_OROGRAPHY = ("surface_altitude", "orog")


def place_levels(field: Field, catalogues: Sequence[Catalogue], wanted: Vertical | None = None) -> Field:
    """Give the field its levels, bottom first. `catalogues` are searched in order for what it lacks."""
    axis = field.pieces[0].vertical
    if axis is None:
        return field
    levels = _from_position_field(field, catalogues, wanted) if wanted not in (None, axis.vertical) else None
    if levels is None and (axis.vertical is None or axis.over_sea):
        levels = _from_position_field(field, catalogues, axis.vertical)
    if levels is None:
        if axis.vertical is None:
            raise MlozError(
                f"{field} {axis.problem}; supply the levels' heights or pressures with --grid FILE "
                "(a field such as z_mc, altitude or pfull)"
            )
        positions = np.broadcast_to(axis.base[axis.order], (len(field.grid), len(axis.base)))
        if axis.slope is not None and axis.surface is not None:
            surface = _surface(field, axis.surface, axis.vertical, catalogues)
            positions = positions + axis.slope[axis.order] * surface[:, None]
        levels = Levels(axis.vertical, positions)
    if levels.vertical == "pressure" and not (levels.positions > 0).all():
        raise MlozError(f"{field} has levels whose pressure is missing or not above zero")
    rise = np.diff(upward(levels.positions, levels.vertical), axis=1)
    if not ((rise > 0).all() or (rise < 0).all()):
        raise MlozError(f"{field} has levels that repeat, cross or have no {levels.vertical}")
    placed = replace(field, known_levels=levels)
    return placed if (rise > 0).all() else placed.at_levels(slice(None, None, -1))


def _in_si(vertical: Vertical) -> Converter:
    def convert(variable: xr.Variable, label: str) -> Conversion:
        units = text(variable, "units")
        factor = metres_per(units or "m") if vertical == "height" else pascals_per(units or "Pa")
        if factor is None:
            raise MlozError(f"{label} has the units {units!r}, which are not those of a {vertical}")
        return Conversion(units, "SI", factor, 0.0, *((-1e3, 1e6) if vertical == "height" else (0.0, 1.2e5)))

    return convert


def _mean_on(field: Field, catalogue: Catalogue, name: str, vertical: Vertical) -> Floats:
    """(level, column)"""
    found = catalogue.field(name, _in_si(vertical), within=[piece.source for piece in field.pieces])
    return time_mean(found.on(field.grid, str(field)))


def _surface(field: Field, name: str, vertical: Vertical, catalogues: Sequence[Catalogue]) -> Floats:
    alternatives = (name, *(_OROGRAPHY if vertical == "height" else ("ps", "PS", "aps", "sp")))
    for candidate in alternatives:
        for catalogue in catalogues:
            if candidate in catalogue.variables:
                surface: Floats = _mean_on(field, catalogue, candidate, vertical)[0]
                if vertical == "pressure" and not surface.min() > 2e4:
                    raise MlozError(
                        f"the surface pressure {candidate} falls to {surface.min():.4g} Pa; check its units"
                    )
                return surface
    raise MlozError(f"{field} is on hybrid levels that need {name!r}; supply its file with --grid FILE")


def _from_position_field(field: Field, catalogues: Sequence[Catalogue], wanted: Vertical | None) -> Levels | None:
    count, axis = len(field.level_order), field.pieces[0].vertical
    assert axis is not None
    for catalogue in catalogues:
        for vertical, names in _POSITION_FIELDS.items():
            if wanted not in (None, vertical):
                continue
            for name in _named(catalogue, names, min_size=count * len(field.grid)):
                positions = _mean_on(field, catalogue, name, vertical).T
                if positions.shape[1] == count + 1 and vertical == "height":
                    positions = (positions[:, 1:] + positions[:, :-1]) / 2
                if positions.shape[1] == count:
                    rising = axis.vertical is None or np.diff(upward(positions[0, [0, -1]], vertical)) > 0
                    return Levels(vertical, positions if rising else positions[:, ::-1])
    return None


def _named(catalogue: Catalogue, names: Sequence[str], min_size: int) -> list[str]:
    return [
        name
        for wanted in names
        for name, variable in catalogue.variables.items()
        if wanted in (name, text(variable, "standard_name")) and variable.ndim > 1 and variable.size >= min_size
    ]
