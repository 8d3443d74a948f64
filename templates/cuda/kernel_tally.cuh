// The step that finishes a tally. Most runs need no other, so it is compiled apart from them.
#include "templates/bulk/tasks.h"

extern "C" __global__ void __launch_bounds__(GS_BULK_BLOCK)
    gs_bulk_finish_tally(const gs_finish_tally step) {
  const i64 task = (i64)blockIdx.x * GS_BULK_BLOCK + threadIdx.x;
  if (task < step.tasks) gs_finish_tally_task(&step, task);
}
