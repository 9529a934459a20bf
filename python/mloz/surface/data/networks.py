"""What each air-quality network's tables leave unsaid: their clock, their flags, and where they name the site.

Each network has one function, which returns its `NetworkLayout` if the table has its signature. To add a network,
write such a function and list it in `_NETWORKS`. EBAS has a file format of its own, which `io.tables.ebas` reads.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from mloz.io.tables import TableChunk
from mloz.io.tables.chunk import NUMBER
from mloz.io.tables.dates import Clock
from mloz.io.tables.headings import has_role, name_key, normalise, squeezed
from mloz.io.tables.text import SPACES

GOOD_FLAGS = frozenset({"", "ok", "good", "valid", "verified", "ratified", "provisional"})
BAD_FLAGS = frozenset({"suspect", "bad", "invalid", "rejected"})
UK_AIR_STATUS = re.compile(r"[vrpns]\*? (?P<units>\S*(?:m-?3|pp[mb]v?))(?: .*)?")
"""A flag and a unit, as in `V ugm-3`."""

_SITE_ROLES = ("lat", "lon", "station")
_COMPANION_ROLES = ("unit", "validity", "flag")


@dataclass(frozen=True)
class NetworkLayout:
    """The defaults suit a table of no known network."""

    clock: Clock = field(default_factory=Clock)
    good_flags: frozenset[str] = GOOD_FLAGS
    bad_flags: frozenset[str] = BAD_FLAGS
    has_units_in_status: bool = False
    names_site_above_headings: bool = False
    """Whether the line above the headings may have the site's name, with nothing to say what it is."""


def _has_headings(chunk: TableChunk, *names: str) -> bool:
    return set(names) <= set(map(squeezed, chunk.headings))


def epa_hourly(chunk: TableChunk) -> NetworkLayout | None:
    """The EPA's AQS and AirData mark the start of an hour, in local standard time and again in GMT."""
    if not _has_headings(chunk, "datelocal", "timelocal", "timegmt"):
        return None
    in_gmt = next(heading for heading in chunk.headings if squeezed(heading) == "timegmt")
    return NetworkLayout(Clock(marks_end=False, utc_heading=in_gmt))


def eea_parquet(chunk: TableChunk) -> NetworkLayout | None:
    """The EEA's Parquet files mark the start of an hour in UTC+1, but name no zone. Its older CSV files name theirs."""
    if not _has_headings(chunk, "samplingpoint", "pollutant", "start", "end", "value"):
        return None
    return NetworkLayout(Clock(utc_offset=1))


def openaq(chunk: TableChunk) -> NetworkLayout | None:
    """OpenAQ's archive and explorer mark the end of an hour, and every time names its zone."""
    is_archive = _has_headings(chunk, "locationid", "datetime")
    is_explorer = _has_headings(chunk, "locationid", "datetimeutc")
    is_older_export = _has_headings(chunk, "location", "utc", "local")
    if not (_has_headings(chunk, "parameter", "value") and (is_archive or is_explorer or is_older_export)):
        return None
    return NetworkLayout(Clock(marks_end=True))


def uk_air(chunk: TableChunk) -> NetworkLayout | None:
    """UK-AIR marks the end of an hour in GMT. It is known by its titles, or by a status such as `V ugm-3`."""
    titles = normalise(" ".join(map(" ".join, chunk.titles)))
    statuses = [text for column in chunk.with_role("flag") for text in chunk.distinct(column)[1]]
    if not ("uk-air" in titles or "gmt hour ending" in titles or any(map(UK_AIR_STATUS.fullmatch, statuses))):
        return None
    return NetworkLayout(
        Clock(utc_offset=0, marks_end=True),
        good_flags=GOOD_FLAGS | {"v", "r", "p", "p*", "n"},  # verified, ratified, provisional, not yet verified
        bad_flags=BAD_FLAGS | {"s"},  # suspect
        has_units_in_status=True,
        names_site_above_headings=True,
    )


_NETWORKS = (epa_hourly, eea_parquet, openaq, uk_air)


def find_layout(chunk: TableChunk) -> NetworkLayout:
    """Return the layout of the network whose signature the table has, or else the default one."""
    for network in _NETWORKS:
        layout = network(chunk)
        if layout is not None:
            return layout
    return NetworkLayout()


# Sites that are described above the headings


def split_by_site(chunk: TableChunk, layout: NetworkLayout, wanted: Sequence[str]) -> Iterator[TableChunk]:
    """Yield the chunk with columns for the name and position that its titles give.

    Several sites may stand side by side, each described above its first column. Each that has the `wanted` names
    then gives a chunk of its own, with the date columns that they share.
    """
    sites = _sites_in_titles(chunk, layout)
    starts = sorted(sites)
    edges = [*starts, len(chunk.headings)]
    spans = [range(start, min(stop, len(chunk.headings))) for start, stop in pairwise(edges)]
    names = [set(map(name_key, chunk.headings[span.start : span.stop])) for span in spans]
    n_latitudes = sum(bool(NUMBER.fullmatch(site.get("lat", ""))) for site in sites.values())
    are_side_by_side = n_latitudes > 1 or (len(sites) > 1 and names[0] & names[1])
    if not are_side_by_side:
        facts = {role: value for site in sites.values() for role, value in site.items()}
        yield _with_columns(chunk, facts)
        return

    for span in spans:
        columns = [*range(starts[0]), *span]
        site = replace(chunk, headings=[chunk.headings[column] for column in columns], cells=chunk.cells[:, columns])
        if all(site.find(name) is not None for name in wanted):
            yield _with_columns(site, sites[span.start])


def _sites_in_titles(chunk: TableChunk, layout: NetworkLayout) -> dict[int, dict[str, str]]:
    """Return what rows such as `Latitude,,51.5` or `Latitude: 51.5` say, by the column that it stands above."""
    lacking = [role for role in _SITE_ROLES if not any(has_role(heading, role) for heading in chunk.headings)]
    rows = list(chunk.titles)
    if layout.names_site_above_headings and rows and rows[-1][:2] == ["", ""]:
        rows[-1] = ["station", *rows[-1][1:]]

    sites: dict[int, dict[str, str]] = {}
    for row in rows:
        if len(row) == 1 or chunk.dialect.separator == SPACES:
            row = re.split(r"\s*[:=]\s*", " ".join(row), maxsplit=1)
        title, *values = row
        roles = [role for role in lacking if has_role(title, role)]
        for column, value in enumerate(values, start=1):
            if roles and value.strip():
                sites.setdefault(column, {}).setdefault(roles[0], value)
    return sites


def _with_columns(chunk: TableChunk, constants: dict[str, str]) -> TableChunk:
    """Return the chunk with a column added for each heading and its one value."""
    if not constants:
        return chunk
    added = np.tile(np.array(list(constants.values()), object), (len(chunk), 1))
    return replace(chunk, headings=[*chunk.headings, *constants], cells=np.hstack([chunk.cells, added]))


# Columns that describe another column


def own_companions(chunk: TableChunk, column: int, role: str) -> list[int]:
    """Return the columns that give the unit, validity or flag of this column alone.

    They are named after it, as `o3_unit` is. Or each pollutant is followed by its own, under headings that repeat.
    """
    name = squeezed(chunk.name(column))
    named_after = []
    for other, heading in enumerate(map(squeezed, chunk.headings)):
        if heading.startswith(name) and has_role(heading.removeprefix(name), role):
            named_after.append(other)
    if named_after or not _repeats(chunk, role):
        return named_after

    end = column + 1
    while end < len(chunk.headings) and has_role(chunk.headings[end], *_COMPANION_ROLES):
        end += 1
    return [other for other in chunk.with_role(role) if column < other < end]


def companions(chunk: TableChunk, column: int, role: str) -> list[int]:
    """Return a column's `own_companions`, or failing those the columns that speak for the whole row."""
    if role in chunk.options.columns:
        return chunk.with_role(role)
    own = own_companions(chunk, column, role)
    if own or _repeats(chunk, role):
        return own
    return chunk.with_role(role)


def _repeats(chunk: TableChunk, role: str) -> bool:
    """Return whether a heading of this role occurs twice, perhaps numbered as in `Status.1`."""
    names = [squeezed(chunk.headings[column]).rstrip("0123456789") for column in chunk.with_role(role)]
    return len(set(names)) < len(names)
