"""How headings and other texts are compared, and which headings are usual for which role."""

import re
from functools import lru_cache
from unicodedata import normalize

_SITE = "(site|station|location|samplingpoint|coordinates)"
ROLES = {
    "lat": [rf"{_SITE}?lat(itude)?(deg(rees)?|dd)?(n|north)?"],
    # A bare `long` may be longwave radiation; see `chunk.columns_with_role`.
    "lon": [rf"(?!long$){_SITE}?(lon|long|longitude|lng)(deg(rees)?|dd)?(e|east)?"],
    "date": [
        "date",
        "date(time)?local|local(date(time)?)?",
        "datetime|timestamp",
        "(date|time|datetime)?(begin|start|from)|(begin|start|from)(date|time|datetime)",
        "(date|datetime|timestamp)?(utc|gmt)|(utc|gmt)date(time)?",
        "time",
    ],
    "time": ["timelocal|localtime", "time|hour|starttime", "(time|hour)(utc|gmt)"],
    "year": ["year"],
    "month": ["month"],
    "day": ["day"],
    "station": [
        "station",
        "station(id|name|code)",
        "site(id)?",
        "id",
        "(local)?site(name|code)|location(id|name)?|ukairid",
        "airqualitystation(eoicode)?",
        "samplingpoint(id)?",
    ],
    "instrument": ["poc|sensors?(id)?|samplingpoint(id)?|instrument(id)?"],
    "pollutant": [
        "(aqs)?parameter(name|desc|description)?|(air)?pollutant(name)?|species|component|variable",
        "(aqs)?parametercode|(air)?pollutantcode",
    ],
    "unit": ["units?(ofmeasure(ment)?)?|uom"],
    "validity": ["(is)?valid(ity)?(flag)?"],
    "flag": ["status|(qc|qa|quality|data|has)?flags?|qc|quality"],
}
"""What a column can be for, with patterns for its `squeezed` heading. The best come first."""

_NAME_AND_UNITS = re.compile(r"(.+?)\s*[(\[]([^()\[\]]+)[)\]]")
_FORMULA_ESCAPE = re.compile(r"^'(?= ?[-+=@])")


def normalise(text: str) -> str:
    """Return the form in which texts are compared.

    It ignores letter case, padding, Unicode form, a final stop, and the apostrophe that `TableWriter` adds.
    """
    words = normalize("NFKC", text).casefold().split()
    return _FORMULA_ESCAPE.sub("", " ".join(words)).rstrip(". \0")


def name_and_units(heading: str) -> tuple[str, str]:
    """Split a heading such as `o3 (ppb)`. Without brackets, the units are empty."""
    match = _NAME_AND_UNITS.fullmatch(normalize("NFKC", heading).strip())
    if match is None:
        return heading.strip(), ""
    return match[1], match[2].strip()


@lru_cache(maxsize=4096)
def name_key(heading: str) -> str:
    """Return the normalised name in a heading, without its units."""
    name, _ = name_and_units(heading)
    return normalise(name)


@lru_cache(maxsize=4096)
def squeezed(text: str) -> str:
    """Return only the letters and digits: `SITE_LATITUDE` and `Site Latitude` become `sitelatitude`."""
    return re.sub(r"[\W_]", "", normalise(text))


@lru_cache(maxsize=4096)
def role_rank(heading: str, role: str) -> int | None:
    """Return the place of the first of the role's patterns that fits the heading, or None if none does."""
    heading = re.sub(r"\.\d+$", "", heading)  # pandas calls a second `Status` column `Status.1`
    for form in (squeezed(heading), squeezed(name_key(heading))):
        for rank, pattern in enumerate(ROLES[role]):
            if re.fullmatch(pattern, form):
                return rank
    return None


def has_role(heading: str, *roles: str) -> bool:
    """Return whether the heading is usual for any of the roles."""
    return any(role_rank(heading, role) is not None for role in roles)
