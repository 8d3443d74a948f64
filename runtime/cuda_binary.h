// Compiles for a GPU that need not be present.
#ifndef GS_RUNTIME_CUDA_BINARY_H
#define GS_RUNTIME_CUDA_BINARY_H

#include "runtime/runtime.h"

typedef struct gs_cuda_binary {
  char *cubin, *ptx;
  size_t cubin_size;
  char *log; // what ptxas said
} gs_cuda_binary;

bool gs_cuda_compile(gs_unit unit, const char *arch, gs_cuda_binary *binary, gs_status *status);
void gs_cuda_binary_free(gs_cuda_binary *binary);

#endif
