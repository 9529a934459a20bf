/* The self-check through the C interface, and a small example of its use. */
#include <stdio.h>
#include <stdlib.h>

#include "mloz.h"

static char message[MLOZ_MESSAGE_LENGTH] = "cannot read check/answers.txt";

static void require(bool success) {
  if (success) return;
  fprintf(stderr, "mloz C check FAILED: %s\n", message);
  exit(EXIT_FAILURE);
}

static double *read_numbers(FILE *file, int count) {
  double *values = (double *)malloc(count * sizeof *values);
  for (int i = 0; i < count; i++) require(values && fscanf(file, "%lf", values + i) == 1);
  return values;
}

int main(void) {
  char vertical[16];
  int columns, levels, steps, year, month;
  double dt;
  FILE *file = fopen("check/answers.txt", "r");
  require(file && fscanf(file, "%15s %d %d %d %lf %d %d", vertical, &columns, &levels, &steps, &dt, &year, &month) == 7);
  const int size = columns * levels;
  double *lon = read_numbers(file, 2 * columns + (3 + steps) * size), *lat = lon + columns;
  double *positions = lat + columns, *temperature = positions + size;
  double *expected = temperature + steps * size, *tolerance = expected + size;
  fclose(file);

  int32_t *index = (int32_t *)malloc(columns * sizeof *index);
  double *ozone = (double *)malloc(size * sizeof *ozone);
  for (int c = 0; c < columns; c++) index[c] = c;
  const mloz_options options = MLOZ_OPTIONS("365_day", vertical, "mol/mol");
  const mloz_domain domain = {columns, levels, 1, index, lon, lat, positions};
  mloz_state *state;
  require(mloz_init_from_file(&state, "check/coefficients.nc", &options, &domain, message) == MLOZ_OK);

  for (int step = 1; step <= steps; step++) {
    const int days = (int)(step * dt / 86400);
    const mloz_time end = {year, month, 1 + days, step * dt - 86400.0 * days};
    bool changed;
    require(mloz_step(state, &end, dt, temperature + (step - 1) * size, MLOZ_DOUBLE, NULL, &changed, message) == MLOZ_OK);
    snprintf(message, sizeof message, "`changed` is wrong");
    require(changed == (step == 1 || end.seconds == 0) && changed + !changed == 1);
    if (changed) require(mloz_get_ozone(state, ozone, MLOZ_DOUBLE, NULL, message) == MLOZ_OK);
  }

  snprintf(message, sizeof message, "the ozone is wrong");
  for (int i = 0; i < size; i++) require(ozone[i] - expected[i] <= tolerance[i] && expected[i] - ozone[i] <= tolerance[i]);
  mloz_release(state);
  free(lon), free(index), free(ozone);
  puts("mloz C check passed.");
  return EXIT_SUCCESS;
}
