#!/usr/bin/env bash
# Move a control set and a 4xCO2 set to a model with another grid, levels and calendar, then build the library.
set -euo pipefail

mloz synth -o control.nc --years 4 --latitudes 6 --longitudes 2
mloz synth -o forced.nc --years 4 --latitudes 6 --longitudes 2 --co2 4 --seed 1
mloz train control.nc -o control-set.nc
mloz train forced.nc -o forced-set.nc

# A real host makes its control run with this ozone prescribed.
mloz export control-set.nc --climatology -o prescribed-ozone.nc
mloz synth -o host.nc --years 10 --latitudes 5 --longitudes 3 --levels icon --calendar noleap --seed 2

mloz transfer control-set.nc host.nc --is-control -o host-control-set.nc
mloz transfer forced-set.nc host.nc --control control-set.nc -o host-forced-set.nc
mloz generate host-control-set.nc --host icon -o drop
make --silent -C drop check
