/* The driver's model day through the C interface, with a state of its own. */
#include <stddef.h>

#include "mloz.h"

/* Returns a state for the driver's host, or NULL. `global_index` counts from 0. */
mloz_state *c_setup(const char *path, int length, int levels, int blocks, const int32_t *global_index,
                    const double *lon, const double *lat, const double *heights) {
  mloz_options options = MLOZ_OPTIONS("360_day", "height", "kg/kg");
  options.extrapolate = true;
  const mloz_domain domain = {length, levels, blocks, global_index, lon, lat, heights};
  mloz_state *state;
  mloz_init_from_file(&state, path, &options, &domain, NULL);
  return state;
}

/* Makes the 72 steps of a day in January, block by block. Returns 0 on success. */
int c_day(mloz_state *state, int day, int length, int levels, int blocks, const double *temperature, double *ozone) {
  int code = MLOZ_OK;
  for (int step = 1; step <= 72; step++) {
    const mloz_time end = {2000, 1, day, 1200.0 * step};
    for (int block = 0; block < blocks; block++) {
      const mloz_range range = {block, 0, length};
      const size_t offset = (size_t)block * length * levels;
      bool changed;
      code |= mloz_step(state, &end, 1200, temperature + offset, MLOZ_DOUBLE, &range, &changed, NULL);
      if (changed) code |= mloz_get_ozone(state, ozone + offset, MLOZ_DOUBLE, &range, NULL);
    }
  }
  return code;
}
