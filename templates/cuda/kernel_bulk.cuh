// A kernel for each step of the operations on whole arrays.
#include "templates/bulk/tasks.h"

#define GS_BULK_KERNEL(name, type)                                                                 \
  extern "C" __global__ void __launch_bounds__(GS_BULK_BLOCK) gs_bulk_##name(const type step) {    \
    const i64 task = (i64)blockIdx.x * GS_BULK_BLOCK + threadIdx.x;                                \
    if (task < step.tasks) gs_##name##_task(&step, task);                                          \
  }

GS_BULK_STEPS(GS_BULK_KERNEL)
