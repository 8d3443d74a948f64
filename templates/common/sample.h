// Runs one sample from start to end, whether or not the model is cut into phases.
#ifndef GS_SAMPLE_H
#define GS_SAMPLE_H

#include "templates/common/thread.h"

// False if it failed.
GS_FN bool gs_run_sample(gs_thread *t, u64 row, const gs_inputs *inputs) {
  gs_start_row(t, row);
#if GS_HAS_STEP
  gs_state state;
  gs_lists lists;
  gs_flow flow = gs_begin(t, &state, &lists);
  while (flow == GS_AGAIN) flow = gs_step(t, &state, &lists);
  if (flow == GS_DONE) flow = gs_finish(t, &state, &lists);
#else
  t->may_defer_failure = false;
  gs_flow flow = gs_sample(t, inputs);
#if GS_CAN_FAIL
  if (flow == GS_FAILED) gs_report_failure(t);
#endif
#endif
  return flow != GS_FAILED;
}

#if GS_STREAM_ROWS > 1

// Unrolled rows only note that one of them failed, which takes no branch. gs_find_failure then
// runs them again, one by one, to report it.
GS_FN bool gs_sample_fails(gs_thread *t, u64 row, const gs_inputs *inputs) {
  gs_start_row(t, row);
  t->may_defer_failure = true;
  t->has_deferred_failure = false;
  return gs_sample(t, inputs) == GS_FAILED || t->has_deferred_failure;
}

GS_FN void gs_find_failure(gs_thread *t, u64 row, u32 stride) {
  GS_NO_UNROLL
  for (u32 k = 0; k < GS_STREAM_ROWS; k++, row += stride) {
    gs_inputs inputs = gs_fetch(t, row);
    if (!gs_run_sample(t, row, &inputs)) return;
  }
}

#endif
#endif
