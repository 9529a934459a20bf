"""A user's model output: any number of files, from which temperature and ozone are found by name."""

from pathlib import Path

import numpy as np
import xarray as xr

from mloz.errors import MlozError
from mloz.geometry.levels import Vertical, upward
from mloz.io.reading import names
from mloz.io.reading.attributes import text
from mloz.io.reading.catalogue import Catalogue, Converter, as_stored, open_metadata
from mloz.io.reading.field import Field
from mloz.io.reading.options import ReadOptions
from mloz.io.reading.placement import place_levels
from mloz.io.reading.reader import Reader
from mloz.io.reading.sources import Inputs, find_sources
from mloz.io.reading.units import Conversion, ozone_conversion, temperature_conversion

_OZONE_LAYER = {"height": (20e3, 45e3), "pressure": (50e2, 2e2)}


class Archive:
    def __init__(self, inputs: Inputs, options: ReadOptions | None = None) -> None:
        self.options = options or ReadOptions()
        sources, grid_sources = find_sources(inputs), find_sources(self.options.grid or [])
        if not sources:
            raise MlozError("no input files were given")
        self.paths = [source.origin for source in (*sources, *grid_sources) if isinstance(source.origin, Path)]
        grids = {source: open_metadata(source) for source in grid_sources}
        self.catalogue = Catalogue({source: open_metadata(source) for source in sources}, grids, self.options)
        # Heights in a grid file hold for any period.
        self._lookups = [Catalogue(grids, grids, ReadOptions())] if grids else []
        self._lookups.append(self.catalogue)

    def holds(self, quantity: names.Quantity) -> bool:
        return bool(getattr(self.options, quantity.noun) or names.candidates(quantity, self.catalogue.variables))

    def field(self, name: str, converter: Converter = as_stored, vertical: Vertical | None = None) -> Field:
        """Any variable, by default in the units it is stored in.

        `vertical` is the kind of level to give it where the files hold both heights and pressures.
        """
        return place_levels(self.catalogue.field(name, converter), self._lookups, vertical)

    def temperature(self, vertical: Vertical | None = None) -> Field:
        """In K."""
        return self._series(
            names.TEMPERATURE, lambda variable, label: temperature_conversion(text(variable, "units"), label), vertical
        )

    def ozone(self, vertical: Vertical | None = None) -> Field:
        """In mol/mol."""
        field = self._series(names.OZONE, self.ozone_conversion, vertical)
        _refuse_too_little_ozone(field)
        return field

    def ozone_conversion(self, variable: xr.Variable, label: str) -> Conversion:
        described = f"{text(variable, 'standard_name')} {text(variable, 'long_name')}"
        return ozone_conversion(text(variable, "units"), described, self.options.ozone_units, label)

    def _series(self, quantity: names.Quantity, converter: Converter, vertical: Vertical | None) -> Field:
        given = getattr(self.options, quantity.noun)
        name = names.choose(quantity, given, self.catalogue.variables, str(self.catalogue))
        field = self.field(name, converter, vertical)
        if field.static:
            raise MlozError(f"{field} has no time axis")
        return field


def _refuse_too_little_ozone(field: Field) -> None:
    """Mole fractions that are labelled ppmv pass any upper limit, so look at one step of each unit."""
    if field.known_levels is None:
        return
    vertical = field.levels.vertical
    low, high = upward(np.array(_OZONE_LAYER[vertical]), vertical)
    height = upward(field.levels.typical, vertical)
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
