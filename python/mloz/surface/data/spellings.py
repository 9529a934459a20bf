"""How air-quality networks and their users spell things. Supporting another network means adding words here."""

import re
from functools import lru_cache
from unicodedata import normalize

_OF_SITE = "(site|station|location|samplingpoint|coordinates)?"
ROLES = {
    "lat": (rf"{_OF_SITE}lat(itude)?(deg(rees)?|dd)?(n|north)?",),
    "lon": (rf"{_OF_SITE}(lon|long|longitude|lng)(deg(rees)?|dd)?(e|east)?",),
    "date": (
        "date",
        "date(time)?local|local(date(time)?)?",
        "datetime|timestamp",
        "(date|time|datetime)?(begin|start|from)|(begin|start)(date|time|datetime)",
        "(date|datetime|timestamp)?(utc|gmt)|(utc|gmt)date(time)?",
        "time",
    ),
    "time": ("timelocal|localtime", "time|hour|starttime", "(time|hour)(utc|gmt)"),
    "station": (
        "station",
        "station(id|name|code)",
        "site(id)?",
        "id",
        "(local)?site(name|code)|location(id|name)?|ukairid",
        "airqualitystation(eoicode)?",
        "samplingpoint(id)?",
    ),
    "instrument": ("poc|sensors?(id)?|samplingpoint(id)?|instrument(id)?",),
    "pollutant": (
        "(aqs)?parameter(name|desc|description)?|(air)?pollutant(name)?|species|component|variable",
        "(aqs)?parametercode|(air)?pollutantcode",
    ),
    "unit": ("units?(ofmeasure(ment)?)?|uom",),
    "validity": ("(is)?valid(ity)?(flag)?",),
    "flag": ("status|(qc|qa|quality|data|has)?flags?|qc|quality",),
}
"""What a column is for, and patterns for its heading without spaces or punctuation. The best come first."""

OTHER_DATES = "year|month|day|(date|time|datetime)?end|end(date|time|datetime)|resulttime|dateoflastchange"
OZONE = re.compile(r"(?<![a-z\d])(o3|ozone?|ozono)(?![a-z\d])|^(44201|7)(\.0)?$|/7$")
"""Its names, and its codes at the EPA and the EEA."""

GAPS = {"", "na", "n/a", "n.a", "#n/a", "nan", "null", "none", "no data", "nodata", "missing", "--", *"-–—?"}
GAP_NUMBERS = (-999, -9999, -999.9, -99999)
FOOTERS = ("total", "totals", "sum", "mean", "average")

YES, NO = {"true", "t", "yes", "y", "valid"}, {"false", "f", "no", "n", "invalid"}
GOOD_FLAGS = {"", "v", "r", "p", "p*", "n", "ok", "good", "valid", "verified", "ratified", "provisional"}
"""UK-AIR's letters mean verified, ratified, provisional and not yet verified."""
BAD_FLAGS = {"s", "suspect", "bad", "invalid", "rejected"}
UNIT_IN_STATUS = re.compile(r"[vrpns]\*? (\S*(?:m-?3|pp[mb]v?))(?: .*)?")
"""UK-AIR writes `V ugm-3`."""

MAXIMUM = re.compile("max|mda8|dma8")
EIGHT_HOURS = re.compile(r"mda8|dma8|(8|eight)[-_ ]?h")
OF_THE_ANSWER = {"aqi", "daqi", "bias", "error", "residual", "diff", "difference", "exceedance"}
"""Words in the name of a column that was worked out from the reference."""

_HEADING = re.compile(r"(.+?)\s*[(\[]([^()\[\]]+)[)\]]")
_ESCAPE = re.compile(r"^'(?= ?[-+=@])")


def key(text: str) -> str:
    """Names and categories match whatever their case, padding, Unicode form, final stop or leading apostrophe."""
    return _ESCAPE.sub("", " ".join(normalize("NFKC", text).split()).casefold()).rstrip(". \0")


def name_and_units(heading: str) -> tuple[str, str]:
    """`o3 (ppb)` gives both."""
    match = _HEADING.fullmatch(normalize("NFKC", heading).strip())
    return (match[1], match[2].strip()) if match else (heading.strip(), "")


@lru_cache(maxsize=4096)
def name_key(heading: str) -> str:
    return key(name_and_units(heading)[0])


def squeezed(text: str) -> str:
    """`SITE_LATITUDE` and `Site Latitude` both become `sitelatitude`."""
    return re.sub(r"[\W_]", "", key(text))


@lru_cache(maxsize=4096)
def rank(heading: str, role: str) -> int | None:
    """The place of the first of the role's patterns that fits. `Status.1` is pandas's name for a second `Status`."""
    heading = re.sub(r"\.\d+$", "", heading)
    for form in (squeezed(heading), squeezed(name_key(heading))):
        for place, pattern in enumerate(ROLES[role]):
            if re.fullmatch(pattern, form):
                return place
    return None
