// The kernel for models with `step`. Lanes that finish their samples take the next ones while the
// rest of their warp walks on.
#include "templates/common/walk.h"
#include "templates/cuda/lots.cuh"

GS_ENTRY(GS_KERNEL) {
  const gs_launch *launch = &GS_ARGS->launch;
  gs_thread thread = {GS_ARGS}, *t = &thread;
  GS_REDUCERS(GS_BEGIN_REDUCER)
  gs_state state = {};
  gs_lists lists;
  gs_lot lot = {0, 0, gs_ticks(), false};
  gs_flow flow = GS_IDLE;
  u32 lost_steps = 0;
  for (;;) {
    // The vote also brings the warp back together before each step.
    const u32 idle = __ballot_sync(GS_ALL_LANES, flow != GS_AGAIN);
    lost_steps += __popc(idle);
    if (GS_PATIENCE ? lost_steps > GS_PATIENCE : idle) {
      if (GS_PATIENCE && flow == GS_DONE) flow = gs_end(t, &state, &lists);
      const u32 alive = __ballot_sync(GS_ALL_LANES, true);
      if (alive != GS_ALL_LANES) gs_give_up_lots(&lot); // a lane has failed
      if (gs_is_out_of_rows(&lot) && (alive & ~idle) == 0) break;
      lost_steps = 0;
      const u32 i = gs_deal_rows(launch, &lot, idle);
      if (flow != GS_AGAIN && i != GS_NOT_DEALT) {
        gs_start_row(t, gs_row_at(launch, i));
        flow = gs_begin(t, &state, &lists);
      }
      __syncwarp();
    }
    if (flow != GS_AGAIN) continue;
    flow = gs_take_steps(t, &state, &lists);
    if (!GS_PATIENCE && flow == GS_DONE) flow = gs_end(t, &state, &lists);
  }
  if (gs_is_given_up(launch)) return;
  GS_REDUCERS(GS_END_REDUCER)
}
