// A warp claims rows from the launch in lots, and deals them to its lanes. Rows count from the
// launch's first.
#ifndef GS_LOTS_CUH
#define GS_LOTS_CUH

#include "templates/common/thread.h"

constexpr u32 GS_TICKS_A_LOT = 256, GS_LARGEST_LOT = 1024, GS_NOT_DEALT = ~0U;

struct gs_lot {
  u32 next, end;
  u32 first_tick; // of the warp
  bool is_last;
};

// A tick is 1,024 cycles, so that 32 bits of them last for half an hour.
GS_FN u32 gs_ticks() {
  return clock64() >> 10;
}

// At the rate so far, a lot lasts just long enough to hide the cost of claiming it. The rows in
// flight then stay close together, and so does what depends on the row, such as a tally's batch.
GS_FN u32 gs_next_lot_size(const gs_lot *lot, u32 count) {
  const u32 warps = (u32)GS_THREAD_COUNT / GS_WARP;
  const float rows_a_tick = __fdividef(lot->end / warps, gs_ticks() - lot->first_tick + 1.0F);
  const u32 size = GS_SAMPLES_PER_THREAD ? GS_WARP * GS_SAMPLES_PER_THREAD
                                         : (u32)fminf(rows_a_tick * GS_TICKS_A_LOT, GS_LARGEST_LOT);
  // Lots shrink toward the end, so that all warps finish together.
  return max(min(size, (count - lot->end) / warps / 8), GS_WARP);
}

GS_FN void gs_claim_lot(const gs_launch *launch, gs_lot *lot) {
  const u32 count = launch->count;
  const u32 size = __shfl_sync(GS_ALL_LANES, gs_next_lot_size(lot, count), 0);
  u32 start = count;
  if (gs_warp_lane() == 0 && !gs_failed_before(launch, count))
    start = atomicAdd(&launch->control->claimed, size);
  lot->next = min(__shfl_sync(GS_ALL_LANES, start, 0), count);
  lot->end = min(lot->next + size, count);
  lot->is_last = lot->end == count;
}

// The row for this lane, if it is among the `idle`. Those that the lot cannot serve open the next.
GS_FN u32 gs_deal_rows(const gs_launch *launch, gs_lot *lot, u32 idle) {
  const u32 place = __popc(idle & gs_lanes_below());
  const u32 left = lot->end - lot->next;
  u32 wanted = __popc(idle);
  u32 row = place < left ? lot->next + place : GS_NOT_DEALT;
  if (wanted > left && !lot->is_last) {
    gs_claim_lot(launch, lot);
    wanted -= left;
    if (place >= left && place - left < lot->end - lot->next) row = lot->next + place - left;
  }
  lot->next = min(lot->next + wanted, lot->end);
  return row;
}

GS_FN bool gs_is_out_of_rows(const gs_lot *lot) {
  return lot->is_last && lot->next == lot->end;
}

GS_FN void gs_give_up_lots(gs_lot *lot) {
  lot->next = lot->end;
  lot->is_last = true;
}

#endif
