"""Write the files that docs/tutorial.md starts from. The test atmosphere stands in for both models.

cmip/ holds monthly means as CMIP's Amon table does: a file for each variable and decade, on 19 pressure levels, with
gaps below the ground. calibration.nc holds a host's monthly means on its own grid, levels and calendar.
"""

from pathlib import Path

import numpy as np
import xarray as xr

import mloz
from mloz.geometry.vertical import hydrostatic_pressure, interpolate

PLEV19 = 100.0 * np.array([1000, 925, 850, 700, 600, 500, 400, 300, 250, 200, 150, 100, 70, 50, 30, 20, 10, 5, 1])


def monthly_means(run: xr.Dataset) -> xr.Dataset:
    """`ta`, `o3` and `pfull` on the model's own levels, which are only numbered."""
    means = run[["ta", "o3"]].resample(time="MS").mean(keep_attrs=True)
    pressure = [hydrostatic_pressure(run.altitude.values, month) for month in means.ta.values]
    means["pfull"] = (means.ta.dims, np.array(pressure, np.float32), {"units": "Pa"})
    return means.drop_vars("altitude").assign_coords(lev=np.arange(1, run.sizes["lev"] + 1))


def on_pressure_levels(means: xr.Dataset, name: str) -> xr.DataArray:
    values = interpolate(means[name].values, -np.log(means.pfull.values), -np.log(PLEV19), axis=-3)
    plev = ("plev", PLEV19, {"standard_name": "air_pressure", "units": "Pa", "positive": "down"})
    coords = {"time": means.time, "plev": plev, "lat": means.lat, "lon": means.lon}
    return xr.DataArray(values, coords, list(coords), name, means[name].attrs)


if __name__ == "__main__":
    source = monthly_means(mloz.synth(years=30, latitudes=6, longitudes=2))
    Path("cmip").mkdir(exist_ok=True)
    for name in ("ta", "o3"):
        for year in (2000, 2010, 2020):
            decade = on_pressure_levels(source, name).sel(time=slice(str(year), str(year + 9)))
            decade.to_netcdf(f"cmip/{name}_Amon_{year}01-{year + 9}12.nc", encoding={name: {"_FillValue": 1e20}})
    host = mloz.synth(years=5, latitudes=5, longitudes=3, levels="icon", calendar="noleap", seed=1)
    monthly_means(host)[["ta", "pfull"]].to_netcdf("calibration.nc")
