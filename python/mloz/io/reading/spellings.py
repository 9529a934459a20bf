"""How models and converters spell things, where that is not how CF does. Data only: a new model is added here.

Names of variables are in lower case, and are matched in any case. Standard names stand among them.
"""

from mloz.geometry.levels import Vertical

TEMPERATURE = ("air_temperature", "ta", "t", "temp", "temperature", "air", "m01s30i111", "m01s16i004")
OZONE = (
    *("mole_fraction_of_ozone_in_air", "mass_fraction_of_ozone_in_air"),
    *("o3", "tro3", "ozone", "vmro3", "go3", "field2101", "m01s34i001"),
)

# Horizontal positions

POSITIONS = {"latitude": ("lat", "latitude", "clat", "lats"), "longitude": ("lon", "longitude", "clon", "lons")}
ROTATED_POSITIONS = {"latitude": ("grid_latitude", "rlat"), "longitude": ("grid_longitude", "rlon")}
IN_RADIANS = ("clat", "clon")  # where they state no units
CELL_AREAS = ("cell_area", "areacella", "area")

# Levels

_ALTITUDES = (
    *("z_mc", "altitude", "geometric_height_at_full_level_center", "zg", "zfull"),
    *("height_above_reference_ellipsoid", "height_above_mean_sea_level", "m01s15i101", "m01s15i102"),
)
_HALF_LEVEL_HEIGHTS = ("z_ifc", "zghalf", "zhalf", "hhl")
_PRESSURES = ("pfull", "pres", "pl", "mid_level_pressure", "pmid", "met_pmid", "m01s00i408", "m01s00i407")
_OTHER_PRESSURES = ("air_pressure", "pressure", "p", "field8")
_HALF_LEVEL_PRESSURES = ("phalf", "pres_ifc", "ple", "pint")
GEOPOTENTIAL_HEIGHTS = (
    *("geopotential_height", "geopotential", "mid_layer_heights"),
    *("z3", "zg", "gh", "hgt", "geopot", "h", "m01s16i201"),
)
_OTHER_HEIGHTS = ("height", "z", "ht")
LEVEL_FIELDS: tuple[tuple[Vertical, tuple[str, ...]], ...] = (
    ("height", _ALTITUDES + _HALF_LEVEL_HEIGHTS),
    ("pressure", _PRESSURES + _OTHER_PRESSURES + _HALF_LEVEL_PRESSURES),
    ("height", GEOPOTENTIAL_HEIGHTS + _OTHER_HEIGHTS),
)
"""Fields that hold each level's position, best first."""
HALF_LEVELS = (*_HALF_LEVEL_HEIGHTS, *_HALF_LEVEL_PRESSURES, "zle")
HALF_LEVEL_WORDS = ("half level", "half-level", "interface", "edge")
HEIGHTS_OVER_SEA = ("hybrid_ht", "level_height")  # the start of the name; xconv and iris, for the UM
REFERENCE_PRESSURES = ("pfull",)  # as the name of an axis: FMS's levels at a nominal surface pressure

SURFACES = {
    "orog": ("surface_altitude", "orog", "topography_c", "hsurf", "m01s00i033", "phis", "zsurf", "geosp", "ht", "z"),
    "ps": ("surface_air_pressure", "ps", "aps", "sp", "pres_sfc", "m01s00i409", "lnsp", "lsp"),
}
"""What may stand in for a formula's surface term."""
LOGARITHMS_OF_PRESSURE = ("lnsp", "lsp")
FORMULA_ATTRIBUTES = ("formula_terms", "formula_term")
IMPLIED_FORMULAS: tuple[tuple[Vertical, dict[str, str]], ...] = (
    ("pressure", {"a": "hyam", "b": "hybm", "p0": "P0"}),  # CAM
    ("pressure", {"ap": "hyam", "b": "hybm"}),  # ECHAM, and ECMWF through CDO
    ("pressure", {"ap": "pk", "b": "bk"}),  # FMS
    ("height", {"a": "level_height", "b": "sigma"}),  # iris
)
"""Terms that go together though no attribute says so. These names are matched in their own case."""

# Time

CALENDARS = {
    "": "standard",
    "gregorian": "standard",
    **dict.fromkeys(("365_day", "365_days", "no_leap"), "noleap"),
    **dict.fromkeys(("366_day", "366_days"), "all_leap"),
    **dict.fromkeys(("360", "360_days", "thirty_day_months"), "360_day"),
}
FMS_CALENDARS = CALENDARS | {"gregorian": "proleptic_gregorian"}  # in files that have a `calendar_type`
FMS_NO_ORIGIN = ("0000-00-00", "0001-01-01")  # as written, and as meant
DATES_AS_DIGITS = {"day as %Y%m%d.%f": "day", "month as %Y%m.%f": "month"}
BOUNDS_SUFFIXES = ("_bnds", "_bounds")
VALID_TIME = "valid_time"
ICON_TITLE = "ICON simulation"
ICON_TIME_UNITS = "day as %Y%m%d.%f"
SOMETIMES_STAMPED_AT_THE_END = ("CAM",)  # the global attribute `source`
RESTAMPING_COMMANDS = ("shifttime", "settaxis", "settime", "setdate")  # CDO's, in `history`
