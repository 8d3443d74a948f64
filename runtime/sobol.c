#include "runtime/runtime.h"

#ifdef GS_HAVE_CUDA

#include "runtime/status.h"
#include "runtime/symbols.h"

#include <curand.h>
#include <string.h>

#define CURAND_FUNCTIONS(X) X(curandGetDirectionVectors32)

typedef struct curand {
  void *library;
  CURAND_FUNCTIONS(GS_SYMBOL_FIELD)
} curand;

bool gs_sobol_directions(int dimensions, uint32_t *directions, gs_status *status) {
  curand loaded = {.library = dlopen(GS_CURAND_PATH, GS_OPEN_FOR_GOOD)};
  curand *table = &loaded;
  if (!table->library)
    return GS_FAIL(status,
                   "gs.sobol takes its direction vectors from cuRAND, which cannot be loaded (%s): "
                   "install the CUDA Toolkit and build gpusim again",
                   dlerror());
  const char *missing = NULL;
  CURAND_FUNCTIONS(GS_SYMBOL_LOOKUP)
  curandDirectionVectors32_t *vectors = NULL;
  if (missing || table->curandGetDirectionVectors32(
                     &vectors, CURAND_DIRECTION_VECTORS_32_JOEKUO6) != CURAND_STATUS_SUCCESS)
    return GS_FAIL(status, "cuRAND gave no direction vectors: update the CUDA Toolkit");
  memcpy(directions, vectors, (size_t)dimensions * sizeof *vectors);
  return true;
}

#endif
