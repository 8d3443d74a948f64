// What the kernels share that keep a warp's lanes walking.
#ifndef GS_WALK_H
#define GS_WALK_H

#include "templates/common/thread.h"

enum { GS_NO_MORE_WAITING = 1 << 30 };

// Once lanes are out of work, too few would come to make waiting pay.
GS_FN void gs_stop_waiting(gs_thread *t) {
  t->waited = GS_NO_MORE_WAITING;
}

GS_FN gs_flow gs_take_steps(gs_thread *t, gs_state *s, gs_lists *lists) {
  gs_flow flow = GS_AGAIN;
  GS_UNROLL
  for (int turn = 0; turn < GS_TURNS; turn++) {
    if (flow != GS_AGAIN) continue;
    const GS_RNG before = t->rng;
    flow = gs_step(t, s, lists);
    if (flow == GS_WAITING) {
      t->rng = before;
      flow = GS_AGAIN;
    } else {
      t->waited &= GS_NO_MORE_WAITING; // only now, or one wait could undo another for ever
    }
  }
  return flow;
}

GS_FN gs_flow gs_end(gs_thread *t, gs_state *s, gs_lists *lists) {
  return gs_finish(t, s, lists) == GS_DONE ? GS_IDLE : GS_FAILED;
}

#endif
