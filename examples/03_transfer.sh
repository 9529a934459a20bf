#!/usr/bin/env bash
# Move a control set and a 4xCO2 set to a model with another grid, levels and calendar.
set -euo pipefail

mloz synth -o control.nc --years 4 --latitudes 6 --longitudes 2
mloz synth -o forced.nc --years 4 --latitudes 6 --longitudes 2 --co2 4 --seed 1
mloz train control.nc -o control-set.nc
mloz train forced.nc -o forced-set.nc

# This stands in for the host's calibration run. One run, in the control climate, serves both sets.
mloz synth -o host.nc --years 3 --latitudes 5 --longitudes 3 --levels icon --calendar noleap --seed 2

mloz transfer control-set.nc host.nc -o host-control-set.nc
mloz transfer forced-set.nc host.nc --control control-set.nc -o host-forced-set.nc
