// What the CUDA functions say in a build without the toolkit.
#include "runtime/device.h"
#include "runtime/status.h"
#include "runtime/usage.h"

#ifndef GS_HAVE_CUDA

#define ABSENT "this gpusim was built without the CUDA Toolkit: install it and build again"

bool gs_cuda_compile(gs_unit unit, const char *arch, gs_cuda_binary *binary, gs_status *status) {
  (void)unit, (void)arch;
  *binary = (gs_cuda_binary){0};
  return GS_FAIL(status, ABSENT ", or use --emit cuda and compile that elsewhere");
}

gs_device *gs_cuda_open(int number, gs_status *status) {
  (void)number;
  gs_status_set(status, ABSENT ", or use --backend cpu");
  return NULL;
}

bool gs_sobol_directions(int dimensions, uint32_t *directions, gs_status *status) {
  (void)dimensions;
  (void)directions;
  return GS_FAIL(status, "gs.sobol takes its direction vectors from cuRAND, and this gpusim was "
                         "built without CUDA: install the CUDA Toolkit and build it again");
}

#endif
