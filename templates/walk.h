// What the kernels share that keep a warp's lanes walking.
#ifndef GS_WALK_H
#define GS_WALK_H

#include "templates/thread.h"

// Once lanes are out of work, too few would come to make waiting pay.
GS_FN void gs_stop_waiting(gs_thread *t) {
  t->waited = 1U << 30;
}

GS_FN gs_flow gs_take_steps(gs_thread *t, gs_state *s, gs_lists *lists) {
  gs_flow flow = GS_AGAIN;
  GS_UNROLL
  for (int turn = 0; turn < GS_TURNS; turn++) {
    if (flow != GS_AGAIN) continue;
    const GS_RNG before = t->rng;
    flow = gs_step(t, s, lists);
    if (flow != GS_WAITING) continue;
    t->rng = before;
    flow = GS_AGAIN;
  }
  return flow;
}

GS_FN gs_flow gs_end(gs_thread *t, gs_state *s, gs_lists *lists) {
  return gs_finish(t, s, lists) == GS_DONE ? GS_IDLE : GS_FAILED;
}

#endif
