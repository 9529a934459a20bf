"""Bringing a variable into the units that the network was trained in."""

from mloz.constants import OZONE_TO_AIR_MOLAR_MASS
from mloz.errors import MlozError
from mloz.io.reading.units import compact, kelvin_offset, metres_per, parse_fraction, pascals_per

PPB = "ppb"


def _fraction(units: str) -> tuple[float, str] | None:
    """At the surface, plain ppb always means by volume. A bare 1 could mean anything."""
    parsed = parse_fraction(units)
    return None if parsed is None or parsed == (1.0, None) else (parsed[0], parsed[1] or "mole")


def ozone_units(stored: str) -> str:
    """Mixing ratios are learned in ppb, and anything else as it is."""
    return PPB if _fraction(stored) else stored


def stated_units(units: str, standard_name: str) -> str:
    """Lets the standard name say what a bare 1 is."""
    parsed = parse_fraction(units)
    if parsed and parsed[1] is None and standard_name.startswith("mass_fraction"):
        return {1: "kg/kg", 1e-6: "ppmm", 1e-9: "ppbm"}.get(parsed[0], units)
    return "mol/mol" if parsed == (1, None) and standard_name.startswith("mole_fraction") else units


def conversion(stored: str, wanted: str, name: str, is_ozone: bool = False) -> tuple[float, float]:
    """The factor and the offset. Where either unit is unstated, nothing is converted."""
    if not stored or not wanted or compact(stored) == compact(wanted):
        return 1.0, 0.0
    offsets = kelvin_offset(stored), kelvin_offset(wanted)
    if offsets[0] is not None and offsets[1] is not None:
        return 1.0, offsets[0] - offsets[1]
    for size_of in (pascals_per, metres_per):
        if (own := size_of(stored)) and (other := size_of(wanted)):
            return own / other, 0.0
    if (given := _fraction(stored)) and (target := _fraction(wanted)):
        if given[1] == target[1]:
            return given[0] / target[0], 0.0
        if is_ozone:
            return given[0] / target[0] * OZONE_TO_AIR_MOLAR_MASS ** (-1 if given[1] == "mass" else 1), 0.0
    raise MlozError(f"{name} is in {stored!r}, which cannot be converted to {wanted!r}")
