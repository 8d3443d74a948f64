// Loads a model once, and runs it on this program's own array for several values of a param.
//   cc shield.c $(pkg-config --cflags --libs gpusim) -lm -o shield && ./shield shield.lua
#include <gpusim.h>
#include <math.h>
#include <stdio.h>

enum { LAYERS = 4 };

// Returns false after a failure, which the session describes.
static bool sweep(gpusim_session *session, const char *model_path) {
  double absorption[LAYERS] = {0.05, 0.3, 0.1, 0.05};
  gpusim_array layers = {.data = absorption, .type = GPUSIM_F64, .rank = 1, .shape = {LAYERS}};
  if (gpusim_bind(session, "absorption", NULL, &layers) || gpusim_load(session, model_path))
    return false;

  for (int thickness = 1; thickness <= 3; thickness++) {
    gpusim_array value, error, absorbed;
    if (gpusim_set_param(session, "thickness", thickness) || gpusim_run_loaded(session) ||
        gpusim_result(session, "integral", "value", &value) ||
        gpusim_result(session, "integral", "stderr", &error) ||
        gpusim_result(session, "absorbed", "value", &absorbed))
      return false;

    double depth = 0;
    for (int i = 0; i < LAYERS; i++) depth += absorption[i] * thickness;
    printf("thickness %d: transmitted %.5f +- %.5f (exact %.5f), absorbed", thickness,
           *(double *)value.data, *(double *)error.data, exp(-depth));
    for (int64_t i = 0; i < absorbed.shape[0]; i++) printf(" %.4f", ((double *)absorbed.data)[i]);
    printf("\n");
    absorption[0] *= 2; // the next run sees this
  }
  return true;
}

int main(int count, char **words) {
  if (count != 2) {
    fprintf(stderr, "usage: %s shield.lua\n", words[0]);
    return 2;
  }
  gpusim_session *session = gpusim_new();
  bool is_done = session && sweep(session, words[1]);
  if (!is_done) fprintf(stderr, "%s\n", session ? gpusim_error(session) : "out of memory");
  gpusim_free(session);
  return is_done ? 0 : 1;
}
