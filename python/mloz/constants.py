"""Physical constants that more than one part needs."""

OZONE_TO_AIR_MOLAR_MASS = 47.9982 / 28.970  # kg/kg per mol/mol, as in ICON
DAY_SECONDS = 86400.0
GRAVITY = 9.80665  # m s-2
DRY_AIR_GAS_CONSTANT = 287.04  # J kg-1 K-1
OZONE_MASS_PER_DOBSON = 2.1415e-5  # kg m-2
TEMPERATURE_RANGE = (100.0, 400.0)  # K; anything else below the thermosphere is a fault
SEA_LEVEL_PRESSURE = 101325.0  # Pa
SCALE_HEIGHT = 7000.0  # m; relates a pressure to a nominal height

# The corners of the US Standard Atmosphere 1976. Temperature is linear between them.
STANDARD_ATMOSPHERE_HEIGHTS = (0.0, 11e3, 20e3, 32e3, 47e3, 51e3, 71e3, 85e3)  # m
STANDARD_ATMOSPHERE_TEMPERATURES = (288.15, 216.65, 216.65, 228.65, 270.65, 270.65, 214.65, 186.65)  # K

# The bottom and the top of the upper stratosphere, for each kind of level: in m, or in Pa.
UPPER_STRATOSPHERE_EDGES = {"height": (32e3, 50e3), "pressure": (1000.0, 79.0)}
