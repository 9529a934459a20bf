"""`mloz verify`: whether a host's run wrote the ozone that mloz predicts offline from the run's own temperature."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from mloz.arrays import Floats, Ints, Mask
from mloz.coefficients import Coefficients
from mloz.constants import DAY_SECONDS
from mloz.errors import MlozError
from mloz.geometry.timeline import to_dates
from mloz.inference.factory import stepper
from mloz.inference.interface import Host, Stepper
from mloz.io.output import PathLike
from mloz.io.reading import Archive, Field, Inputs, LevelReader, Reader, ReadKeywords, ReadOptions
from mloz.runtime.keywords import public

TOLERANCE = 1e-3
"""Of a level's largest ozone. The paper's scheme amplifies the rounding of single-precision output."""
_MAX_COLUMNS = 2000  # that are compared
_ADAPTER_OZONE = "mloz_o3"  # what the adapters write, which may stand beside the host's own ozone


@dataclass(frozen=True, eq=False)
class Agreement:
    """What `verify` found. It prints its summary."""

    days: list[str]
    differences: Floats
    """(day,) the largest difference, as a share of the largest ozone on its level."""
    columns: int

    @property
    def agrees(self) -> bool:
        """Whether every day's difference is within the tolerance."""
        return bool((self.differences <= TOLERANCE).all())

    def __str__(self) -> str:
        span = f"{len(self.days)} days from {self.days[0]} to {self.days[-1]}, on {self.columns} columns"
        if self.agrees:
            return f"The run's ozone is the offline prediction's to within {self.differences.max():.1e}: {span}."
        wrong = np.flatnonzero(~(self.differences <= TOLERANCE))
        return (
            f"The run's ozone differs from the offline prediction by up to {self.differences.max():.1e}, "
            f"where {TOLERANCE:.0e} is allowed. Of {span}, {len(wrong)} differ, first {self.days[wrong[0]]}.\n"
            "The set and options must be the run's, the temperature a daily mean, and the ozone a snapshot. "
            "ICON's daily mean is wrong on a day with a restart in it."
        )


@public
def verify(
    coefficients: Coefficients | PathLike,
    inputs: Inputs,
    *,
    regrid: bool = False,
    bottom: float | None = None,
    top: float | None = None,
    engine: str | None = None,
    **reading: ReadKeywords,
) -> Agreement:
    """Compare the ozone that a host wrote in a passive or coupled run with an offline prediction.

    Parameters
    ----------
    coefficients
        The set that the run used, or its file.
    inputs
        The run's daily mean temperature, with the daily mean of any levels that move, and one
        snapshot a day of mloz's ozone. A snapshot at midnight holds the ozone of the day that begins.
    regrid, bottom, top
        As the run had them; the limits are in m or Pa.
    engine
        "fortran" or "numpy". The default is Fortran, where it was built.
        NumPy is far slower, but shares no code with the host.
    **reading
        How to read the files; see docs/files.md.

    Returns
    -------
    The difference on each day, and whether all of them are small enough.

    Examples
    --------
    >>> record = mloz.synth(years=2, latitudes=2, longitudes=1)
    >>> mloz.verify(mloz.train(record), record, period="2001-01:2001-01").agrees  # this ozone is not mloz's
    False
    """
    source = Coefficients.given(coefficients)
    archive = Archive(inputs, ReadOptions(**reading, may_skip_first_record=True))
    temperature = archive.temperature(source.vertical)
    if temperature.times.step != "day" or temperature.levels.vertical != source.vertical:
        raise MlozError(f"{temperature} must hold daily means, with the {source.vertical} of each level")
    ozone = _ozone(inputs, archive.options, temperature)
    _require_daily_levels(temperature)

    chosen = np.unique(np.linspace(0, len(temperature.grid) - 1, _MAX_COLUMNS).astype(int))
    places = None
    if not regrid:
        places = source.grid.find_part(temperature.grid, source.label, str(temperature))[chosen]
    temperature = temperature.at_columns(chosen)
    ozone = ozone.at_columns(chosen)
    # The temperature of one day gives the ozone of the next.
    _, rows, ozone_rows = np.intersect1d(temperature.times.index + 1, ozone.times.index, return_indices=True)
    if len(rows) == 0:
        raise MlozError(f"{ozone} holds no day that follows one of {temperature}")

    host = Host(
        temperature.levels.positions.T,
        source.vertical,
        temperature.times.calendar,
        "mol/mol",
        columns=places,
        lon=temperature.grid.lon,
        lat=temperature.grid.lat,
        bottom=bottom,
        top=top,
        moving_levels=temperature.motion is not None,
        regrid=regrid,
        # The run has happened, and its positions were read with their units.
        extrapolate=True,
        allow_unsafe=True,
        in_degrees=True,
    )
    predictions = _predictions(stepper(source, host, engine), host, temperature.at_rows(rows))
    differences = []
    for written, predicted in zip(_records(ozone, ozone_rows), predictions, strict=True):
        differences.append(_difference(written, predicted))
    days = [ozone.times.label(row) for row in ozone_rows]
    return Agreement(days, np.array(differences), len(chosen))


def _ozone(inputs: Inputs, options: ReadOptions, temperature: Field) -> Field:
    """Return the run's ozone, on the temperature's columns and levels.

    Whatever the means' timestamps mark, a snapshot's marks the day that it lies in.
    """
    archive = Archive(inputs, replace(options, stamp="start"))
    if options.ozone is None and _ADAPTER_OZONE in archive.catalogue.variables:
        name = _ADAPTER_OZONE
    else:
        name = archive.name_of("ozone")
    return _like(archive.catalogue.field(name, archive.ozone_conversion), temperature)


def _require_daily_levels(temperature: Field) -> None:
    """Refuse monthly levels. The host used each day's own, so they would look like a fault in its wiring."""
    if not temperature.motion:
        return
    monthly = [term for term in temperature.motion.moving.values() if term.times.step != "day"]
    if monthly:
        raise MlozError(f"{monthly[0]} must hold the mean for each day of {temperature}")


def _like(field: Field, temperature: Field) -> Field:
    """Return a field on the temperature's grid, with its order of levels, which all of one run's fields share."""
    if len(field.level_order) != len(temperature.level_order):
        raise MlozError(f"{field} has {len(field.level_order)} levels, but {temperature} has {len(temperature.levels)}")
    return replace(field.on(temperature.grid, str(temperature)), level_order=temperature.level_order)


def _records(field: Field, rows: Ints) -> Iterator[Floats]:
    """Yield (level, column) for each of the rows."""
    with Reader(field.at_rows(rows)) as reader:
        for _, block in reader.blocks():
            yield from block.astype(float)


def _predictions(model: Stepper, host: Host, temperature: Field) -> Iterator[Floats]:
    """Make each day one step of a host, and yield the ozone after it: (level, column), with NaN beyond the limits."""
    days = temperature.times.index
    with Reader(temperature) as reader, LevelReader(temperature) as level_reader:
        for n, day in enumerate(days):
            if n > 0 and day != days[n - 1] + 1:
                model.set_restart(*model.get_restart(), branch=True)  # lets the date jump
            row = slice(n, n + 1)
            levels = level_reader.read(row).positions[0].astype(float)
            if host.moving_levels:
                model.set_levels(levels)
            midnight = to_dates(days[row] + 1, temperature.times.calendar)[0]
            model.step(midnight, DAY_SECONDS, reader.read(row)[0].astype(float))
            yield np.where(_near_limit(levels, host), np.nan, model.ozone())


def _near_limit(levels: Floats, host: Host) -> Mask:
    """Return the levels so near to `top` or `bottom` that rounding decides on which side they fall."""
    limits = np.array([limit for limit in (host.bottom, host.top) if limit is not None], float)
    return np.asarray(np.isclose(levels[..., None], limits, rtol=TOLERANCE).any(axis=-1))


def _difference(written: Floats, predicted: Floats) -> float:
    """Return the largest difference, as a share of the largest predicted ozone on its level."""
    compared = ~np.isnan(predicted)
    largest = np.where(compared, predicted, 0).max(axis=1, keepdims=True)
    shares = np.abs(written - predicted) / np.where(largest > 0, largest, 1)
    return float(shares[compared].max())
