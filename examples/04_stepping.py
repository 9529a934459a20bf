"""Step mloz from Python as a host model would: hourly temperature in, daily ozone out."""

from datetime import timedelta

import mloz

run = mloz.synth(years=3, latitudes=4, longitudes=1).squeeze("lon")
coefficients = mloz.train(run)
host = mloz.stepper(coefficients, mloz.Host(run["altitude"].values, "height", "360_day", "kg/kg"))

start = run["time_bnds"].values[0, 0]
for hour in range(72):
    end = start + timedelta(hours=hour + 1)
    if host.step(end, timedelta(hours=1), run["ta"].values[hour // 24]):
        print(f"{end}: new ozone, at most {host.ozone().max():.3e} kg/kg")
print(host.report())
