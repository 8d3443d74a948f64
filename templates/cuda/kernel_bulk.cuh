// A kernel for each step of the operations on whole arrays.
#include "templates/cuda/bulk_tiles.cuh"

#define GS_BULK_KERNEL(name, type)                                                                 \
  extern "C" __global__ void __launch_bounds__(GS_BULK_BLOCK) gs_bulk_##name(const type step)

#define GS_THREAD_KERNEL(name, type)                                                               \
  GS_BULK_KERNEL(name, type) {                                                                     \
    const i64 task = (i64)blockIdx.x * GS_BULK_BLOCK + threadIdx.x;                                \
    if (task < step.tasks) gs_##name##_task(&step, task);                                          \
  }

#define GS_TILE_KERNEL(name, type)                                                                 \
  GS_BULK_KERNEL(name, type) {                                                                     \
    gs_##name##_in_block(&step, blockIdx.x);                                                       \
  }

GS_BULK_THREAD_STEPS(GS_THREAD_KERNEL)
GS_BULK_TILE_STEPS(GS_TILE_KERNEL)
