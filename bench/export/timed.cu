// Prints the median seconds of the exported model's launches. The first warms the device up.
#include "model.h"

#include <algorithm>
#include <cstdio>

int main() {
  double seconds[6];
  model_state *state;
  model_results results;
  int has_failed = model_create(&state);
  for (double &own : seconds) {
    has_failed = has_failed ||
                 model_launch(state, NULL, model_DEFAULT_SAMPLES, model_DEFAULT_SEED, 0) ||
                 model_fetch(state, &results);
    own = has_failed ? 0 : results.info.seconds;
  }
  std::sort(seconds + 1, seconds + 6);
  fprintf(stderr, "%s", model_error(state));
  printf("%g\n", seconds[3]);
  model_destroy(state);
  return has_failed;
}
