// NVRTC, which is loaded only when there is something to compile.
#ifndef GS_RUNTIME_CUDA_COMPILER_H
#define GS_RUNTIME_CUDA_COMPILER_H

#include "runtime/cache.h"
#include "runtime/usage.h"

// Adds NVRTC, its options and `arch` to `key`.
bool gs_cuda_compiler_identify(gs_unit unit, const char *arch, gs_cache_key *key,
                               gs_status *status);

#endif
