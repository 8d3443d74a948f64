// The limits of each GPU architecture, so that occupancy can be known without a GPU.
#ifndef GS_RUNTIME_CUDA_ARCH_H
#define GS_RUNTIME_CUDA_ARCH_H

#include "runtime/usage.h"

// 90 for "sm_90" or "sm_90a"; 0 for what is no architecture's name.
int gs_cuda_arch_number(const char *arch);

// Sets `usage->occupancy`, which is 0 if not even one block fits, and what limits it.
bool gs_cuda_arch_occupancy(const char *arch, int block, gs_kernel_usage *usage, gs_status *status);

#endif
