// The kernel for segments of one lane whose rows come from memory. A warp takes a span in tiles,
// of which each thread loads a few neighbouring rows at once. Where segments end inside a tile,
// a segmented scan joins the threads' pieces.
#include "templates/segments.h"

constexpr u32 GS_TILE = GS_WARP * GS_STREAM_ROWS;
static_assert(GS_STREAM_ROWS == 8, "a thread reads its end flags as one 64-bit word");

// A warp's totals for the segments that end in its tile, each at its last row.
template <class P>
struct gs_tile_totals {
  typename P::cell values[GS_TILE];
  bool is_present[GS_TILE];

  static GS_FN gs_tile_totals &of_warp() {
    return ((gs_tile_totals *)(gs_shared_bytes + P::SHARED_OFFSET))[threadIdx.x / GS_WARP];
  }
};

// Neighbouring lanes get neighbouring banks.
GS_FN u32 gs_slot(u32 lane, u32 k) {
  return k * GS_WARP + lane;
}

// The same for a row of the tile.
GS_FN u32 gs_slot(u32 row) {
  return gs_slot(row / GS_STREAM_ROWS, row % GS_STREAM_ROWS);
}

template <class P>
GS_FN void gs_gather_in_lane_0(gs_run<P> &run) {
  run.held = gs_warp_total<P>(run.held);
  run.is_present = __any_sync(GS_ALL_LANES, run.is_present);
  if (gs_warp_lane() > 0) run.begin();
}

template <class P>
GS_FN void gs_set_aside(gs_run<P> &run, u32 slot) {
  gs_tile_totals<P>::of_warp().values[slot] = run.held;
  gs_tile_totals<P>::of_warp().is_present[slot] = run.is_present;
  run.begin();
}

// Passes what each thread holds after its last end on to the next end, or to the next tile.
template <class P>
GS_FN void gs_carry(gs_run<P> &run, u32 lanes_with_end, u32 first_slot) {
  const u32 lane = gs_warp_lane();
  const u32 head = 31 - __clz(lanes_with_end << (31 - lane) >> (31 - lane) | 1);
  for (u32 distance = 1; __any_sync(GS_ALL_LANES, lane >= head + distance); distance *= 2) {
    typename P::cell before = gs_shuffle(run.held, lane - distance);
    if (lane >= head + distance) run.held = P::combine(before, run.held);
  }
  bool is_present = (__ballot_sync(GS_ALL_LANES, run.is_present) >> head) << (31 - lane + head);
  run.held = gs_shuffle(run.held, lane - 1);
  run.is_present = __shfl_sync(GS_ALL_LANES, is_present, lane - 1);
  if (lane == 0) return;
  if (lanes_with_end >> lane & 1 && run.is_present) {
    gs_tile_totals<P> &totals = gs_tile_totals<P>::of_warp();
    totals.values[first_slot] = P::combine(run.held, totals.values[first_slot]);
    totals.is_present[first_slot] = true;
  }
  run.begin();
}

#define GS_GATHER_RUN(name, ...) gs_gather_in_lane_0(t->name);
#define GS_SET_ASIDE_RUN(name, ...) gs_set_aside(t->name, gs_slot(gs_warp_lane(), k));
#define GS_CARRY_RUN(name, ...) gs_carry(t->name, lanes_with_end, first_slot);
#define GS_WRITE_RUN(name, op, ...)                                                                \
  {                                                                                                \
    gs_tile_totals<name##_plan> &totals = gs_tile_totals<name##_plan>::of_warp();                  \
    name##_write(t->args, segment, has_rows ? totals.values[slot] : op##_identity(),               \
                 has_rows &&totals.is_present[slot], segment == span.segment);                     \
  }

// Calls visit(segment, has_rows, last_row) for each segment from `first` that ends in the tile, a
// lane for each, and returns the segment after them.
template <class Visit>
GS_FN u64 gs_visit_ends(const gs_launch *launch, const gs_span &span, u64 first, u64 tile,
                        Visit visit) {
  for (u32 count = GS_WARP; count == GS_WARP; first += count) {
    u64 segment = first + gs_warp_lane();
    u64 end = segment < span.end_segment ? gs_offset(launch, segment + 1) : GS_NO_ROW;
    bool ends_here = end <= tile + GS_TILE;
    if (ends_here)
      visit(segment, end > gs_offset(launch, segment) && end > span.row, (u32)(end - tile) - 1);
    count = __popc(__ballot_sync(GS_ALL_LANES, ends_here));
  }
  return first;
}

GS_FN void gs_fetch_rows(gs_thread *t, u64 first, gs_inputs *inputs) {
  __builtin_assume(first % GS_STREAM_ROWS == 0);
  GS_UNROLL
  for (u32 k = 0; k < GS_STREAM_ROWS; k++) inputs[k] = gs_fetch(t, first + k);
}

// A tile in which segments end, or which the span does not cover. Returns the next open segment.
GS_FN u64 gs_run_mixed_tile(gs_thread *t, const gs_span &span, u64 open, u64 tile,
                            const gs_inputs *inputs) {
  __shared__ u64 all_flags[GS_BLOCK];
  const gs_launch *launch = &t->args->launch;
  all_flags[threadIdx.x] = 0;
  __syncwarp();
  gs_visit_ends(launch, span, open, tile, [&](u64, bool has_rows, u32 last_row) {
    if (has_rows) ((u8 *)&all_flags[threadIdx.x - gs_warp_lane()])[last_row] = 1;
  });
  __syncwarp();
  const u64 flags = all_flags[threadIdx.x];

  const u32 own = gs_warp_lane() * GS_STREAM_ROWS;
  const u32 from = span.row > tile ? span.row - tile : 0;
  const u32 to = span.end_row < tile + GS_TILE ? span.end_row - tile : GS_TILE;
  GS_UNROLL
  for (u32 k = 0; k < GS_STREAM_ROWS; k++) {
    if (own + k - from < to - from) gs_run_sample(t, tile + own + k, &inputs[k]);
    if (flags >> 8 * k & 1) {
      GS_RUNS(GS_SET_ASIDE_RUN)
    }
  }

  const u32 lanes_with_end = __ballot_sync(GS_ALL_LANES, flags != 0);
  const u32 first_slot = gs_slot(gs_warp_lane(), (__ffsll(flags) - 1) / 8);
  GS_RUNS(GS_CARRY_RUN)
  __syncwarp();
  return gs_visit_ends(launch, span, open, tile, [&](u64 segment, bool has_rows, u32 last_row) {
    const u32 slot = gs_slot(last_row);
    GS_RUNS(GS_WRITE_RUN)
  });
}

GS_FN void gs_run_span(gs_thread *t, const gs_span &span) {
  const gs_launch *launch = &t->args->launch;
  u64 open = span.segment;
  u64 plain_until = 0; // tiles that end before this row lie inside both span and segment
  bool is_scattered = false;
  for (u64 tile = span.row / GS_TILE * GS_TILE; tile < span.end_row || open < span.end_segment;
       tile += GS_TILE) {
    const u64 first = tile + gs_warp_lane() * GS_STREAM_ROWS;
    gs_inputs inputs[GS_STREAM_ROWS] = {};
    if (first + GS_STREAM_ROWS <= launch->total_rows) {
      gs_fetch_rows(t, first, inputs);
    } else {
      GS_UNROLL
      for (u32 k = 0; k < GS_STREAM_ROWS; k++)
        if (first + k < launch->total_rows) inputs[k] = gs_fetch(t, first + k);
    }
    if (tile + GS_TILE < plain_until) {
      GS_UNROLL
      for (u32 k = 0; k < GS_STREAM_ROWS; k++) gs_run_sample(t, first + k, &inputs[k]);
      is_scattered = true;
      continue;
    }
    if (is_scattered) {
      GS_RUNS(GS_GATHER_RUN)
    }
    is_scattered = false;
    open = gs_run_mixed_tile(t, span, open, tile, inputs);
    plain_until = open < span.end_segment ? gs_offset(launch, open + 1) : span.end_row;
  }
  gs_leave_span(t, open);
}

GS_ENTRY(GS_KERNEL) {
  const gs_launch *launch = &GS_ARGS->launch;
  gs_thread thread = {GS_ARGS}, *t = &thread;
  GS_REDUCERS(GS_BEGIN_REDUCER)
  for (u64 span = GS_THREAD_NUMBER / GS_WARP; span < launch->spans;
       span += GS_THREAD_COUNT / GS_WARP)
    gs_run_span(t, gs_span_at(launch, span));
  GS_REDUCERS(GS_END_REDUCER)
}
