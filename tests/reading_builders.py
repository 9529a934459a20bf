"""One small record, and ways to write it otherwise and read it back."""

import numpy as np
import xarray as xr

from builders import HEIGHTS, record
from mloz.io.reading import Archive, Reader, ReadOptions

DATA = record(days=90, calendar="standard")
MASS = 47.9982 / 28.970


def read(inputs, **options):
    archive = Archive(inputs, ReadOptions(**options))
    fields = [field.on(field.grid.in_standard_order(), "") for field in (archive.temperature(), archive.ozone())]
    with Reader(fields[0]) as temperature, Reader(fields[1]) as ozone:
        return fields[0], temperature.read(), ozone.read()


def assert_reads_as_data(inputs, rtol=1e-6, positions=HEIGHTS, **options):
    field, temperature, ozone = read(inputs, **options)
    np.testing.assert_allclose(temperature, DATA.ta.values.reshape(90, 8, 6), rtol=rtol)
    np.testing.assert_allclose(ozone, DATA.o3.values.reshape(90, 8, 6), rtol=rtol, atol=1e-5 * rtol)
    np.testing.assert_allclose(field.levels.positions, np.broadcast_to(positions, (6, 8)), rtol=1e-6)
    np.testing.assert_allclose(field.grid.lon, [0, 120, 240] * 2, atol=1e-4)
    assert field.times.index.tolist() == list(range(90))


def with_units(name, units, factor=1.0, offset=0.0, **attributes):
    return DATA.assign({name: (DATA[name].astype(float) * factor + offset).assign_attrs(units=units, **attributes)})


def as_cells(data):
    cells = data.stack(ncells=("lat", "lon")).reset_index("ncells")
    radians = {f"c{name}": ("ncells", np.radians(cells[name].values), {"units": "radian"}) for name in ("lon", "lat")}
    return cells.drop_vars(["lat", "lon"]).assign_coords(radians)


def numeric_time(data, days, units="days since 2000-01-01", **attributes):
    return data.assign_coords(time=("time", days, {"units": units, "calendar": "standard", **attributes}))


def temperature_of(inputs, vertical=None, **options):
    return Archive(inputs, ReadOptions(**options)).temperature(vertical)


def values_of(field):
    with Reader(field) as reader:
        return reader.read()


def labels(field):
    return [field.times.label(row) for row in range(len(field.times))]


def digits(first, periods, freq="D", calendar="standard"):
    """Dates as numbers such as 20010101."""
    dates = xr.date_range(first, periods=periods, freq=freq, calendar=calendar)
    return [int(date) for date in dates.strftime("%Y%m%d")]
