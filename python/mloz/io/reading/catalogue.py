"""The variables in a set of files, each joined across the files that hold it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np
import xarray as xr

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.io import cf
from mloz.io.options import ReadOptions
from mloz.io.reading.field import Field
from mloz.io.reading.file_variable import FileVariable, VariableDescriber
from mloz.io.reading.reader import Reader
from mloz.io.reading.records import arrange, single_record
from mloz.io.reading.sources import InputFile, is_inherited
from mloz.io.reading.time_axis import TimeAxis, find_time
from mloz.io.units import Conversion

Converter = Callable[[xr.Variable, str], Conversion]
"""Takes a stored variable and a label for messages, and returns how its units convert."""
Datasets = Mapping[InputFile, xr.Dataset]
"""What `open_metadata` gives."""


def as_stored(variable: xr.Variable, label: str) -> Conversion:
    """Return the conversion that leaves a variable in its own units."""
    units = cf.text(variable, "units")
    return Conversion(units, units)


class Catalogue:
    """Finds variables in CF datasets, and describes each as a `Field`."""

    def __init__(self, datasets: Datasets, grids: Datasets, options: ReadOptions, memory: int | None = None) -> None:
        self.datasets = datasets
        self._grids = grids
        self._options = options
        self._memory = memory
        self._known_times: dict[tuple[object, ...], list[TimeAxis]] = {}

    def __str__(self) -> str:
        first, *others = self.datasets
        return f"{first} and {len(others)} more" if others else str(first)

    @cached_property
    def variables(self) -> dict[str, xr.Variable]:
        """Every name, with its variable in the first file that has it."""
        variables: dict[str, xr.Variable] = {}
        for dataset in reversed(list(self.datasets.values())):
            variables |= cf.variables_of(dataset)
        return variables

    def variable(self, name: str) -> xr.Variable | None:
        """Return the first stored variable of a name, which may begin with its netCDF group."""
        files = self._files_with(name)
        return self.datasets[files[0]].variables[_without_group(name)] if files else None

    def with_standard_name(self, standard_names: Sequence[str]) -> list[str]:
        """Return the names of the variables that have one of these standard names, in that order."""
        found = []
        for wanted in standard_names:
            found += [name for name, variable in self.variables.items() if cf.standard_name(variable) == wanted]
        return found

    def data_names(self) -> list[str]:
        """Return the names of the variables that are data, as opposed to coordinates, bounds and the like."""
        auxiliary: set[str] = set()
        for dataset in self.datasets.values():
            auxiliary.update(map(str, dataset.coords))
        for variable in self.variables.values():
            for attribute in ("bounds", "climatology", "coordinates"):
                auxiliary.update(cf.text(variable, attribute).split())
        names = []
        for name, variable in self.variables.items():
            is_auxiliary = name in auxiliary or name.endswith(("_bnds", "_bounds"))
            if variable.ndim and variable.dtype.kind in "iufb" and not is_auxiliary:
                names.append(name)
        return names

    def is_flat(self, name: str) -> bool:
        """Return whether a variable is a field with a single level."""
        with suppress(MlozError):
            return len(self._undated_field(name, as_stored, self.holders(name)[:1]).level_order) == 1
        return False

    def holders(self, name: str, preferred: Collection[InputFile] = ()) -> list[InputFile]:
        """Return the files that hold a variable: only those among `preferred`, if there are any."""
        holders = self._files_with(name)
        if not holders:
            raise MlozError(f"found no variable {name!r} in {self}")
        preferred = set(preferred)
        holders = [source for source in holders if source in preferred] or holders
        groups = sorted({source.group for source in holders if source.origin is holders[0].origin})
        if len(groups) > 1:
            choices = " or ".join(f"{group}/{name}" for group in groups)
            raise MlozError(f"several groups of {holders[0].origin} hold {name}; name it as {choices}")
        return holders

    def field(self, name: str, converter: Converter = as_stored, preferred: Collection[InputFile] = ()) -> Field:
        """Return a variable as a field. Its levels come in their axis's order, and have no positions yet."""
        field = self._undated_field(name, converter, self.holders(name, preferred))
        if field.static:
            return field

        def read_record(file: int, record: int) -> Floats:
            with Reader(replace(field, records=single_record(file, record))) as reader:
                return reader.read()

        variables = self._with_shared_bounds(field.file_variables)
        return replace(field, records=arrange(variables, self._options, read_record))

    @cached_property
    def time_axes(self) -> list[TimeAxis]:
        """Those of all the fields in all the files, as far as they can be read."""
        axes: list[TimeAxis] = []
        for source, dataset in self.datasets.items():
            for name, variable in cf.variables_of(dataset).items():
                if variable.ndim > 1:
                    with suppress(MlozError):
                        axes += self._times_of(source, name)
            source.release()
        return list(dict.fromkeys(axes))

    def _files_with(self, name: str) -> list[InputFile]:
        """Return the files that hold a variable themselves. A name such as `Merged/o3` selects a netCDF group."""
        group, has_group, name = name.rpartition("/")
        files = []
        for source, dataset in self.datasets.items():
            is_held = name in dataset.variables and not is_inherited(dataset.variables[name])
            if is_held and (not has_group or source.group == group.strip("/")):
                files.append(source)
        return files

    def _times_of(self, source: InputFile, name: str) -> list[TimeAxis]:
        """Return a variable's time axes in one file. Variables of the same form share them."""
        dataset = self.datasets[source]
        variable = dataset.variables[name]
        key = (source, variable.dims, cf.text(variable, "coordinates"), cf.text(variable, "cell_methods"))
        if key not in self._known_times:
            self._known_times[key] = find_time(dataset, variable, self._options, f"{name} in {source}")
        return self._known_times[key]

    def _undated_field(self, name: str, converter: Converter, holders: Sequence[InputFile]) -> Field:
        """Return the field with its files described, but its records not yet put in order."""
        name = _without_group(name)
        describer = VariableDescriber(list(self._grids.values()), self._options.places, self._memory)
        variables: list[FileVariable] = []
        try:
            for source in holders:
                dataset = self.datasets[source]
                conversion = converter(dataset.variables[name], f"{name} in {source}")
                variables += describer.describe(source, dataset, name, conversion, self._times_of(source, name))
                source.release()
                _require_alike(variables[-1], variables[0])
        finally:
            for source in (*holders, *self._grids):
                source.release()
        assert describer.grid is not None
        axis = variables[0].vertical
        return Field(tuple(variables), single_record(), describer.grid, np.arange(len(axis) if axis else 1))

    def _with_shared_bounds(self, variables: Sequence[FileVariable]) -> list[FileVariable]:
        """Return the variables with the bounds of any other field that has the same timestamps.

        Tools that extract a variable often leave its bounds behind.
        """
        bare = [each.time.timestamps for each in variables if each.time and each.time.bounds is None]
        may_hold_bounds = any(each.ndim == 2 and 2 in each.shape for each in self.variables.values())
        if not bare or not may_hold_bounds:
            return list(variables)

        # The two may be cut into files differently, so compare both the whole records and single files.
        bounds_of_record: dict[float, Floats] = {}
        bounds_of_file: dict[bytes, Floats] = {}
        for axis in self.time_axes:
            if axis.bounds is not None:
                bounds_of_record.update(zip(axis.timestamps, axis.bounds, strict=True))
                bounds_of_file[axis.timestamps.tobytes()] = axis.bounds
        records_agree = set(np.concatenate(bare)) == bounds_of_record.keys()

        completed = []
        for variable in variables:
            time = variable.time
            if time and time.bounds is None:
                bounds = bounds_of_file.get(time.timestamps.tobytes())
                if records_agree:
                    bounds = np.array([bounds_of_record[timestamp] for timestamp in time.timestamps])
                time = replace(time, bounds=bounds)
            completed.append(replace(variable, time=time))
        return completed


def _without_group(name: str) -> str:
    return name.rpartition("/")[2]


def _require_alike(variable: FileVariable, first: FileVariable) -> None:
    """Refuse a file whose variable has other units or levels than in the first file."""
    if variable.conversion.units != first.conversion.units:
        raise MlozError(
            f"the units differ: {first} is in {first.conversion.units!r}, "
            f"but {variable} in {variable.conversion.units!r}"
        )
    if (variable.time is None) != (first.time is None):
        raise MlozError(f"only one of {first} and {variable} has a time axis")
    if variable.vertical is None and first.vertical is None:
        return
    if variable.vertical is None or first.vertical is None or not variable.vertical.same_as(first.vertical):
        raise MlozError(f"the levels differ between {first} and {variable}")
