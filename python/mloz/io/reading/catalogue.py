"""The variables in a set of files, each joined across the files that hold it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np
import xarray as xr

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.io.reading import spellings
from mloz.io.reading.attributes import is_called, text
from mloz.io.reading.field import Field
from mloz.io.reading.options import ReadOptions
from mloz.io.reading.period import Period
from mloz.io.reading.piece import Piece, PieceMaker
from mloz.io.reading.reader import Reader
from mloz.io.reading.records import STATIC, arrange
from mloz.io.reading.sources import InputFile, is_inherited
from mloz.io.reading.stamps import TimeAxis, find_time
from mloz.io.units import Conversion

Converter = Callable[[xr.Variable, str], Conversion]
"""Takes a stored variable and a label for messages."""
Opened = Mapping[InputFile, xr.Dataset]
"""What `open_metadata` gives."""


def as_stored(variable: xr.Variable, label: str) -> Conversion:
    return Conversion(text(variable, "units"), text(variable, "units"))


class Catalogue:
    def __init__(self, datasets: Opened, grids: Opened, options: ReadOptions, memory: int | None = None) -> None:
        self.datasets = datasets
        self._grids = grids
        self._options = options
        self._memory = memory
        self._times: dict[tuple[object, ...], list[TimeAxis]] = {}

    def __str__(self) -> str:
        first, *rest = self.datasets
        return f"{first} and {len(rest)} more" if rest else str(first)

    @cached_property
    def variables(self) -> dict[str, xr.Variable]:
        """Every name, with its first stored variable."""
        datasets = reversed([*self.datasets.values()])
        return {str(name): variable for dataset in datasets for name, variable in dataset.variables.items()}

    def variable(self, name: str) -> xr.Variable | None:
        """The first stored variable of a name, which may begin with its netCDF group."""
        return next((self.datasets[source].variables[name.split("/")[-1]] for source in self._holding(name)), None)

    def called(self, names: Sequence[str]) -> list[str]:
        """The variables that have one of these names or standard names, in the order of `names`."""
        found = (name for wanted in names for name, v in self.variables.items() if is_called(name, v, [wanted]))
        return list(dict.fromkeys(found))

    def is_flat(self, name: str) -> bool:
        """Whether a variable is a field with a single level."""
        with suppress(MlozError):
            return len(self._pieces(name, as_stored, self.holders(name)[:1]).level_order) == 1
        return False

    def data_names(self) -> list[str]:
        """The variables that are data, as opposed to coordinates, bounds and the like."""
        pointers = ("bounds", "climatology", "coordinates")
        auxiliary = {word for v in self.variables.values() for key in pointers for word in text(v, key).split()}
        auxiliary |= {str(name) for dataset in self.datasets.values() for name in dataset.coords}
        return [
            name
            for name, variable in self.variables.items()
            if variable.ndim and variable.dtype.kind in "iufb"
            if name not in auxiliary and not name.endswith(spellings.BOUNDS_SUFFIXES)
        ]

    def holders(self, name: str, within: Collection[InputFile] = ()) -> list[InputFile]:
        """The files that hold a variable; only those among `within`, if there are any."""
        holders, preferred = self._holding(name), set(within)
        if not holders:
            raise MlozError(f"found no variable {name!r} in {self}")
        holders = [source for source in holders if source in preferred] or holders
        if len(groups := {s.group for s in holders if s.origin is holders[0].origin}) > 1:
            choices = " or ".join(f"{group}/{name}" for group in sorted(groups))
            raise MlozError(f"several groups of {holders[0].origin} hold {name}; name it as {choices}")
        return holders

    def field(self, name: str, converter: Converter = as_stored, within: Collection[InputFile] = ()) -> Field:
        """Levels come in their axis's order, with no positions. `within` names files to prefer."""
        field = self._pieces(name, converter, self.holders(name, within))
        if field.static:
            return field

        def read(piece: int, record: int) -> Floats:
            one = replace(STATIC, piece=np.array([[piece]]), record=np.array([[record]]))
            with Reader(replace(field, records=one)) as reader:
                return reader.read()

        field = replace(field, records=arrange(self._with_shared_bounds(field.pieces), self._options, read))
        if self._options.period is None:
            return field
        period = Period.parse(self._options.period)
        if len(rows := period.rows(field.times)) == 0:
            held = "is a climatology with no years" if field.is_climatology else f"has {field.times.describe()}"
            raise MlozError(f"{field} {held}, none in the period {self._options.period}")
        return field.at_rows(rows)

    @cached_property
    def time_axes(self) -> list[TimeAxis]:
        """Those of all the fields in all the files, as far as they can be read."""
        axes: dict[int, TimeAxis] = {}
        for source, dataset in self.datasets.items():
            for name in (name for name, variable in dataset.variables.items() if variable.ndim > 1):
                with suppress(MlozError):
                    axes |= {id(axis): axis for axis in self._time_of(source, str(name))}
            source.release()
        return list(axes.values())

    def _holding(self, name: str) -> list[InputFile]:
        group, slash, name = name.rpartition("/")
        return [
            source
            for source, dataset in self.datasets.items()
            if name in dataset.variables and not is_inherited(dataset.variables[name])
            if not slash or source.group == group.strip("/")
        ]

    def _time_of(self, source: InputFile, name: str) -> list[TimeAxis]:
        dataset = self.datasets[source]
        variable = dataset.variables[name]
        if (key := (source, variable.dims, text(variable, "coordinates"))) not in self._times:
            self._times[key] = find_time(dataset, variable, self._options, f"{name} in {source}")
        return self._times[key]

    def _pieces(self, name: str, converter: Converter, holders: Sequence[InputFile]) -> Field:
        """The field with its records not yet in order."""
        name, maker = name.split("/")[-1], PieceMaker([*self._grids.values()], self._memory)
        pieces: list[Piece] = []
        try:
            for source in holders:
                dataset = self.datasets[source]
                conversion = converter(dataset.variables[name], f"{name} in {source}")
                pieces += maker.describe(source, dataset, name, conversion, self._time_of(source, name))
                source.release()
                _require_alike(pieces[-1], pieces[0])
        finally:
            for source in (*holders, *self._grids):
                source.release()
        assert maker.grid is not None
        return Field(tuple(pieces), STATIC, maker.grid, np.arange(len(pieces[0].vertical or [0])))

    def _with_shared_bounds(self, pieces: Sequence[Piece]) -> list[Piece]:
        """Tools that extract a variable often leave its bounds behind. Another field with the same stamps has them."""
        bare = [piece.time.stamps for piece in pieces if piece.time and piece.time.bounds is None]
        if not bare or not any(v.ndim == 2 and 2 in v.shape for v in self.variables.values()):
            return list(pieces)
        bounded = [(axis.stamps, axis.bounds) for axis in self.time_axes if axis.bounds is not None]
        known = {stamp: edges for stamps, bounds in bounded for stamp, edges in zip(stamps, bounds, strict=True)}
        # The two may be cut into files differently, so compare both the whole records and single files.
        all_alike = set(np.concatenate(bare)) == known.keys()
        by_file = {stamps.tobytes(): bounds for stamps, bounds in bounded}
        shared = []
        for piece in pieces:
            if piece.time and piece.time.bounds is None:
                stamps = piece.time.stamps
                bounds = np.array([known[stamp] for stamp in stamps]) if all_alike else by_file.get(stamps.tobytes())
                piece = replace(piece, time=replace(piece.time, bounds=bounds))
            shared.append(piece)
        return shared


def _require_alike(piece: Piece, first: Piece) -> None:
    if piece.conversion.units != first.conversion.units:
        raise MlozError(
            f"the units differ: {first} is in {first.conversion.units!r}, but {piece} in {piece.conversion.units!r}"
        )
    if (piece.time is None) != (first.time is None):
        raise MlozError(f"only one of {first} and {piece} has a time axis")
    if (piece.vertical or first.vertical) and not (piece.vertical and piece.vertical.same_as(first.vertical)):
        raise MlozError(f"the levels differ between {first} and {piece}")
