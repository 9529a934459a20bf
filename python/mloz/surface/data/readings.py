"""From a network's readings to a mean for each station and month."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from mloz.arrays import Floats
from mloz.errors import MlozError
from mloz.geometry.grid import Grid
from mloz.geometry.timeline import month_starts, months_of
from mloz.io.tables.dates import days_in_month
from mloz.io.tables.headings import normalise
from mloz.surface.data.measures import FIRST_HOUR, daily_maximum, hours_ahead
from mloz.surface.data.stations import StationRows, StationTable

_CALENDAR = "proleptic_gregorian"
_ONE_READING = ["place", "instrument", "month", "minute", "utc_offset"]
_MAX_CLASHES = 0.01  # as a share; the hour that repeats when the clocks go back makes a few
_POSITION_DECIMALS = 4  # files write one position with more or fewer digits
_HOURS_OF_LONGEST_MONTH = 31 * 24


def readings_of(rows: StationRows, values: Floats) -> pd.DataFrame:
    """Return each row's place, instrument, time and value. A place is the complex number lat + i lon."""
    lat, lon = rows.position
    if lat is None or lon is None or rows.times is None:
        raise rows.no_place_or_date_error("to be matched with a grid")
    place = np.round(lat, _POSITION_DECIMALS) + 1j * np.round(lon % 360, _POSITION_DECIMALS)
    instrument = rows.ids("station", "instrument")
    return pd.DataFrame({"place": place, "instrument": instrument, **rows.times._asdict(), "value": values})


class StationReadings:
    """All the readings of a table, as a mean for each place and hour."""

    def __init__(self, table: StationTable, chunks: Iterable[pd.DataFrame]) -> None:
        """`chunks` are the `readings_of` the table's chosen rows."""
        self._coverage = table.options.coverage
        self.notes: list[str] = []
        readings = pd.concat(chunks, ignore_index=True)
        readings["place"], places = pd.factorize(readings["place"].to_numpy())
        is_placed = readings["place"] >= 0
        if not is_placed.any():
            raise MlozError("no row of the table has a position, or a station that --stations lists")
        if not is_placed.all():
            self.notes.append(f"Left out {(~is_placed).sum():,} rows whose position is unknown")
        self.places = Grid(places.imag, places.real)

        readings = readings[is_placed].drop_duplicates()
        _refuse_clashes(readings.dropna(subset="value"), table)
        # Readings within an hour, and instruments side by side, count as one.
        readings["hour"] = readings["minute"] // 60
        self._hours = readings.groupby(["place", "month", "hour"], as_index=False)[["value", "utc_offset"]].mean()
        self._months = _by_month(self._hours)

    @property
    def is_hourly(self) -> bool:
        """Whether most stations and months have a reading each hour."""
        return bool(self._months["step"].median() == 1)

    def monthly_means(self, mda8: bool) -> "pd.Series[float]":
        """Return a mean for each (month, place) that has rows, with NaN where too much of the month is missing."""
        months = self._months
        if mda8 and months["step"].min() < 24:
            months = _by_month(self._daily_maxima()).reindex(months.index)
        hours_in_month = 24 * days_in_month(months.index.get_level_values("month").to_numpy())
        is_covered = months["count"] * months["step"] >= self._coverage * hours_in_month
        n_short = int((~is_covered & (months["count"] > 0)).sum())
        if n_short:
            self.notes.append(
                f"{n_short:,} of the gaps are months with under {self._coverage:.0%} of their readings (--coverage)"
            )
        return months["mean"].where(is_covered).swaplevel().sort_index()

    def _daily_maxima(self) -> pd.DataFrame:
        """Return the MDA8 of each place and local day, in the form of `_hours`."""
        if not self.is_hourly:
            step = self._months["step"].median()
            raise MlozError(f"--measure mda8 needs hourly readings or daily maxima, and these are {step:g} hours apart")
        hours = self._hours
        place = hours["place"].to_numpy()
        # A clock whose zone is unknown is taken as local.
        to_local = np.nan_to_num(hours_ahead(self.places.lon)[place] - hours["utc_offset"].to_numpy())
        on_own_clock = 24 * month_starts(hours["month"].to_numpy(), _CALENDAR) + hours["hour"].to_numpy()
        day, hour = np.divmod(on_own_clock + np.round(to_local).astype(int) - FIRST_HOUR, 24)

        indices, days_and_places = pd.factorize(day * len(self.places) + place)
        by_hour = np.full((24, len(days_and_places)), np.nan)
        by_hour[hour, indices] = hours["value"]
        day, place = np.divmod(days_and_places, len(self.places))
        maxima = {"place": place, "month": months_of(day, _CALENDAR), "hour": 24 * day, "value": daily_maximum(by_hour)}
        return pd.DataFrame(maxima).sort_values(["place", "hour"])


def _by_month(hours: pd.DataFrame) -> pd.DataFrame:
    """Return the `mean` and `count` of each place and month, and the `step`: the hours that one value stands for."""
    keys = ["place", "month"]
    hours_apart = hours.groupby(keys)["hour"].diff()
    groups = hours.assign(apart=hours_apart).groupby(keys)
    months = groups["value"].agg(["mean", "count", "size"])
    holds_monthly_means = months["size"].median() == 1 and months["size"].max() <= 2
    if holds_monthly_means:
        return months.assign(step=_HOURS_OF_LONGEST_MONTH)
    return months.assign(step=groups["apart"].median().fillna(1).clip(upper=24))


def _refuse_clashes(readings: pd.DataFrame, table: StationTable) -> None:
    """Refuse different values from one instrument at one time, and show the columns that may tell them apart."""
    clashing = readings[readings.duplicated(_ONE_READING, keep=False)]
    if len(clashing) <= _MAX_CLASHES * len(readings):
        return
    _, first_clash = next(iter(clashing.groupby(_ONE_READING, sort=False, dropna=False)))
    first_place, first = _find_row(table, first_clash.index[0])
    second_place, second = _find_row(table, first_clash.index[1])
    differences = []
    for name, text in first.items():
        if normalise(second.get(name, text)) != normalise(text):
            differences.append(f"{name} ({text!r}, {second[name]!r})")
    raise MlozError(
        f"{first_place} and {second_place} are for one station and time, but differ in "
        f"{', '.join(differences) or 'value'}; select one kind of row with --where COLUMN=VALUE, or name what tells "
        "them apart with --column time=NAME or --column instrument=NAME"
    )


def _find_row(table: StationTable, number: int) -> tuple[str, dict[str, str]]:
    """Return the file and line of one of the chosen rows, and its cells by heading. This reads the table again."""
    for rows in table.chosen_rows():
        if number < len(rows):
            break
        number -= len(rows)
    chunk = rows.chunk
    cells = dict(zip(map(str.strip, chunk.headings), chunk.cells[number], strict=True))
    return f"{chunk.label}, line {chunk.lines[number]}", cells
