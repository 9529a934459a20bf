"""From a network's readings to a mean for each station and month."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from mloz.arrays import Floats, Ints
from mloz.errors import MlozError
from mloz.geometry.timeline import month_starts, months_of
from mloz.surface.data.dates import row_moments
from mloz.surface.data.eight_hours import FIRST_HOUR, daily_maximum, hours_ahead
from mloz.surface.data.spellings import key
from mloz.surface.data.stations import StationRows, StationTable

_CALENDAR = "proleptic_gregorian"
_ONE_READING = ["place", "instrument", "month", "minute", "utc_offset"]
_MOST_CLASHES = 0.01  # the hour that repeats when the clocks go back makes a few


def readings_of(rows: StationRows, values: Floats) -> pd.DataFrame:
    moments = row_moments(rows.sheet, rows.options.date_order)
    if rows.lat is None or rows.lon is None or moments is None:
        raise rows.lacks_place_or_date("to be matched with a grid")
    # Files write one position with more or fewer digits.
    place = np.round(rows.lat, 4) + 1j * np.round(rows.lon % 360, 4)
    instrument = rows.fingerprint(rows.sheet.with_role("station") + rows.sheet.with_role("instrument"))
    return pd.DataFrame({"place": place, "instrument": instrument, **moments._asdict(), "value": values})


class StationMonths:
    """Holds a mean for each place and month that has rows; NaN where too much of the month is missing."""

    def __init__(self, table: StationTable, blocks: Iterable[pd.DataFrame], mda8: bool) -> None:
        readings = pd.concat(blocks, ignore_index=True)
        readings["place"], places = pd.factorize(readings["place"].to_numpy())
        self.lat, self.lon = places.real, places.imag
        unplaced = int((readings["place"] < 0).sum())
        self.notes = [f"Left out {unplaced:,} rows whose position is unknown"] if unplaced else []
        if unplaced == len(readings):
            raise MlozError("no row of the table has a position, or a station that --stations lists")
        readings = readings[readings["place"] >= 0].drop_duplicates()
        _refuse_clashes(readings.dropna(subset="value"), table)
        # Readings within an hour, and instruments side by side, count as one.
        readings["hour"] = readings["minute"] // 60
        hours = readings.groupby(["place", "month", "hour"], as_index=False)[["value", "utc_offset"]].mean()
        months = _by_month(hours)
        if mda8 and months["step"].min() < 24:
            months = _by_month(self._daily_maxima(hours, months)).reindex(months.index)
        month = months.index.get_level_values("month").to_numpy()
        length = 24 * (month_starts(month + 1, _CALENDAR) - month_starts(month, _CALENDAR))
        enough = months["count"] * months["step"] >= table.options.coverage * length
        if short := int((~enough & (months["count"] > 0)).sum()):
            share = f"{table.options.coverage:.0%}"
            self.notes.append(f"{short:,} of the gaps are months with under {share} of their readings (--coverage)")
        self._means = months["mean"].where(enough).swaplevel().sort_index()

    @property
    def months(self) -> Ints:
        return np.unique(self._means.index.get_level_values("month"))

    def of_month(self, month: int) -> tuple[Ints, Floats]:
        """The places that have rows, and their means."""
        means = self._means.loc[month]
        return means.index.to_numpy(), means.to_numpy()

    def _daily_maxima(self, hours: pd.DataFrame, months: pd.DataFrame) -> pd.DataFrame:
        if (step := months["step"].median()) != 1:
            raise MlozError(f"--measure mda8 needs hourly readings or daily maxima, and these are {step:g} hours apart")
        place = hours["place"].to_numpy()
        # A clock that is not said to be UTC or ahead of it is taken as local.
        to_local = np.round(np.nan_to_num(hours_ahead(self.lon)[place] - hours["utc_offset"].to_numpy())).astype(int)
        local = 24 * month_starts(hours["month"].to_numpy(), _CALENDAR) + hours["hour"].to_numpy() + to_local
        day, hour = np.divmod(local - FIRST_HOUR, 24)
        which, days = pd.factorize(day * len(self.lat) + place)
        by_hour = np.full((24, len(days)), np.nan)
        by_hour[hour, which] = hours["value"]
        day, place = np.divmod(days, len(self.lat))
        month = months_of(day, _CALENDAR)
        maxima = {"place": place, "month": month, "hour": 24 * day, "value": daily_maximum(by_hour)}
        return pd.DataFrame(maxima).sort_values(["place", "hour"])


def _by_month(hours: pd.DataFrame) -> pd.DataFrame:
    """The `mean` and `count` of each place and month, and the `step`: the hours that one value stands for."""
    keys = ["place", "month"]
    groups = hours.assign(apart=hours.groupby(keys)["hour"].diff()).groupby(keys)
    months = groups["value"].agg(["mean", "count", "size"])
    is_monthly = months["size"].median() == 1 and months["size"].max() <= 2
    return months.assign(step=31 * 24 if is_monthly else groups["apart"].median().fillna(1).clip(upper=24))


def _refuse_clashes(readings: pd.DataFrame, table: StationTable) -> None:
    """Different values from one instrument at one time are different quantities, which some column tells apart."""
    clashing = readings[readings.duplicated(_ONE_READING, keep=False)]
    if len(clashing) <= _MOST_CLASHES * len(readings):
        return
    pair = next(iter(clashing.groupby(_ONE_READING, sort=False, dropna=False)))[1].index[:2]
    start, found, where = 0, [], []
    for rows in table.blocks():
        for row in pair[(start <= pair) & (pair < start + len(rows.sheet))] - start:
            found.append(dict(zip(map(str.strip, rows.sheet.headings), rows.sheet.cells[row], strict=True)))
            where.append(f"{rows.sheet.label}, line {rows.sheet.lines[row]}")
        start += len(rows.sheet)
    first, second = found
    differences = [
        f"{name} ({text!r}, {second[name]!r})"
        for name, text in first.items()
        if key(second.get(name, text)) != key(text)
    ]
    raise MlozError(
        f"{where[0]} and {where[1]} are for one station and time, but differ in {', '.join(differences) or 'value'}; "
        "select one kind of row with --where COLUMN=VALUE, or name what tells them apart with --column time=NAME or "
        "--column instrument=NAME"
    )
