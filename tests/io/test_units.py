import sys

import pytest

from mloz import MlozError
from mloz.io import units
from mloz.io.units import Unit

USUAL = {
    "kilometres": Unit(units.LENGTH, 1e3),
    "mb": Unit(units.PRESSURE, 100),
    "Hours": Unit(units.TIME, 3600),
    "m**2 s**-2": Unit(units.GEOPOTENTIAL, 1),
    "deg C": Unit(units.TEMPERATURE, 1, 273.15),
    "Micrograms/cubic meter (25 C)": Unit(units.CONCENTRATION, 1),
    "mole mole-1 dry air": Unit(units.MOLE_FRACTION, 1),
    "nmol/mol": Unit(units.MOLE_FRACTION, 1e-9),
    "parts per billion by volume": Unit(units.MOLE_FRACTION, 1e-9),
    "kg kg⁻¹": Unit(units.MASS_FRACTION, 1),
    "ppm": Unit(units.FRACTION, 1e-6),
    "1e-09": Unit(units.FRACTION, 1e-9),
}


@pytest.mark.parametrize("spelling", USUAL)
def test_usual_spellings_need_no_udunits(spelling, monkeypatch):
    monkeypatch.setitem(sys.modules, "cf_units", None)
    units.parse_unit.cache_clear()
    assert units.parse_unit(spelling) == USUAL[spelling]


@pytest.mark.parametrize(
    ("spelling", "quantity", "size"),
    [("ft", units.LENGTH, 0.3048), ("atm", units.PRESSURE, 101325), ("µg/kg", units.MASS_FRACTION, 1e-9)],
)
def test_other_spellings_go_to_udunits(spelling, quantity, size):
    assert units.parse_unit(spelling)[:2] == (quantity, pytest.approx(size))


@pytest.mark.parametrize("spelling", ["m-1", "mol m-3", "DU", "ppm (mass)", "level"])
def test_other_quantities_are_no_unit(spelling):
    assert units.parse_unit(spelling) is None


def test_predictors_are_converted_within_one_quantity():
    factor, offset = units.factor_and_offset("degF", "degC", "heat")
    assert 212 * factor + offset == pytest.approx(100)
    assert units.factor_and_offset("W/m2", "W m-2", "flux") == (1, 0)
    with pytest.raises(MlozError, match="cannot be converted"):
        units.factor_and_offset("kg/kg", "ppb", "nox")
