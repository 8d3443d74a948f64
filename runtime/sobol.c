#include "runtime/runtime.h"

#ifdef GS_HAVE_CUDA

#include "runtime/cuda_library.h"
#include "runtime/status.h"
#include "runtime/symbols.h"

#include <curand.h>
#include <string.h>

#define CURAND_FUNCTIONS(X) X(curandGetDirectionVectors32)

typedef struct curand {
  void *library;
  CURAND_FUNCTIONS(GS_SYMBOL_FIELD)
} curand;

static const gs_cuda_library CURAND = {
    "GPUSIM_CURAND", GS_CURAND_FOLDER, {"libcurand.so." GS_EXPAND_AND_QUOTE(CURAND_VER_MAJOR)}};

bool gs_sobol_directions(int dimensions, uint32_t *directions, gs_status *status) {
  gs_path path;
  gs_status cause;
  curand loaded = {.library = gs_cuda_library_open(&CURAND, &path, &cause)};
  curand *table = &loaded;
  if (!table->library)
    return GS_FAIL(
        status,
        "gs.sobol takes its direction vectors from cuRAND, which cannot be loaded (%s): "
        "install the CUDA Toolkit, and set CUDA_HOME to it or GPUSIM_CURAND to the library's file",
        cause.message);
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
