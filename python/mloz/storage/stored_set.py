"""A whole coefficient set, in memory or in a file."""

import json
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import netCDF4
import numpy as np
import xarray as xr

from mloz.arrays import Ints
from mloz.coefficients import layout
from mloz.coefficients.columns import ColumnSet
from mloz.coefficients.layout import Header
from mloz.errors import MlozError
from mloz.geometry.grid import Grid
from mloz.geometry.levels import LevelAxis, Levels, Vertical
from mloz.io.output import PathLike, replacing
from mloz.runtime.memory import DEFAULT_MEMORY
from mloz.runtime.progress import Progress, silent

if TYPE_CHECKING:
    from mloz.io.reading import Inputs, ReadKeywords

_OWN_ATTRIBUTES = {"format", "format_version", "mloz_version", "time_step", "lag", "vertical", "first_target"}
_PART_COLUMNS = 512
_READ_ACROSS = 8  # unwanted columns that are cheaper to read than to skip


class Coefficients:
    """A trained set. One that comes from a file reads its columns when they are asked for."""

    def __init__(self, dataset: xr.Dataset, path: Path | None = None) -> None:
        self.dataset = dataset
        self.path = path

    @classmethod
    def from_columns(cls, header: Header, columns: ColumnSet) -> "Coefficients":
        variables = {
            name: (("column", *layout.VARIABLES[name].dims), np.asarray(values, layout.VARIABLES[name].dtype))
            for name, values in columns.arrays().items()
        }
        return cls(xr.Dataset(variables, attrs=layout.global_attributes(header, columns)))

    def __len__(self) -> int:
        return self.dataset.sizes["column"]

    @cached_property
    def header(self) -> Header:
        attributes = self.dataset.attrs
        provenance = {name: value for name, value in attributes.items() if name not in _OWN_ATTRIBUTES}
        return Header(attributes["time_step"], int(attributes["lag"]), provenance)

    @property
    def vertical(self) -> Vertical:
        return "height" if self.dataset.attrs["vertical"] == "height" else "pressure"

    @property
    def seasonal(self) -> bool:
        return "ozone_harmonics" in self.dataset

    @property
    def transferred(self) -> bool:
        return "transferred_from" in self.dataset.attrs

    @property
    def targets(self) -> slice:
        """The trained levels among the ozone levels."""
        first = int(self.dataset.attrs["first_target"])
        return slice(first, first + self.dataset.sizes["target"])

    @property
    def ozone_axis(self) -> LevelAxis | None:
        """How the training files labelled the ozone levels."""
        stored = self.dataset.attrs.get("ozone_axis")
        return LevelAxis(**json.loads(stored)) if stored else None

    @property
    def name(self) -> str:
        """For records and titles, which should not hold a whole path."""
        return self.path.name if self.path else str(self)

    @property
    def paths(self) -> list[Path]:
        return [self.path] if self.path else []

    @cached_property
    def grid(self) -> Grid:
        return Grid(self.dataset["lon"].values, self.dataset["lat"].values)

    @cached_property
    def temperature_levels(self) -> Levels:
        return Levels(self.vertical, self.dataset["temperature_levels"].values)

    @cached_property
    def ozone_levels(self) -> Levels:
        return Levels(self.vertical, self.dataset["ozone_levels"].values)

    def columns(self, selection: Ints | None = None, matrices: bool = True) -> ColumnSet:
        """Read some columns, in the order given, or all. Without `matrices`, `coefficient` is left empty."""
        selection = np.arange(len(self)) if selection is None else selection
        wanted, order = np.unique(selection, return_inverse=True)
        # netCDF4 reads an index array one element at a time, so read runs of neighbours.
        runs = np.split(wanted, np.flatnonzero(np.diff(wanted) > _READ_ACROSS) + 1) if len(wanted) else []
        rows = slice(None) if np.array_equal(wanted, selection) else order
        arrays: dict[str, Any] = {} if matrices else {"coefficient": np.zeros((len(selection), 0, 0), np.float32)}
        for name in layout.VARIABLES.keys() & self.dataset.keys() - arrays.keys():
            variable = self.dataset.variables[name]
            read = [_rows(variable, run) for run in runs]
            arrays[name] = (read[0] if len(read) == 1 else np.concatenate(read or [variable[:0].values]))[rows]
        return ColumnSet(self.vertical, int(self.dataset.attrs["first_target"]), **arrays)

    def parts(self, selection: Ints | None = None) -> Iterator[tuple[Ints, ColumnSet]]:
        """The selected columns, or all, a few at a time, each part with its places in the selection."""
        selection = np.arange(len(self)) if selection is None else selection
        for start in range(0, len(selection), _PART_COLUMNS):
            places = np.arange(start, min(start + _PART_COLUMNS, len(selection)))
            yield places, self.columns(selection[places])

    def __str__(self) -> str:
        return str(self.path or "the coefficient set")

    def predict(
        self,
        inputs: "Inputs",
        output: PathLike | None = None,
        *,
        engine: str | None = None,
        memory: str | int = DEFAULT_MEMORY,
        progress: Progress = silent,
        **reading: "Unpack[ReadKeywords]",
    ) -> xr.Dataset:
        """`o3` from the temperature in `inputs`. With `output` it is streamed to that file, and read lazily."""
        # Inference builds on this package, so it can only be imported here.
        from mloz.inference.predict import predict

        return predict(self, inputs, output, engine, memory, progress, reading)

    def save(self, path: PathLike) -> None:
        with replacing(path) as partial:
            layout.write(partial, self.header, len(self), self.parts())


def _rows(variable: xr.Variable, rising: Ints) -> np.ndarray:
    span = variable[rising[0] : rising[-1] + 1].values
    return span if len(span) == len(rising) else span[rising - rising[0]]


def load(path: PathLike) -> Coefficients:
    """Open a coefficient file."""
    try:
        dataset = xr.open_dataset(path, engine="netcdf4", decode_cf=False, cache=False)
    except OSError as error:
        raise MlozError(f"cannot open the coefficient file {path}: {error.strerror}") from error
    if dataset.attrs.get("format") != layout.FORMAT_NAME:
        raise MlozError(f"{path} is not an mloz coefficient file; `mloz train` or `mloz import` makes one")
    if (found := dataset.attrs.get("format_version")) != layout.FORMAT_VERSION:
        raise MlozError(f"{path} has format version {found}, and this mloz reads {layout.FORMAT_VERSION}; upgrade mloz")
    needed = {*layout.VARIABLES, *_OWN_ATTRIBUTES} - set(layout.SEASONAL_VARIABLES)
    if absent := sorted(needed - {*dataset.variables, *dataset.attrs}):
        raise MlozError(f"the coefficient file {path} is incomplete: it has no {', '.join(absent)}")
    return Coefficients(dataset, Path(path))


def is_coefficient_file(path: PathLike) -> bool:
    try:
        with netCDF4.Dataset(path) as file:
            return bool(getattr(file, "format", None) == layout.FORMAT_NAME)
    except OSError:
        return False


def as_coefficients(given: Coefficients | PathLike) -> Coefficients:
    return given if isinstance(given, Coefficients) else load(given)


def collect(
    header: Header, column_count: int, parts: Iterable[tuple[Ints, ColumnSet]], output: PathLike | None
) -> Coefficients:
    """Make one set of parts, each with the places of its columns: in the file `output`, or else in memory."""
    if output is None:
        places, columns = zip(*parts, strict=True)
        return Coefficients.from_columns(header, ColumnSet.join(columns)[np.argsort(np.concatenate(places))])
    with replacing(output) as partial:
        layout.write(partial, header, column_count, parts)
    return load(output)
