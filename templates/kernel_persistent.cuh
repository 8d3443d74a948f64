// The kernel for models with `step`. Lanes that finish their samples take the next ones while the
// rest of their warp walks on. A warp claims rows from the launch in lots, and deals them to lanes.
#include "templates/walk.h"

struct gs_lot {
  u32 next, end;
  bool is_last;
};

GS_FN void gs_claim_lot(const gs_launch *launch, gs_lot *lot) {
  constexpr u32 LARGEST_LOT = GS_WARP * (GS_SAMPLES_PER_THREAD ? GS_SAMPLES_PER_THREAD : 32);
  const u32 count = launch->count;
  // Lots shrink toward the end, so that all warps finish together.
  u32 size = (count - lot->end) / ((u32)GS_THREAD_COUNT / GS_WARP * 8);
  size = min(max(size, GS_WARP), LARGEST_LOT);
  u32 start = count;
  if (gs_warp_lane() == 0 && !gs_failed_before(launch, count))
    start = atomicAdd(&launch->control->claimed, size);
  lot->next = min(__shfl_sync(GS_ALL_LANES, start, 0), count);
  lot->end = min(lot->next + size, count);
  lot->is_last = lot->end == count;
}

GS_ENTRY(GS_KERNEL) {
  const gs_launch *launch = &GS_ARGS->launch;
  gs_thread thread = {GS_ARGS}, *t = &thread;
  GS_REDUCERS(GS_BEGIN_REDUCER)
  gs_state state = {};
  gs_lists lists;
  gs_lot lot = {0, 0, false};
  gs_flow flow = GS_IDLE;
  u32 lost_steps = 0;
  for (;;) {
    // The vote also brings the warp back together before each step.
    const u32 idle = __ballot_sync(GS_ALL_LANES, flow != GS_AGAIN);
    lost_steps += __popc(idle);
    if (GS_PATIENCE ? lost_steps > GS_PATIENCE : idle) {
      if (GS_PATIENCE && flow == GS_DONE) flow = gs_end(t, &state, &lists);
      const u32 alive = __ballot_sync(GS_ALL_LANES, true);
      if (alive != GS_ALL_LANES) lot = {0, 0, true}; // a lane has failed
      if (lot.next == lot.end && !lot.is_last) gs_claim_lot(launch, &lot);
      if (lot.next == lot.end && (alive & ~idle) == 0) break;
      if (lot.next == lot.end) gs_stop_waiting(t);
      lost_steps = 0;
      u32 i = lot.next + __popc(idle & gs_lanes_below());
      lot.next = min(lot.next + __popc(idle), lot.end);
      if (flow != GS_AGAIN && i < lot.end) {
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
