"""Units as people spell them, and the values that cannot be right for them."""

import re
from dataclasses import dataclass

import numpy as np

from mloz.constants import OZONE_TO_AIR_MOLAR_MASS, TEMPERATURE_RANGE
from mloz.errors import MlozError
from mloz.geometry.levels import Vertical, position_label

_KELVIN = {"k", "kelvin", "kelvins", "degk", "degreek", "degreesk", "degreeskelvin"}
_CELSIUS = {"c", "°c", "degc", "degreec", "degreesc", "celsius", "degreecelsius", "degreescelsius"}
_PARTS = {"ppm": 1e-6, "ppb": 1e-9, "ppt": 1e-12}
_PREFIXES = {"": 1.0, "k": 1e3, "m": 1e-3, "u": 1e-6, "µ": 1e-6, "μ": 1e-6, "n": 1e-9}
_RATIO = re.compile(r"([kmuµμn]?)(mol|g)e?s?(?:(?:/|per)([kmuµμn]?)\2e?|([kmuµμn]?)\2e?-1)")
_METRES = {"m": 1.0, "meter": 1.0, "meters": 1.0, "metre": 1.0, "metres": 1.0, "gpm": 1.0, "km": 1e3}
_PASCALS = {"pa": 1.0, "pascal": 1.0, "kpa": 1e3} | dict.fromkeys(
    ("hpa", "mb", "mbar", "millibar", "millibars", "hectopascal", "hectopascals"), 100.0
)


@dataclass(frozen=True)
class Conversion:
    """Stored value times `factor` plus `offset` is in `units`, and must lie within the limits."""

    stored_units: str
    units: str
    factor: float = 1.0
    offset: float = 0.0
    lowest: float = -np.inf
    highest: float = np.inf


def compact(units: str) -> str:
    """`kg kg**-1`, `kg.kg^-1` and `KG KG-1` all become `kgkg-1`."""
    return re.sub(r"[\s*^_{}]|(?<=[a-z])\.", "", units.lower().replace("⁻¹", "-1"))


def metres_per(units: str) -> float | None:
    return _METRES.get(compact(units))


def pascals_per(units: str) -> float | None:
    return _PASCALS.get(compact(units))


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


def kelvin_offset(units: str) -> float | None:
    return 0.0 if compact(units) in _KELVIN else 273.15 if compact(units) in _CELSIUS else None


def temperature_conversion(units: str, label: str) -> Conversion:
    offset = kelvin_offset(units)
    if offset is None:
        raise MlozError(
            f"{label} has the units {units!r}, but temperature must be in K or degC; "
            "correct the attribute, or name another variable with --temperature"
        )
    return Conversion(units, "K", 1.0, offset, *TEMPERATURE_RANGE)


def parse_fraction(units: str) -> tuple[float, str | None] | None:
    """The size of a mixing-ratio unit, and whether it says `mole`, `mass` or neither."""
    spelled = compact(units)
    if ratio := _RATIO.fullmatch(spelled):
        size = _PREFIXES[ratio[1]] / _PREFIXES[ratio[3] or ratio[4] or ""]
        return size, "mole" if ratio[2] == "mol" else "mass"
    if spelled[:3] in _PARTS and spelled[3:] in ("", "v", "m", "w"):
        return _PARTS[spelled[:3]], {"": None, "v": "mole"}.get(spelled[3:], "mass")
    if spelled in ("vmr", "v/v", "m3/m3", "m3m-3", "mmr"):
        return 1.0, "mass" if spelled == "mmr" else "mole"
    if re.fullmatch(r"1(\.0*)?(e-\d+)?|", spelled):
        return float(spelled or 1), None
    return None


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
    # Retrievals and spectral models undershoot zero a little. 100 ppmv is ten times the real peak.
    return Conversion(stated, "mol mol-1", factor, 0.0, -1e-5, 1e-4)
