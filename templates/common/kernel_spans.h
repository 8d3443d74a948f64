// The general kernel for segments, on both targets: a thread walks one lane of one span.
#include "templates/common/segments.h"

#ifdef __CUDACC__
#define GS_ANY_LANE(condition) __any_sync(GS_ALL_LANES, condition)
#define GS_LANES_HERE __activemask()
#define GS_REJOIN(lanes) __syncwarp(lanes)
#define GS_EACH_TASK(task, tasks)                                                                  \
  for (u64 task = GS_THREAD_NUMBER; GS_ANY_LANE(task < (tasks)); task += GS_THREAD_COUNT)
#else
#define GS_ANY_LANE(condition) (condition)
#define GS_LANES_HERE 1
#define GS_REJOIN(lanes) (void)(lanes)
#define GS_EACH_TASK(task, tasks)                                                                  \
  for (u64 task = (tasks)*block / blocks; task < (tasks) * (block + 1) / blocks; task++)
#endif

#define GS_CLOSE_RUN(name, op, ...)                                                                \
  name##_write(t->args, (u64)t->segment *GS_LANES + t->lane, t->name.held, t->name.is_present,     \
               t->segment == span->segment);                                                       \
  GS_RESET_RUN(name, op, )

// Past the last segment there is nothing to run, so its end may as well stand in.
GS_FN void gs_open_segment(gs_thread *t, u32 segment, gs_row start) {
  const gs_launch *launch = &t->args->launch;
  t->segment = segment;
  t->segment_start = start;
  t->segment_end = gs_offset(launch, segment < launch->segments ? segment + 1 : segment);
}

GS_FN void gs_close_segment(gs_thread *t, const gs_span *span) {
  GS_RUNS(GS_CLOSE_RUN)
  gs_open_segment(t, t->segment + 1, t->segment_end);
}

GS_FN void gs_seek_row(gs_thread *t, const gs_span *span, gs_row row) {
  GS_NO_UNROLL
  while (t->segment_end <= row) gs_close_segment(t, span);
}

#if GS_VECTOR_LANES > 1

// A group of rows keeps within one segment.
GS_FN void gs_run_rows(gs_thread *t, const gs_span *span) {
  gs_group group = {0};
  for (gs_row row = span->row, end = 0; row < span->end_row; row = end) {
    gs_seek_row(t, span, row);
    end = span->end_row < t->segment_end ? span->end_row : t->segment_end;
    if (!gs_run_stretch(t, &group, row, end)) return;
  }
}

#elif GS_HAS_STEP
#include "templates/common/walk.h"

// Whether lanes between two rows have waited long enough.
GS_FN bool gs_is_time_to_refill(u32 *lost_steps, bool has_rows, bool is_walking) {
#if GS_PATIENCE
  const u32 working = __ballot_sync(GS_ALL_LANES, has_rows);
  const u32 walking = __ballot_sync(GS_ALL_LANES, is_walking);
  *lost_steps += __popc(working & ~walking);
  if (walking && *lost_steps <= GS_PATIENCE * __popc(working) / GS_WARP) return false;
  *lost_steps = 0;
#endif
  return true;
}

// One loop over all steps of all rows, so that no lane waits for the longest walk in its warp.
GS_FN void gs_run_rows(gs_thread *t, const gs_span *span) {
  gs_state state;
  gs_lists lists;
  gs_flow flow = GS_IDLE;
  gs_row row = span->row;
  u32 lost_steps = 0;
  while (GS_ANY_LANE(row < span->end_row)) {
    if (gs_is_time_to_refill(&lost_steps, row < span->end_row, flow == GS_AGAIN)) {
      if (GS_PATIENCE && flow == GS_DONE && (flow = gs_end(t, &state, &lists)) == GS_IDLE) row++;
      if (flow == GS_IDLE && row < span->end_row) {
        gs_seek_row(t, span, row);
        gs_start_row(t, row);
        flow = gs_begin(t, &state, &lists);
      }
      GS_REJOIN(~0U);
    }
    if (flow == GS_AGAIN) flow = gs_take_steps(t, &state, &lists);
    if (!GS_PATIENCE && flow == GS_DONE && (flow = gs_end(t, &state, &lists)) == GS_IDLE) row++;
    if (flow == GS_FAILED) row = span->end_row;
  }
}

#else

GS_FN void gs_run_rows(gs_thread *t, const gs_span *span) {
  gs_row row = span->row;
#if GS_STREAM_ROWS > 1
  // Loads for several rows go out together, to keep the memory system busy.
  for (; span->end_row - row >= GS_STREAM_ROWS; row += GS_STREAM_ROWS) {
    gs_inputs inputs[GS_STREAM_ROWS];
    GS_UNROLL
    for (u32 k = 0; k < GS_STREAM_ROWS; k++) inputs[k] = gs_fetch(t, (u64)row + k);
    const u32 segment = t->segment;
    bool has_failed = false;
    if (row + GS_STREAM_ROWS <= t->segment_end) {
      GS_UNROLL
      for (u32 k = 0; k < GS_STREAM_ROWS; k++)
        has_failed |= gs_sample_fails(t, row + k, &inputs[k]);
    } else {
      GS_UNROLL
      for (u32 k = 0; k < GS_STREAM_ROWS; k++) {
        gs_seek_row(t, span, row + k);
        has_failed |= gs_sample_fails(t, row + k, &inputs[k]);
      }
    }
    if (has_failed) {
      gs_open_segment(t, segment, gs_offset(&t->args->launch, segment));
      break; // the loop below finds the failure again, and reports it
    }
  }
#endif
  for (; row < span->end_row; row++) {
    gs_inputs inputs = gs_fetch(t, row);
    const u32 together = GS_LANES_HERE;
    gs_seek_row(t, span, row);
    GS_REJOIN(together); // or a lane that closed a segment would run on by itself
    if (!gs_run_sample(t, row, &inputs)) break;
  }
}

#endif

GS_ENTRY(GS_KERNEL) {
  const gs_launch *launch = &GS_ARGS->launch;
  gs_thread thread = {GS_ARGS}, *t = &thread;
  GS_REDUCERS(GS_BEGIN_REDUCER)
  const u64 tasks = launch->spans * GS_LANES;
  GS_EACH_TASK(task, tasks) {
    gs_span span = {0, 0, 0, 0};
    if (task < tasks) span = gs_span_at(launch, task / GS_LANES);
    if (gs_failed_before(launch, gs_rank(launch, span.row, 0))) span.end_row = span.row;
    t->lane = task % GS_LANES;
    gs_open_segment(t, span.segment, gs_offset(launch, span.segment));
    gs_run_rows(t, &span);
    GS_NO_UNROLL
    while (t->segment < span.end_segment) gs_close_segment(t, &span);
    gs_leave_span(t, (u64)t->segment * GS_LANES + t->lane);
  }
  if (gs_is_given_up(launch)) return;
  GS_REDUCERS(GS_END_REDUCER)
}
