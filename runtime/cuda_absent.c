// What the CUDA functions say in a build without the toolkit.
#include "runtime/cuda_binary.h"
#include "runtime/device.h"
#include "runtime/status.h"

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

#endif
