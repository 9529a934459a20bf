/* The self-check through the C interface, and a small example of its use. */
#include <stdio.h>
#include <stdlib.h>

#include "mloz.h"

static char message[MLOZ_MESSAGE_LENGTH] = "cannot read check/answers.txt";

/* Ends the check with `message`, unless the call succeeded. */
static void require(bool success) {
  if (success) return;
  fprintf(stderr, "mloz C check FAILED: %s\n", message);
  exit(EXIT_FAILURE);
}

/* Returns a new array of the next `count` numbers in the file. */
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
  require(file != NULL);
  require(fscanf(file, "%15s %d %d %d %lf %d %d", vertical, &columns, &levels, &steps, &dt, &year, &month) == 7);
  const int size = columns * levels;
  double *lon = read_numbers(file, columns);
  double *lat = read_numbers(file, columns);
  double *positions = read_numbers(file, size);           /* [level][column] */
  double *temperature = read_numbers(file, steps * size); /* [step][level][column] */
  double *expected = read_numbers(file, size);
  double *tolerance = read_numbers(file, size);
  fclose(file);

  int32_t *index = (int32_t *)malloc(columns * sizeof *index);
  double *ozone = (double *)malloc(size * sizeof *ozone);
  for (int c = 0; c < columns; c++) index[c] = c;
  mloz_options options = MLOZ_OPTIONS("365_day", vertical, "mol/mol");
  options.allow_unsafe = true; /* only because this check has no feedback */
  const mloz_domain domain = {columns, levels, 1, index, lon, lat, positions};
  mloz_state *state;
  require(mloz_init_from_file(&state, "check/coefficients.nc", &options, &domain, message) == MLOZ_OK);

  for (int step = 1; step <= steps; step++) {
    const int days = (int)(step * dt / 86400);
    const mloz_time end = {year, month, 1 + days, step * dt - 86400.0 * days};
    bool changed;
    const double *field = temperature + (step - 1) * size;
    require(mloz_step(state, &end, dt, field, MLOZ_DOUBLE, NULL, &changed, message) == MLOZ_OK);
    snprintf(message, sizeof message, "`changed` is wrong");
    require(changed == (step == 1 || end.seconds == 0));
    require(changed + !changed == 1); /* true must be 1, whatever bits Fortran's has */
    if (changed) require(mloz_get_ozone(state, ozone, MLOZ_DOUBLE, NULL, message) == MLOZ_OK);
  }

  snprintf(message, sizeof message, "the ozone is wrong");
  for (int i = 0; i < size; i++) {
    const double error = ozone[i] - expected[i];
    require(-tolerance[i] <= error && error <= tolerance[i]);
  }
  mloz_release(state);
  free(lon);
  free(lat);
  free(positions);
  free(temperature);
  free(expected);
  free(tolerance);
  free(index);
  free(ozone);
  puts("mloz C check passed.");
  return EXIT_SUCCESS;
}
