"""Bringing a variable into the units that the network was trained in, and telling ozone from no-data codes."""

import re
from unicodedata import normalize

import numpy as np

from mloz.arrays import Floats, Mask
from mloz.constants import OZONE_TO_AIR_MOLAR_MASS
from mloz.errors import MlozError
from mloz.io.units import compact, kelvin_offset, metres_per, parse_fraction, pascals_per

PPB = "ppb"
_EUROPEAN_TEMPERATURE = 293.0  # K
# The µg m-3 of 1 ppb of ozone are p M / (R T), with p = 1013.25 hPa and M = 47.998 g/mol. This is p M / R.
_MICROGRAM_KELVINS = 101325 * 47.998 / 8.314463 * 1e-3
_MOST_PPB = 600  # more than any city has recorded
_MICROGRAMS = {"ngm-3": 1e-3, "ugm-3": 1.0, "mgm-3": 1e3, "gm-3": 1e6, "kgm-3": 1e9}
_WORDS = {
    "μ": "u",
    "−": "-",
    r"\s*\(.*\)$|\s+dry( air)?$": "",
    r"parts?[ _]per[ _]([mbt])r?illion": r"pp\1",
    r"(?<=pp[mbt]) by volume": "v",
    r"percent|per cent|pct": "%",
    r"[ _]per[ _]": "/",
    r"cubic[ _]met(er|re)s?": "m3",
    r"micro(?=gram)": "u",
    r"(?:(m)illi|(k)ilo|(n)ano)(?=gram)": r"\1\2\3",
    r"gram(me)?s?": "g",
    r"met(er|re)s?(?= ?/|[ *^]*-?\d)": "m",
    r"seconds?|sec\b": "s",
}


def _plain(units: str) -> str:
    """Words become symbols: `Micrograms/cubic meter` is `ug/m3`."""
    units = normalize("NFKC", units).strip().lower()
    for words, symbol in _WORDS.items():
        units = re.sub(words, symbol, units)
    return units


def canonical(units: str) -> str:
    """One form for all spellings: `µg/m³`, `ug.m-3` and `ug m**-3` are `ugm-3`."""
    return re.sub(r"/([a-z]+)-?(\d?)", lambda part: f"{part[1]}-{part[2] or 1}", compact(_plain(units)))


def _fraction(units: str) -> tuple[float, str] | None:
    """At the surface, plain ppb always means by volume. A bare 1 could mean anything."""
    parsed = parse_fraction(_plain(units))
    return None if parsed is None or parsed == (1.0, None) else (parsed[0], parsed[1] or "mole")


def ppb_per(units: str, temperature: float = _EUROPEAN_TEMPERATURE) -> float | None:
    """The size of any unit of ozone, or None for something else. A concentration needs the air's temperature."""
    if fraction := _fraction(units):
        return 1e9 * fraction[0] / (OZONE_TO_AIR_MOLAR_MASS if fraction[1] == "mass" else 1)
    return _MICROGRAMS[canonical(units)] * temperature / _MICROGRAM_KELVINS if is_concentration(units) else None


def is_concentration(units: str) -> bool:
    return canonical(units) in _MICROGRAMS


def ozone_units(stored: str) -> str:
    """Mixing ratios are learned in ppb, and anything else as it is."""
    return PPB if _fraction(stored) else stored


def stated_units(units: str, standard_name: str) -> str:
    """Lets the standard name say what a bare 1 is."""
    parsed = parse_fraction(units)
    if parsed and parsed[1] is None and standard_name.startswith("mass_fraction"):
        return {1: "kg/kg", 1e-6: "ppmm", 1e-9: "ppbm"}.get(parsed[0], units)
    return "mol/mol" if parsed == (1, None) and standard_name.startswith("mole_fraction") else units


def conversion(stored: str, wanted: str, name: str) -> tuple[float, float]:
    """The factor and the offset for a predictor. Where either unit is unstated, nothing is converted."""
    if not stored or not wanted or canonical(stored) == canonical(wanted):
        return 1.0, 0.0
    offsets = kelvin_offset(stored), kelvin_offset(wanted)
    if offsets[0] is not None and offsets[1] is not None:
        return 1.0, offsets[0] - offsets[1]
    for size_of in (pascals_per, metres_per, lambda units: _MICROGRAMS.get(canonical(units))):
        if (own := size_of(stored)) and (other := size_of(wanted)):
            return own / other, 0.0
    if (given := _fraction(stored)) and (target := _fraction(wanted)) and given[1] == target[1]:
        return given[0] / target[0], 0.0
    raise MlozError(f"{name} is in {stored!r}, which cannot be converted to {wanted!r}")


def ozone_factor(stored: str, wanted: str, name: str, remedy: str, temperature: float | None = None) -> float:
    """The same for ozone, whose molar mass is known. `remedy` is the option that states its unit."""
    if not stored or not wanted or canonical(stored) == canonical(wanted):
        return 1.0
    own, other = (ppb_per(units, temperature or _EUROPEAN_TEMPERATURE) for units in (stored, wanted))
    problem = f"{name} is in {stored!r}, which cannot be converted to {wanted!r}"
    if own is None or other is None:
        raise MlozError(f"{problem}; state the unit with {remedy if own is None else '--model-units'}")
    if temperature is None and is_concentration(stored) != is_concentration(wanted):
        hint = " without --standard-temperature: 293 K for European networks, and 298 K for most others"
        raise MlozError(problem + (hint if remedy == "--reference-units" else ""))
    return own / other


def is_code(values: Floats, least: float) -> Mask:
    """All nines, as 999, 999.9 and -9999 are, from the size `least` up."""
    size = np.abs(values)
    shortfall = 10 ** np.ceil(np.log10(np.fmax(size, 1.5))) - size
    return np.asarray((size >= least) & np.isin(np.round(shortfall.astype(float), 3), (1, 0.1, 0.01, 0.001)))


def possible_ozone(values: Floats, units: str, name: str, remedy: str) -> Floats:
    """With NaN for no-data codes: anything negative, all nines from 999 up, or more than air ever holds."""
    size = ppb_per(units) or 0
    if np.fmin.reduce(values, None) >= 0 and np.fmax.reduce(values, None) < min(999, _MOST_PPB / (size or 1e-9)):
        return values
    values = np.where((values < 0) | is_code(values, 999), np.nan, values)
    too_much = values * size > _MOST_PPB
    # One value that repeats is a code. Many different ones are ozone in another unit.
    if len(np.unique(values[too_much])) > 5 and 2 * too_much.sum() > np.isfinite(values).sum():
        raise MlozError(f"{name} reaches {np.nanmax(values):.4g}, which cannot be in {units!r}; state it with {remedy}")
    return np.where(too_much, np.nan, values)
