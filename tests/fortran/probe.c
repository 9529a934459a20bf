/* Drives the whole C interface on every hundredth column of a 40 x 100 set, and prints what it costs. */
#define _GNU_SOURCE
#include <fenv.h>
#include <stdio.h>
#include <string.h>

#include "mloz.h"

enum { LENGTH = 8, BLOCKS = 5, LEVELS = 76, COLUMNS = LENGTH * BLOCKS };
static int32_t indices[COLUMNS];
static double lon[COLUMNS], lat[COLUMNS], heights[BLOCKS][LEVELS][LENGTH], kelvin[BLOCKS][LEVELS][LENGTH];
static double held[BLOCKS][LEVELS][LENGTH], sums[BLOCKS][LEVELS][LENGTH], fields[MLOZ_RESTART_FIELDS][COLUMNS];
static float singles[BLOCKS][LEVELS][LENGTH], ozone[2][BLOCKS][LEVELS][LENGTH];
static char message[MLOZ_MESSAGE_LENGTH];

static long allocations;
#ifndef LEAK_CHECK
void *__libc_malloc(size_t);
void *malloc(size_t size) { return allocations++, __libc_malloc(size); }
#endif

static long bytes_read(void) {
  long bytes = -1;
  FILE *file = fopen("/proc/self/io", "r");
  if (fscanf(file, "rchar: %ld", &bytes) != 1) bytes = -1;
  fclose(file);
  return bytes;
}

/* One column that maps temperature anomalies one to one onto ozone. */
static int from_arrays(void) {
  static const double zero[1], levels[] = {1e4, 2e4}, mean[] = {250, 250}, one[] = {1, 1};
  static const double ozone_mean[] = {3e-6, 4e-6}, ozone_scale[] = {1e-7, 1e-7}, warm[] = {251, 248};
  static const float identity[] = {1, 0, 0, 1}, climatology[24];
  static const int8_t used[] = {1, 1}, fitted[2];
  const int32_t first = 0;
  const mloz_arrays set = {"height", "day",  1,    0,   1,          2,           2,           2,    zero, zero, levels, levels,
                           identity, used, fitted, mean, one, ozone_mean, ozone_scale, climatology, NULL, NULL};
  const mloz_options options = MLOZ_OPTIONS("360_day", "height", "mol/mol");
  const mloz_domain domain = {1, 2, 1, &first, zero, zero, levels};
  const mloz_time midnight = {2000, 1, 2, 0};
  mloz_state *state;
  double result[2];
  int64_t floored = -1, outliers = -1;
  int code = mloz_init_from_arrays(&state, &set, &options, &domain, message);
  code |= mloz_step(state, &midnight, 86400, warm, MLOZ_DOUBLE, NULL, NULL, message);
  code |= mloz_get_ozone(state, result, MLOZ_DOUBLE, NULL, message);
  mloz_counters(state, &floored, &outliers);
  mloz_release(state);
  return code || floored || outliers || (int)(result[0] * 1e9 + 0.5) != 3100 || (int)(result[1] * 1e9 + 0.5) != 3800;
}

int main(int count, char **arguments) {
  feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
  for (int c = 0; c < COLUMNS; c++) {
    indices[c] = 100 * c + c, lon[c] = 3.6 * (c + 0.5), lat[c] = 4.5 * (c + 0.5) - 90;
    for (int k = 0; k < LEVELS; k++) {
      heights[c / LENGTH][k][c % LENGTH] = 610.0 * (k + 1);
      singles[c / LENGTH][k][c % LENGTH] = kelvin[c / LENGTH][k][c % LENGTH] = 240 + c % 5 + k % 3;
    }
  }
  mloz_options options = MLOZ_OPTIONS("360_day", "height", "kg/kg");
  options.moving_levels = true;
  const mloz_domain domain = {LENGTH, LEVELS, BLOCKS, indices, lon, lat, &heights[0][0][0]};
  mloz_state *state;
  long before = bytes_read();
  int code = mloz_init_from_file(&state, arguments[1], &options, &domain, message);
  printf("bytes read: %ld\nallocations in set-up: %ld\n", bytes_read() - before, allocations);

  for (int run = 0; run < 2 && !code; run++) {
    before = allocations;
    for (int hour = 1; hour <= 24; hour++) {
      const mloz_time time = {2000, 1, 1, 3600.0 * hour};
      for (int block = 0; block < BLOCKS; block++) {
        const mloz_range range = {block, 0, LENGTH};
        const void *field = run ? (void *)singles[block] : (void *)kelvin[block];
        code |= mloz_set_levels(state, &heights[block][0][0], &range, message);
        code |= mloz_step(state, &time, 3600, field, run ? MLOZ_FLOAT : MLOZ_DOUBLE, &range, NULL, message);
        code |= mloz_get_ozone(state, ozone[run][block], MLOZ_FLOAT, &range, message);
      }
      if (!run || hour != 9) continue;
      code |= mloz_get_restart(state, &held[0][0][0], &sums[0][0][0], &fields[0][0], message);
      mloz_release(state);
      code |= mloz_init_from_file(&state, arguments[1], &options, &domain, message);
      code |= mloz_set_restart(state, &held[0][0][0], &sums[0][0][0], &fields[0][0], false, message);
    }
    if (!run) printf("allocations in steps: %ld\n", allocations - before);
    mloz_release(state);
    code |= mloz_init_from_file(&state, arguments[1], &options, &domain, message);
  }
  printf("restart and precision agree: %d\n", ozone[0][0][0][0] > 0 && !memcmp(ozone[0], ozone[1], sizeof ozone[0]));

  /* Every other set-up fails half-way, on a column that is out of place. */
  for (int repeat = 0; repeat < 20 && !code; repeat++) {
    mloz_release(state);
    lat[COLUMNS / 2] *= -1;
    code = mloz_init_from_file(&state, arguments[1], &options, &domain, NULL) != (repeat % 2 ? MLOZ_OK : MLOZ_MISMATCH);
  }
  mloz_release(state);
  printf("status: %d\n", code ? code : from_arrays());
  printf("message: %s\n", message);
  return 0;
}
