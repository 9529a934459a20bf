"""CF output on the user's own dimensions, filled block by block, in a file or in memory."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

import netCDF4
import numpy as np
import xarray as xr

from mloz.arrays import Floats
from mloz.geometry.grid import Grid
from mloz.geometry.levels import LEVEL_UNITS, LevelAxis, Levels, Vertical
from mloz.geometry.timeline import DAY_UNITS, Timeline
from mloz.io.output import PathLike, replacing
from mloz.io.reading.sources import NETCDF_LOCK

OZONE_ATTRIBUTES = {"standard_name": "mole_fraction_of_ozone_in_air", "long_name": "ozone", "units": "mol mol-1"}
TEMPERATURE_ATTRIBUTES = {"standard_name": "air_temperature", "long_name": "temperature", "units": "K"}
_POSITION_NAMES = {"height": "altitude", "pressure": "air_pressure"}


@dataclass(frozen=True, eq=False)
class Axes:
    grid: Grid
    times: Timeline
    stamps: Floats | None = None
    """Day numbers. The default is the middle of each step."""
    levels: Levels | None = None
    level_axis: LevelAxis | None = None
    ensemble: Mapping[str, xr.Variable] = field(default_factory=dict)
    """The labels along any dimensions that come before time."""
    levels_move: bool = False
    """Whether the levels' positions are written for each step, as a field of the name `position_name`."""

    @property
    def position_name(self) -> str:
        assert self.levels is not None
        return _POSITION_NAMES[self.levels.vertical]

    @property
    def level_order(self) -> slice:
        """From bottom first to the order of the output."""
        return slice(None, None, -1 if self.level_axis and self.level_axis.top_first else 1)

    def coordinates(self) -> tuple[xr.Dataset, dict[str, int]]:
        """The coordinates, and the dimensions of a field on them."""
        bounds = self.times.bounds.astype(float)
        clock = {"units": DAY_UNITS, "calendar": self.times.calendar}
        time = {"standard_name": "time", "axis": "T", "bounds": "time_bnds"} | clock
        dataset = xr.Dataset(
            {"time_bnds": (("time", "bnds"), bounds)},
            {"time": ("time", bounds.mean(axis=1) if self.stamps is None else self.stamps, time), **self.grid.coords},
        )
        dataset = dataset.assign_coords(self.ensemble)
        sizes = {dim: len(labels) for dim, labels in self.ensemble.items()} | {"time": len(self.times)}
        if self.levels:
            name = self.level_axis.name if self.level_axis else "lev"
            dataset = dataset.assign_coords(self._vertical(name, self.levels))
            sizes[name] = len(self.levels)
        return dataset, sizes | dict(self.grid.sizes)

    def _vertical(self, dim: str, levels: Levels) -> dict[str, Any]:
        axis, position = self.level_axis, _position_attributes(levels.vertical)
        direction = {"positive": position["positive"]}
        flat = not self.levels_move and not np.ptp(levels.positions, axis=0).any()
        labels = np.array(axis.labels if axis else levels.typical)[self.level_order]
        attributes = (axis.attributes if axis else position) | {"axis": "Z"}
        if flat and any(np.allclose(labels * unit, levels.typical[self.level_order]) for unit in (1, 100, 1000)):
            return {dim: (dim, labels, direction | attributes)}
        # The labels alone do not place these levels, and the terms of any formula are not carried over.
        attributes = {key: value for key, value in attributes.items() if key != "standard_name"}
        numbered = {dim: (dim, labels, attributes | {"long_name": "hybrid model level"})}
        if self.levels_move:
            return numbered
        values = levels.positions.T[self.level_order].reshape(len(levels), *self.grid.sizes.values())
        described = position | {"long_name": f"mean {levels.vertical} of the level"}
        return {**numbered, self.position_name: ((dim, *self.grid.sizes), values, described)}


def _position_attributes(vertical: Vertical) -> dict[str, str]:
    direction = "up" if vertical == "height" else "down"
    return {"standard_name": _POSITION_NAMES[vertical], "units": LEVEL_UNITS[vertical], "positive": direction}


class FieldWriter:
    def __init__(self, axes: Axes, variables: Mapping[str, Mapping[str, Any]], attributes: Mapping[str, str]) -> None:
        """`variables` maps each single-precision field's name to its attributes."""
        self._axes, self._variables = axes, dict(variables)
        self._moving: list[str] = []
        """The coordinates that are filled block by block, as the fields are."""
        if axes.levels and axes.levels_move:
            self._moving = [axes.position_name]
            self._variables[axes.position_name] = _position_attributes(axes.levels.vertical)
        self._dataset, self._sizes = axes.coordinates()
        self._dataset.attrs = {"Conventions": "CF-1.10", "source": f"mloz {version('mloz')}", **attributes}
        self._arrays: dict[str, Any] = {}
        self._output: PathLike | None = None

    @contextmanager
    def open(self, output: PathLike | None) -> Iterator[None]:
        self._output = output
        if output is None:
            self._arrays = {name: np.empty(tuple(self._sizes.values()), np.float32) for name in self._variables}
            yield
            return
        auxiliary = [str(name) for name in self._dataset.coords if name not in self._sizes] + self._moving
        # Not through xarray, whose writer loads Dask's scheduler wherever that is installed.
        with replacing(output) as partial, netCDF4.Dataset(partial, "w") as file:
            file.set_fill_off()
            file.setncatts(self._dataset.attrs)
            for dim, size in (dict(self._dataset.sizes) | self._sizes).items():
                file.createDimension(str(dim), size)
            for label, coordinate in self._dataset.variables.items():
                is_text = coordinate.dtype.kind in "OU"
                kind: Any = str if is_text else coordinate.dtype
                variable = file.createVariable(str(label), kind, tuple(map(str, coordinate.dims)))
                variable.setncatts(coordinate.attrs)
                variable[...] = coordinate.values.astype(object) if is_text else coordinate.values
            for name, attributes in self._variables.items():
                # NaN marks what is missing; a _FillValue would make HDF5 write the whole field twice.
                variable = file.createVariable(name, "f4", tuple(self._sizes), contiguous=True, fill_value=False)
                variable.setncatts({**attributes, "missing_value": np.float32("nan")})
                if auxiliary and name not in self._moving:
                    variable.coordinates = " ".join(auxiliary)
                variable.set_auto_maskandscale(False)
                self._arrays[name] = variable
            yield

    def write(
        self, name: str, rows: slice, values: Floats, columns: slice | None = None, member: tuple[int, ...] = ()
    ) -> None:
        """`values` is (time, level, column), bottom first. `columns` must be whole rows of the grid."""
        trailing = list(self._axes.grid.sizes.values())[1:]
        index: list[slice] = [rows, slice(None)] if self._axes.levels else [rows]
        shape = values.shape[: len(index)]
        if self._axes.grid.sizes:
            row_length = self._axes.grid.row_length
            index.append(slice(columns.start // row_length, columns.stop // row_length) if columns else slice(None))
            shape = (*shape, -1, *trailing)
        ordered = np.ascontiguousarray(values[:, self._axes.level_order]).reshape(shape)
        with NETCDF_LOCK:
            self._arrays[name][(*member, *index)] = ordered

    def holding(self, fields: Mapping[str, Any]) -> xr.Dataset:
        """In place of writing: the dataset of whole, perhaps lazy, fields (member, time, level, ...), bottom first."""
        shape, order = tuple(self._sizes.values()), self._axes.level_order
        self._arrays = {name: values[:, :, order].reshape(shape) for name, values in fields.items()}
        return self.result()

    def result(self) -> xr.Dataset:
        """After writing: the dataset in memory, or the file opened lazily."""
        times = xr.coders.CFDatetimeCoder(use_cftime=None if self._axes.times.fits_datetime64 else True)
        if self._output is not None:
            return xr.open_dataset(self._output, engine="netcdf4", decode_times=times)
        fields = {name: (tuple(self._sizes), self._arrays[name], dict(self._variables[name])) for name in self._arrays}
        return xr.decode_cf(self._dataset.assign(fields), decode_times=times).set_coords(self._moving)
