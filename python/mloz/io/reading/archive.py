"""A user's model output: any number of files, from which temperature and ozone are found by name."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import xarray as xr

from mloz.errors import MlozError
from mloz.geometry.levels import Vertical, upward
from mloz.io.reading import names
from mloz.io.reading.attributes import text
from mloz.io.reading.catalogue import Catalogue, Converter, as_stored
from mloz.io.reading.field import Field
from mloz.io.reading.options import ReadOptions
from mloz.io.reading.placement import Placer
from mloz.io.reading.reader import Reader
from mloz.io.reading.sources import Inputs, find_sources, open_metadata
from mloz.io.units import Conversion, ozone_conversion, temperature_conversion
from mloz.runtime.memory import reuse_freed_blocks

_OZONE_LAYER = {"height": (20e3, 45e3), "pressure": (50e2, 2e2)}


class Archive:
    def __init__(self, inputs: Inputs, options: ReadOptions | None = None, memory: int | None = None) -> None:
        """`memory` is the caller's budget in bytes. A grid whose positions alone exceed it is refused."""
        self.options = options or ReadOptions()
        sources, grid_sources = (
            find_sources(inputs),
            find_sources([] if self.options.grid is None else self.options.grid),
        )
        if not sources:
            raise MlozError("no input files were given")
        self.paths = [source.origin for source in (*sources, *grid_sources) if isinstance(source.origin, Path)]
        reuse_freed_blocks()
        grids = open_metadata(grid_sources)
        self.catalogue = Catalogue(open_metadata(sources), grids, self.options, memory)
        # Heights in a grid file hold for any period.
        grid_catalogue = Catalogue(grids, grids, replace(self.options, period=None), memory) if grids else None
        self._placer = Placer(self.catalogue, grid_catalogue)

    def holds(self, quantity: names.Quantity) -> bool:
        return bool(getattr(self.options, quantity.noun) or names.candidates(quantity, self.catalogue.variables))

    def field(self, name: str, converter: Converter = as_stored, vertical: Vertical | None = None) -> Field:
        """Any variable, by default in the units it is stored in.

        `vertical` is the kind of level to give it where the files hold both heights and pressures.
        """
        field = self.catalogue.field(name, converter)
        return self._placer.place(field, vertical, self._level_field_for(name, field))

    def lowest_level(self, name: str, converter: Converter = as_stored) -> Field:
        """Any variable, on the level nearest the ground. An axis that says which way is up needs no positions."""
        field = self.catalogue.field(name, converter)
        axis = field.pieces[0].vertical
        if axis is None or len(axis) == 1:
            return field
        if axis.rises is None or self.options.level_field:
            return self.field(name, converter).at_levels(slice(1))
        return field.at_levels(slice(1) if axis.rises else slice(-1, None))

    def temperature(self, vertical: Vertical | None = None) -> Field:
        """In K."""
        return self._series(
            names.TEMPERATURE, lambda variable, label: temperature_conversion(text(variable, "units"), label), vertical
        )

    def ozone(self, vertical: Vertical | None = None) -> Field:
        """In mol/mol. Exactly 0 aloft is a gap: retrievals write it in the polar night, and models in a halo."""
        field = self._series(names.OZONE, self.ozone_conversion, vertical)
        _refuse_too_little_ozone(field)
        return replace(field, zero_is_gap=field.known_levels is not None)

    def ozone_conversion(self, variable: xr.Variable, label: str) -> Conversion:
        described = f"{text(variable, 'standard_name')} {text(variable, 'long_name')}"
        return ozone_conversion(text(variable, "units"), described, self.options.ozone_units, label)

    def _series(self, quantity: names.Quantity, converter: Converter, vertical: Vertical | None) -> Field:
        given = getattr(self.options, quantity.noun)
        name = names.choose(quantity, given, self.catalogue.variables, str(self.catalogue))
        field = self.field(name, converter, vertical)
        if field.static:
            raise MlozError(f"{field} has no time axis")
        self._refuse_contradicted_stamp(field)
        _refuse_mislabelled_levels(field)
        return field

    def _level_field_for(self, name: str, field: Field) -> str | None:
        """--level-field is for the temperature. It places another variable too, unless that has levels of its own."""
        axis, named = field.pieces[0].vertical, self.options.level_field
        if named is None or axis is None or axis.vertical is None or axis.is_guess:
            return named
        temperatures = [self.options.temperature or "", *names.candidates(names.TEMPERATURE, self.catalogue.variables)]
        others = [v for other in temperatures if other != name and (v := self.catalogue.variable(other)) is not None]
        return None if others and all(v.sizes.get(axis.dim) != len(axis) for v in others) else named

    def _refuse_contradicted_stamp(self, field: Field) -> None:
        """--stamp is for files without bounds. Where all have them, it must not say the opposite."""
        stamp = self.options.stamp
        if stamp is None:
            return
        opposite = field.times.bounds[:, 0 if stamp == "end" else 1]
        if (field.records.stamps == opposite).all() and all(a.bounds is not None for a in self.catalogue.time_axes):
            raise MlozError(f"--stamp {stamp} contradicts the time bounds of {field}; leave it out, or remove them")


def _refuse_mislabelled_levels(field: Field) -> None:
    """Hectopascals labelled as Pa, or kilometres as m, are possible one by one, but not as a column."""
    levels = field.known_levels
    if levels is None or len(levels) < 4:
        return
    column = levels.positions[0]
    in_hectopascals = levels.vertical == "pressure" and 800 <= column[0] <= 1100 and column[1] > 0.8 * column[0]
    if in_hectopascals or (levels.vertical == "height" and column[-1] < 200):
        raise MlozError(f"{field} has {levels.describe()}, which cannot be right; check the levels' units")


def _refuse_too_little_ozone(field: Field) -> None:
    """Mole fractions that are labelled ppmv pass any upper limit, so look at one step of each unit."""
    if field.known_levels is None:
        return
    vertical = field.levels.vertical
    low, high = upward(np.array(_OZONE_LAYER[vertical]), vertical)
    height = upward(field.levels.positions[len(field.grid) // 2], vertical)
    least = 1e-7 if ((low <= height) & (height <= high)).any() else 1e-10
    unit_of = [piece.conversion for piece in field.pieces]
    for conversion in set(unit_of):
        rows = np.flatnonzero(np.array([unit == conversion for unit in unit_of])[field.records.piece[:, 0]])
        sample = field.at_columns(slice(len(field.grid) // 2, len(field.grid) // 2 + 256))
        with Reader(sample) as reader:
            values = reader.read(rows[-1:])
        if values.size and (peak := np.fmax.reduce(values, axis=None)) < least:
            piece = field.pieces[field.records.piece[rows[-1], 0]]
            raise MlozError(
                f"{piece} reaches only {peak / conversion.factor:.3g}, which cannot be right for ozone in "
                f"{conversion.stored_units!r}; state its units with --ozone-units"
            )
