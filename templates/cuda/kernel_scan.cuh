// The kernel for segments of one lane whose rows come from memory. A warp takes a span in tiles,
// of which each thread loads a few neighbouring rows at once. Where segments end inside a tile,
// a segmented scan joins the threads' pieces.
#include "templates/common/segments.h"

constexpr u32 GS_TILE = GS_WARP * GS_STREAM_ROWS;

// A warp's totals for the segments that end in its tile, each at its last row.
template <class P>
struct gs_tile_totals {
  typename P::cell values[GS_TILE];
  u8 is_present[GS_TILE];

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
  u32 is_present = (__ballot_sync(GS_ALL_LANES, run.is_present) >> head) << (31 - lane + head);
  run.held = gs_shuffle(run.held, lane - 1);
  run.is_present = __shfl_sync(GS_ALL_LANES, is_present, lane - 1) != 0;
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
    op##_cell value = has_rows ? totals.values[slot] : op##_identity();                            \
    u32 is_present = has_rows ? totals.is_present[slot] : 0;                                       \
    if (is_simple)                                                                                 \
      name##_overwrite(t->args, segment, value, is_present);                                       \
    else                                                                                           \
      name##_write(t->args, segment, value, is_present, segment == span.segment);                  \
  }

// The rows of a tile that belong to the span, from the tile's start.
struct gs_tile {
  gs_row start;
  u32 from, to;
};

// Calls visit(segment, end) for each segment from `first` that ends in the tile, a lane for each,
// and returns the segment after them. A span is short, so distances within it fit 32 bits.
template <class Visit>
GS_FN u32 gs_visit_ends(const gs_launch *launch, const gs_span &span, u32 first, gs_tile tile,
                        Visit visit) {
  GS_NO_UNROLL
  for (u32 count = GS_WARP; count == GS_WARP; first += count) {
    const u32 segment = first + gs_warp_lane();
    u32 end = GS_TILE + 1;
    if (segment < span.end_segment) end = (u32)gs_offset(launch, segment + 1) - (u32)tile.start;
    if (end <= GS_TILE) visit(segment, end);
    count = __popc(__ballot_sync(GS_ALL_LANES, end <= GS_TILE));
  }
  return first;
}

// Runs a thread's rows, and sets its totals aside at those that `ends` has a bit for.
GS_FN bool gs_rows_fail(gs_thread *t, gs_row first, const gs_inputs *inputs, u32 ends) {
  bool has_failed = false;
  GS_UNROLL
  for (u32 k = 0; k < GS_STREAM_ROWS; k++) {
    has_failed |= gs_sample_fails(t, first + k, &inputs[k]);
    if (ends >> k & 1) {
      GS_RUNS(GS_SET_ASIDE_RUN)
    }
  }
  return has_failed;
}

// The same row by row, where the span covers only some of them or one has failed.
GS_FN void gs_run_rows_slowly(gs_thread *t, gs_tile tile, u32 ends) {
  GS_NO_UNROLL
  for (u32 k = 0; k < GS_STREAM_ROWS; k++) {
    const u32 row = gs_warp_lane() * GS_STREAM_ROWS + k;
    if (row < tile.from || row >= tile.to) continue;
    gs_inputs inputs = gs_fetch(t, tile.start + row);
    gs_run_sample(t, tile.start + row, &inputs);
    if (ends >> k & 1) {
      GS_RUNS(GS_SET_ASIDE_RUN)
    }
  }
}

// Where segments are short, a tile takes several rounds of ends. This brings them all into the
// cache while the rows load, instead of one round trip after another. It returns 0 in a way that
// the compiler cannot foresee, so that the load stays.
GS_FN u32 gs_touch_ends(const gs_launch *launch, const gs_span &span, u32 open, u32 expected) {
  const u32 ahead = gs_warp_lane() * (32 / sizeof(gs_offset_type));
  if (expected < GS_WARP / 2 || ahead > expected + GS_WARP || open + ahead >= span.end_segment)
    return 0;
  return gs_offset(launch, open + ahead) > span.end_row;
}

GS_FN u32 gs_find_ends(const gs_launch *launch, const gs_span &span, u32 open, gs_tile tile) {
  __shared__ u32 all_ends[GS_BLOCK];
  all_ends[threadIdx.x] = 0;
  __syncwarp();
  u32 *ends = &all_ends[threadIdx.x - gs_warp_lane()];
  gs_visit_ends(launch, span, open, tile, [&](u32, u32 end) {
    if (end > tile.from)
      atomicOr(ends + (end - 1) / GS_STREAM_ROWS, 1U << (end - 1) % GS_STREAM_ROWS);
  });
  __syncwarp();
  return all_ends[threadIdx.x];
}

// Writes out the segments that end in a tile, and returns the one that is then open.
GS_FN u32 gs_close_segments(gs_thread *t, const gs_span &span, u32 open, gs_tile tile, u32 ends) {
  const u32 lanes_with_end = __ballot_sync(GS_ALL_LANES, ends != 0);
  const u32 first_slot = gs_slot(gs_warp_lane(), __ffs(ends) - 1);
  GS_RUNS(GS_CARRY_RUN)
  __syncwarp();
  const gs_launch *launch = &t->args->launch;
  auto write = [&](bool is_simple) {
    return gs_visit_ends(launch, span, open, tile, [&](u32 segment, u32 end) {
      const bool has_rows =
          (is_simple || end > tile.from) && gs_offset(launch, segment) != tile.start + end;
      const u32 slot = gs_slot(end - 1);
      GS_RUNS(GS_WRITE_RUN)
    });
  };
  // Most tiles meet neither a shared segment nor earlier totals, and get a loop without their
  // tests.
  return launch->is_fresh && open != span.segment ? write(true) : write(false);
}

GS_FN void gs_run_span(gs_thread *t, const gs_span &span) {
  const gs_launch *launch = &t->args->launch;
  const u32 own = gs_warp_lane() * GS_STREAM_ROWS;
  gs_tile tile = {span.row / GS_TILE * GS_TILE, (u32)(span.row % GS_TILE)};
  u32 open = span.segment;
  u32 closed = 0;      // in the last tile
  u32 plain_tiles = 0; // how many of the next ones lie inside both span and segment
  bool is_scattered = false;
  for (bool is_last = false; !is_last; tile.start += GS_TILE, tile.from = 0) {
    is_last = span.end_row - tile.start <= GS_TILE;
    tile.to = is_last ? span.end_row - tile.start : GS_TILE;
    const bool is_covered = own >= tile.from && own + GS_STREAM_ROWS <= tile.to;
    const gs_row first = (tile.start + own) & ~(gs_row)(GS_STREAM_ROWS - 1); // lets loads be wide
    gs_inputs inputs[GS_STREAM_ROWS];
    if (is_covered) {
      GS_UNROLL
      for (u32 k = 0; k < GS_STREAM_ROWS; k++) inputs[k] = gs_fetch(t, (u64)first + k);
    }
    if (plain_tiles > 0) {
      if (gs_rows_fail(t, first, inputs, 0)) gs_find_failure(t, first, 1);
      plain_tiles--;
      is_scattered = true;
      continue;
    }
    if (is_scattered) {
      GS_RUNS(GS_GATHER_RUN)
    }
    is_scattered = false;
    const u32 zero = gs_touch_ends(launch, span, open, closed);
    const u32 ends = gs_find_ends(launch, span, open, tile) | zero;
    if (!is_covered || gs_rows_fail(t, first, inputs, ends)) gs_run_rows_slowly(t, tile, ends);
    closed = gs_close_segments(t, span, open, tile, ends) - open;
    open += closed;
    const gs_row plain_end = open < span.end_segment ? gs_offset(launch, open + 1) : span.end_row;
    if (!is_last) plain_tiles = (u32)(plain_end - tile.start - 1) / GS_TILE - 1;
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
