// NVRTC, which is loaded only when there is something to compile.
#ifndef GS_RUNTIME_CUDA_COMPILER_H
#define GS_RUNTIME_CUDA_COMPILER_H

#include "runtime/cache.h"
#include "runtime/cuda_binary.h"

// Follows the name of a compiler or driver that is older than CUDA 12.1.
#define GS_FEW_ARGUMENTS                                                                           \
  "gives a kernel only 4 KB of arguments, or about 480 params and arrays, with a reducer "         \
  "counting as 5. Gather them in arrays, or in a reducer's `shape`; or use CUDA 12.1 or later"

// Adds NVRTC, its options and `arch` to `key`.
bool gs_cuda_compiler_identify(gs_unit unit, const char *arch, gs_cache_key *key,
                               gs_status *status);
// Whether there is an NVRTC whose code runs on this GPU and driver. `driver_version` is the
// driver's own number, such as 12040.
bool gs_cuda_compiler_check(const char *arch, int driver_version, gs_status *status);
// What the driver loads: a cubin or, for a GPU that NVRTC does not know, PTX.
bool gs_cuda_compile_image(gs_unit unit, const char *arch, gs_bytes *image, gs_status *status);

#endif
