"""The main job on xarray objects: train, predict and score, with the default scheme and the paper's."""

import mloz

run = mloz.synth(years=8, latitudes=6, longitudes=2)
for scheme in ("paper", "stable"):
    coefficients = mloz.train(run, period="2000:2005", scheme=scheme)
    ozone = coefficients.predict(run["ta"], period="2006:2007")["o3"]
    # Each prediction is stamped with the day that it is valid for, so the two line up.
    error = 1e6 * (ozone - run["o3"])
    print(f"{scheme}: RMSE {float((error**2).mean()) ** 0.5:.3f} ppmv")

print(coefficients)
coefficients.save("coefficients.nc")
print(mloz.score(coefficients, run, period="2006:2007"))

# Monthly means on pressure levels, for a model with prescribed ozone.
mloz.predict("coefficients.nc", run, "forcing.nc", monthly=True, pressure_levels=[1000, 300, 100, 30, 10, 3, 1])
