"""A whole coefficient set, in memory or in a file, read as its columns are asked for."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import xarray as xr

from mloz.arrays import Ints
from mloz.errors import MlozError
from mloz.geometry.grid import Grid
from mloz.geometry.levels import LevelAxis, Levels, Vertical
from mloz.geometry.timeline import Timeline
from mloz.io.output import PathLike
from mloz.storage import layout, sixteen_bits
from mloz.storage.columns import REQUIRED, ColumnSet
from mloz.storage.header import FORMAT_NAME, FORMAT_VERSION, REQUIRED_ATTRIBUTES, Header
from mloz.storage.time_terms import TimeTerms, time_terms

_PART_COLUMNS = 512
_READ_ACROSS = 8  # unwanted columns that are cheaper to read than to skip


class StoredSet:
    """`dataset` has the variables as they are stored. `array` and `columns` check and unpack them."""

    def __init__(self, dataset: xr.Dataset, path: Path | None = None) -> None:
        self.dataset = dataset
        self.path = path

    @classmethod
    def from_columns(cls, header: Header, columns: ColumnSet) -> Self:
        return cls(layout.to_dataset(header, columns))

    @classmethod
    def open(cls, path: PathLike) -> Self:
        try:
            dataset = xr.open_dataset(path, engine="netcdf4", decode_cf=False, cache=False)
        except (OSError, RuntimeError, AttributeError) as error:  # netCDF4 raises any of these for a damaged header
            reason = error.strerror if isinstance(error, OSError) else error
            cure = "; if it is whole, set HDF5_USE_FILE_LOCKING=FALSE" if "HDF error" in str(reason) else ""
            raise MlozError(f"cannot open the coefficient file {path}: {reason}{cure}") from error
        if dataset.attrs.get("format") != FORMAT_NAME:
            raise MlozError(f"{path} is not an mloz coefficient file; `mloz train` or `mloz import` makes one")
        if (found := dataset.attrs.get("format_version")) not in range(1, FORMAT_VERSION + 1):
            raise MlozError(f"{path} has format version {found}; this mloz reads up to {FORMAT_VERSION}, so upgrade it")
        needed = {*REQUIRED, *REQUIRED_ATTRIBUTES}
        if dataset.attrs.get("scheme") == "stable":
            needed = needed - {"coefficient"} | {*sixteen_bits.VARIABLES}
        if absent := sorted(needed - {*dataset.variables, *dataset.attrs}):
            raise MlozError(f"the coefficient file {path} is incomplete: it has no {', '.join(absent)}")
        for name, stored in layout.STORED.items():
            if name in dataset and dataset[name].dims != ("column", *stored.dims):
                raise MlozError(f"{name} in {path} does not have the dimensions of an mloz coefficient file")
        return cls(dataset, Path(path))

    @classmethod
    def given(cls, set_or_path: "StoredSet | PathLike") -> Self:
        """For functions that take either."""
        if isinstance(set_or_path, cls):
            return set_or_path
        if isinstance(set_or_path, StoredSet):
            return cls(set_or_path.dataset, set_or_path.path)
        return cls.open(set_or_path)

    def __len__(self) -> int:
        return self.dataset.sizes["column"]

    @property
    def label(self) -> str:
        """For messages."""
        return str(self.path or "the coefficient set")

    def __format__(self, spec: str) -> str:
        return format(self.label, spec)

    @cached_property
    def header(self) -> Header:
        with self._reading("the forcings"):
            return Header.from_dataset(self.dataset)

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
        return self.path.name if self.path else self.label

    @property
    def paths(self) -> list[Path]:
        return [self.path] if self.path else []

    @cached_property
    def grid(self) -> Grid:
        return Grid(self.array("lon"), self.array("lat"))

    @cached_property
    def temperature_levels(self) -> Levels:
        return Levels(self.vertical, self.array("temperature_levels"))

    @cached_property
    def ozone_levels(self) -> Levels:
        return Levels(self.vertical, self.array("ozone_levels"))

    def time_terms(self, temperature_times: Timeline) -> TimeTerms:
        """What the engines need to know of these dates. Refuses any that the set cannot serve."""
        sizes = self.dataset.sizes
        return time_terms(self.header, sizes.get("harmonic", 0), sizes.get("forcing_term", 0), temperature_times)

    def array(self, name: str, selection: Ints | None = None) -> np.ndarray:
        """One stored variable, for the selected columns in the order given, or for all."""
        variable = self.dataset.variables[name]
        with self._reading(name):
            values = variable.values if selection is None else _rows(variable, selection)
        limits = layout.STORED[name].limits
        if limits and values.size and not (limits[0] <= values.min() and values.max() <= limits[1]):
            sound = ((limits[0] <= values) & (values <= limits[1])).reshape(len(values), -1).all(axis=1)
            column = sound.argmin() if selection is None else selection[sound.argmin()]
            raise MlozError(f"{self} is damaged: {name} of column {column + 1} is missing or impossible")
        return values

    def engine_arrays(self, selection: Ints) -> dict[str, np.ndarray]:
        """The variables that ozone depends on, as they are stored."""
        wanted = {name: each for name, each in layout.STORED.items() if each.limits and name in self.dataset}
        return {name: np.asarray(self.array(name, selection), each.dtype) for name, each in wanted.items()}

    def columns(self, indices: Ints | None = None, matrices: bool = True) -> ColumnSet:
        """Read some columns.

        Parameters
        ----------
        indices
            Their places in the set, from 0 and in any order. The default is all of them.
        matrices
            Whether to read `coefficient`, by far the largest array. Otherwise it is left empty.
        """
        selection = None if indices is None else np.asarray(indices, int)
        skipped = set() if matrices else {"coefficient", *sixteen_bits.VARIABLES}
        names = [name for name in layout.STORED if name in self.dataset and name not in skipped]
        arrays: dict[str, Any] = sixteen_bits.unpack({name: self.array(name, selection) for name in names})
        arrays.setdefault("coefficient", np.zeros((len(arrays["lon"]), 0, 0), np.float32))
        return ColumnSet(self.vertical, int(self.dataset.attrs["first_target"]), **arrays)

    def parts(self, selection: Ints | None = None) -> Iterator[tuple[Ints, ColumnSet]]:
        """The selected columns, or all, a few at a time, each part with its places in the selection."""
        selection = np.arange(len(self)) if selection is None else selection
        for start in range(0, len(selection), _PART_COLUMNS):
            places = np.arange(start, min(start + _PART_COLUMNS, len(selection)))
            yield places, self.columns(selection[places])

    @contextmanager
    def _reading(self, what: str) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:  # how netCDF4 reports a failed checksum
            raise MlozError(f"{self} is damaged: cannot read {what} ({error})") from error


def _rows(variable: xr.Variable, selection: Ints) -> np.ndarray:
    """netCDF4 reads an index array one element at a time, so read runs of neighbours."""
    wanted, order = np.unique(selection, return_inverse=True)
    if len(wanted) == 0:
        return variable[:0].values
    parts = []
    for run in np.split(wanted, np.flatnonzero(np.diff(wanted) > _READ_ACROSS) + 1):
        span = variable[run[0] : run[-1] + 1].values
        parts.append(span if len(span) == len(run) else span[run - run[0]])
    values = parts[0] if len(parts) == 1 else np.concatenate(parts)
    return values if np.array_equal(wanted, selection) else values[order]
