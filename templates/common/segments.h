// Balances rows and segments together. The merge path visits every row, and every segment's end
// after its rows. It is cut into spans of equal length, so no distribution of lengths can leave
// one worker with more than its share.
//
// A segment that is open where a span starts is shared with the span before: both merge into its
// cells atomically. Every other segment belongs to one span, which simply stores the result.
#ifndef GS_SEGMENTS_H
#define GS_SEGMENTS_H

#include "templates/common/sample.h"

typedef struct gs_span {
  gs_row row, end_row;
  u32 segment, end_segment;
} gs_span;

GS_FN gs_row gs_offset(const gs_launch *launch, u32 segment) {
  return GS_READ_ONLY((const gs_offset_type *)launch->offsets + segment);
}

GS_FN u64 gs_span_position(const gs_launch *launch, u64 span) {
  u64 distance = span * launch->span_length;
  return launch->first + (distance < launch->count ? distance : launch->count);
}

// A position within the weight of a segment's end has all its rows behind it.
GS_FN gs_row gs_rows_before(const gs_launch *launch, u64 position, u32 open) {
  u64 rows = position - (u64)open * GS_END_WEIGHT;
  u64 end = gs_offset(launch, open < launch->segments ? open + 1 : open);
  return rows < end ? rows : end;
}

GS_FN gs_span gs_span_at(const gs_launch *launch, u64 number) {
  gs_span span;
  span.segment = launch->span_segments[number];
  span.end_segment = launch->span_segments[number + 1];
  span.row = gs_rows_before(launch, gs_span_position(launch, number), span.segment);
  span.end_row = gs_rows_before(launch, gs_span_position(launch, number + 1), span.end_segment);
  return span;
}

// Probes several places in each round, since the time goes into waiting for memory.
GS_FN u64 gs_segments_ended_before(const gs_launch *launch, u64 position) {
  enum { PARTS = 8 };
  u64 low = 0;
  u64 high = launch->segments;
  while (low < high) {
    const u64 start = low;
    const u64 length = high - low;
    GS_UNROLL
    for (u32 part = 1; part < PARTS; part++) {
      u64 probe = start + length * part / PARTS;
      if (gs_offset(launch, probe + 1) + (probe + 1) * GS_END_WEIGHT <= position)
        low = probe + 1;
      else if (probe < high)
        high = probe;
    }
  }
  return low;
}

#define GS_DEFINE_RUN(name, op, ...)                                                               \
  GS_FN void name##_overwrite(const gs_args *args, u64 cell, op##_cell value, u32 is_present) {    \
    ((op##_cell *)args->name.cells)[cell] = value;                                                 \
    args->name.present[cell] = is_present;                                                         \
  }                                                                                                \
  GS_FN void name##_write(const gs_args *args, u64 cell, op##_cell value, u32 is_present,          \
                          bool is_shared) {                                                        \
    op##_cell *to = (op##_cell *)args->name.cells + cell;                                          \
    if (args->launch.is_fresh && !is_shared) {                                                     \
      name##_overwrite(args, cell, value, is_present);                                             \
    } else if (is_present && !is_shared) {                                                         \
      name##_overwrite(args, cell, op##_combine(*to, value), 1);                                   \
    } else if (is_present) {                                                                       \
      op##_merge(to, value);                                                                       \
      args->name.present[cell] = 1;                                                                \
    }                                                                                              \
  }
GS_RUNS(GS_DEFINE_RUN)

#define GS_RESET_RUN(name, op, ...)                                                                \
  t->name.held = op##_identity();                                                                  \
  t->name.is_present = false;
#define GS_CLEAR_RUN(name, op, ...) name##_overwrite(GS_ARGS, cell, op##_identity(), 0);

#ifdef __CUDACC__
// Many spans can lie inside one segment, so a warp combines its shares before it merges them.
#define GS_LEAVE_RUN(name, op, ...)                                                                \
  if (t->name.is_present) t->args->name.present[cell] = 1;                                         \
  gs_warp_merge<name##_plan>(t->name.is_present ? (op##_cell *)t->args->name.cells + cell : 0,     \
                             t->name.held);                                                        \
  GS_RESET_RUN(name, op, )
#else
#define GS_LEAVE_RUN(name, op, ...)                                                                \
  name##_write(t->args, cell, t->name.held, t->name.is_present, true);                             \
  GS_RESET_RUN(name, op, )
#endif

// Hands over a thread's share of the segment that is still open at the end of its span.
GS_FN void gs_leave_span(gs_thread *t, u64 cell) {
  GS_RUNS(GS_LEAVE_RUN)
}

// Runs before the main kernel: finds where the spans start, and clears the cells that they share.
GS_ENTRY(gs_partition) {
  const gs_launch *launch = &GS_ARGS->launch;
  // An earlier launch has begun this segment already.
  u64 begun = launch->first > 0 ? gs_segments_ended_before(launch, launch->first) : GS_NO_ROW;
  for (u64 i = GS_THREAD_NUMBER; i < (launch->spans + 1) * GS_LANES; i += GS_THREAD_COUNT) {
    u64 segment = gs_segments_ended_before(launch, gs_span_position(launch, i / GS_LANES));
    u64 cell = segment * GS_LANES + i % GS_LANES;
    if (i == 0) launch->control->first_row = gs_rows_before(launch, launch->first, segment);
    if (i % GS_LANES == 0) launch->span_segments[i / GS_LANES] = segment;
    if (launch->is_fresh && segment != begun && segment < launch->segments) {
      GS_RUNS(GS_CLEAR_RUN)
    }
  }
}

#endif
