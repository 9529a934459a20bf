"""Units as people spell them, and the values that cannot be right for them."""

import re
from dataclasses import dataclass
from functools import cache

import numpy as np

from mloz.constants import GRAVITY, OZONE_TO_AIR_MOLAR_MASS, TEMPERATURE_RANGE
from mloz.errors import MlozError
from mloz.geometry.levels import Vertical, position_label

# Units. Whatever is not here goes to UDUNITS, to which `mb` is a millibarn and `C` a coulomb.

UNITS = {
    "m": {"m": 1.0, "gpm": 1.0, "km": 1e3},
    "Pa": {"pa": 1.0, "kpa": 1e3, "hpa": 100.0, "mb": 100.0, "mbar": 100.0, "millibars": 100.0},
    "s": {"seconds": 1.0, "minutes": 60.0, "hours": 3600.0, "hrs": 3600.0, "days": 86400.0, "mins": 60.0},
    "m2 s-2": {"m+2s-2": 1.0},
}
KELVIN = ("k", "kelvin", "degk", "degreek", "degreesk", "degreeskelvin")
CELSIUS = ("c", "°c", "degc", "degreec", "degreesc", "celsius", "degreecelsius", "degreescelsius")
PARTS = {"ppm": 1e-6, "ppb": 1e-9, "ppt": 1e-12, "partspermillion": 1e-6, "partsperbillion": 1e-9}
RATIOS = {"vmr": "mole", "v/v": "mole", "mmr": "mass", "kgperkg": "mass", "molpermol": "mole"}

_RATIO = re.compile(r"(mol|g)e?s?(?:/\1e?|\1e?-1)")
_MOST_OZONE = 1e-4  # mol/mol; ten times the real peak
_LEAST_OZONE = -5e-8  # mol/mol; retrievals and spectral models undershoot zero, but not as far as a code of -99 ppbv


@dataclass(frozen=True)
class Conversion:
    """Stored value times `factor` plus `offset` is in `units`, and must lie within the limits."""

    stored_units: str
    units: str
    factor: float = 1.0
    offset: float = 0.0
    lowest: float = -np.inf
    highest: float = np.inf
    missing_below: float = -np.inf
    """Lower values are codes for no data, whether the file declares them or not."""


def compact(units: str) -> str:
    """`kg kg**-1`, `kg.kg^-1` and `KG KG-1` all become `kgkg-1`."""
    return re.sub(r"[\s*^_{}]|(?<=[a-z])\.", "", units.lower().replace("⁻¹", "-1"))


@cache
def _by_udunits(units: str, wanted: str) -> tuple[float, float] | None:
    """The factor and offset that give `wanted`, or None for another kind of unit."""
    from cf_units import Unit, suppress_errors

    try:
        with suppress_errors():
            unit = Unit(units)
            # UDUNITS would also convert a unit to its reciprocal.
            if not (unit / Unit(wanted)).is_dimensionless():
                return None
            zero, one = unit.convert(np.array([0.0, 1.0]), wanted)
    except ValueError:
        return None
    return float(one - zero), float(zero)


def _size_in(units: str, wanted: str) -> float | None:
    if usual := UNITS[wanted].get(compact(units)):
        return usual
    if any(compact(units) in others for others in UNITS.values()):
        return None
    found = _by_udunits(units, wanted)
    return found[0] if found else None


def metres_per(units: str) -> float | None:
    return _size_in(units, "m")


def pascals_per(units: str) -> float | None:
    return _size_in(units, "Pa")


def seconds_per(units: str) -> float | None:
    return _size_in(units, "s")


def geopotential_metres_per(units: str) -> float | None:
    """For a geopotential, as opposed to a height."""
    size = _size_in(units, "m2 s-2")
    return size and size / GRAVITY


def parse_position(text: str | float, vertical: Vertical, option: str) -> float:
    """In m or Pa. A bare number is taken as km or hPa."""
    usual, factor_of, most = ("km", metres_per, 200e3) if vertical == "height" else ("hPa", pascals_per, 1100e2)
    match = re.fullmatch(r"(\d*\.?\d+(?:e[-+]?\d+)?)\s*([a-z]*)", str(text).strip().lower())
    factor = factor_of(match[2] or usual) if match else None
    if match is None or factor is None:
        raise MlozError(f"the levels are {vertical}s, so {option} must be one too, in {usual}, not {text!r}")
    position = float(match[1]) * factor
    if position > most or (vertical == "pressure" and position == 0):
        raise MlozError(f"{option} {text} means {position_label(position, vertical)}; give it with its unit")
    return position


def _to_kelvin(units: str) -> tuple[float, float] | None:
    """The factor and offset."""
    if compact(units) in KELVIN:
        return 1.0, 0.0
    return (1.0, 273.15) if compact(units) in CELSIUS else _by_udunits(units, "K")


def kelvin_offset(units: str) -> float | None:
    """For a temperature in degrees of the same size as the kelvin."""
    found = _to_kelvin(units)
    return found[1] if found and np.isclose(found[0], 1) else None


def temperature_conversion(units: str, label: str) -> Conversion:
    found = _to_kelvin(units)
    if found is None:
        raise MlozError(
            f"{label} has the units {units!r}, but temperature must be in K or degC; "
            "correct the attribute, or name another variable with --temperature"
        )
    return Conversion(units, "K", *found, *TEMPERATURE_RANGE)


def parse_fraction(units: str) -> tuple[float, str | None] | None:
    """The size of a mixing-ratio unit, and whether it says `mole`, `mass` or neither."""
    units = re.sub(r"(?i)[\s_]*\(?dry([\s_]air)?\)?$", "", units)
    spelled = compact(units)
    if ratio := _RATIO.fullmatch(spelled.replace("kg", "g") if spelled.count("kg") == 2 else spelled):
        return 1.0, "mole" if ratio[1] == "mol" else "mass"
    if spelled in RATIOS:
        return 1.0, RATIOS[spelled]
    for parts, size in PARTS.items():
        kinds = {parts: None, f"{parts}v": "mole", f"{parts}byvolume": "mole", f"{parts}m": "mass", f"{parts}w": "mass"}
        if spelled in kinds:
            return size, kinds[spelled]
    if re.fullmatch(r"1(\.0*)?(e-\d+)?|", spelled):
        return float(spelled or 1), None
    # UDUNITS knows the size of any ratio, but to it mol/mol and kg/kg are both just 1.
    kind = "mole" if re.search("mol|m3", spelled) else "mass" if len(re.findall("g", spelled)) == 2 else None
    found = kind and _by_udunits(re.sub(r"[{}]", "", units.lower().replace("⁻¹", "-1")), "1")
    return (found[0], kind) if found else None


def ozone_conversion(units: str, names: str, override: str | None, label: str) -> Conversion:
    """`names` holds the standard and long names, which may settle what the units leave open."""
    remedy = "state them with --ozone-units (mol/mol, ppmv, ppbv or kg/kg)"
    stated = override or units
    parsed = parse_fraction(stated)
    if parsed is None:
        raise MlozError(f"{label}: {stated!r} is not a unit of mixing ratio; {remedy}")
    size, kind = parsed
    words = names.lower().replace("_", " ")
    phrases = {"mole": ("mole fraction", "volume mixing"), "mass": ("mass fraction", "mass mixing")}
    named = {name for name, variants in phrases.items() if any(variant in words for variant in variants)}
    kinds = {kind} if override and kind else ({kind} | named) - {None}
    if len(kinds) != 1:
        raise MlozError(
            f"{label}: the units {stated!r} and the name {names.strip()!r} leave open "
            f"whether this is a mole or a mass fraction; {remedy}"
        )
    factor = size / OZONE_TO_AIR_MOLAR_MASS if kinds == {"mass"} else size
    return Conversion(stated, "mol mol-1", factor, highest=_MOST_OZONE, missing_below=_LEAST_OZONE)
