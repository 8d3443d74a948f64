// Compiles for a GPU that need not be present, and says what the kernels need.
#ifndef GS_RUNTIME_USAGE_H
#define GS_RUNTIME_USAGE_H

#include "runtime/runtime.h"

typedef struct gs_cuda_binary {
  char *cubin, *ptx;
  size_t cubin_size;
  char *log; // what ptxas said
} gs_cuda_binary;

typedef enum gs_limit {
  GS_LIMIT_REGISTERS = 1,
  GS_LIMIT_SHARED_MEMORY = 2,
  GS_LIMIT_BLOCK_SIZE = 4, // no more blocks of this size fit, whatever they need
} gs_limit;

typedef struct gs_kernel_usage {
  int registers, spill_bytes, stack_bytes, shared_bytes;
  double occupancy; // from 0 to 1
  int limits;       // those that keep it below 1
} gs_kernel_usage;

bool gs_cuda_compile(gs_unit unit, const char *arch, gs_cuda_binary *binary, gs_status *status);
void gs_cuda_binary_free(gs_cuda_binary *binary);
// `shared_bytes` includes `dynamic_shared_bytes`.
bool gs_cuda_kernel_usage(const gs_cuda_binary *binary, const char *arch, const char *kernel,
                          int block, int dynamic_shared_bytes, gs_kernel_usage *usage,
                          gs_status *status);
// Lowers the registers and shared memory that limit `usage`, just until its occupancy rises. False
// if they alone cannot make it.
bool gs_cuda_next_occupancy(const char *arch, int block, gs_kernel_usage *usage);

#endif
