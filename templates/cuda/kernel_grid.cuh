// The kernel for models without `step`: the grid just fills the device and strides over the rows.
#include "templates/common/sample.h"

GS_ENTRY(GS_KERNEL) {
  const gs_launch *launch = &GS_ARGS->launch;
  gs_thread thread = {GS_ARGS}, *t = &thread;
  GS_REDUCERS(GS_BEGIN_REDUCER)
  const u32 count = launch->count;
  const u32 stride = GS_THREAD_COUNT;
  u32 i = GS_THREAD_NUMBER;
#if GS_STREAM_ROWS > 1
  // Loads for several rows go out together, to keep the memory system busy.
  for (; i + (GS_STREAM_ROWS - 1) * stride < count; i += GS_STREAM_ROWS * stride) {
    gs_inputs inputs[GS_STREAM_ROWS];
    GS_UNROLL
    for (u32 k = 0; k < GS_STREAM_ROWS; k++)
      inputs[k] = gs_fetch(t, gs_row_at(launch, i + k * stride));
    bool has_failed = false;
    GS_UNROLL
    for (u32 k = 0; k < GS_STREAM_ROWS; k++)
      has_failed |= gs_sample_fails(t, gs_row_at(launch, i + k * stride), &inputs[k]);
    if (has_failed) gs_find_failure(t, gs_row_at(launch, i), stride);
  }
#endif
#if GS_LOCKSTEP
  // Warps that start their samples together share each fetch of code too long for its cache.
  GS_NO_UNROLL
  for (; __syncthreads_or(i < count); i += stride) {
    if (i >= count) continue;
    gs_inputs inputs = gs_fetch(t, gs_row_at(launch, i));
    if (!gs_run_sample(t, gs_row_at(launch, i), &inputs)) i = count;
  }
#else
  GS_NO_UNROLL
  for (; i < count; i += stride) {
    gs_inputs inputs = gs_fetch(t, gs_row_at(launch, i));
    if (!gs_run_sample(t, gs_row_at(launch, i), &inputs)) break;
  }
#endif
  if (gs_is_given_up(launch)) return;
  GS_BORROWED_EXTREMES(GS_HAND_OVER_EXTREMES)
  GS_REDUCERS(GS_END_REDUCER)
}
