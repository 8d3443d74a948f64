// What the kernels share that keep a warp's lanes walking.
#ifndef GS_WALK_H
#define GS_WALK_H

#include "templates/common/thread.h"

GS_FN gs_flow gs_take_steps(gs_thread *t, gs_state *s, gs_lists *lists) {
  gs_flow flow = GS_AGAIN;
  GS_UNROLL
  for (int turn = 0; turn < GS_TURNS; turn++)
    if (flow == GS_AGAIN) flow = gs_step(t, s, lists);
  return flow;
}

GS_FN gs_flow gs_end(gs_thread *t, gs_state *s, gs_lists *lists) {
  return gs_finish(t, s, lists) == GS_DONE ? GS_IDLE : GS_FAILED;
}

#endif
