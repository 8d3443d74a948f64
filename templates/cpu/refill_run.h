// Runs a stretch of walks in lanes that take new rows as they finish. Samples begin 32 at a time,
// and wait there for a free lane; those that have ended wait until 32 can finish. What lanes would
// not speed up runs singly: a short stretch, the last few walks, and all once lanes fail to pay.
#ifndef GS_REFILL_RUN_H
#define GS_REFILL_RUN_H

#include "templates/cpu/group.h"

enum {
  GS_FEWEST_TO_START = GS_WEIGHS_GROUPS ? 12 : 1,
  GS_FEWEST_WALKING = GS_WEIGHS_GROUPS ? 6 : 1,
  // Costs, as in gs_costs.
  GS_REFILL_COST = 200, // however many lanes move
  GS_MOST_LOSS = 30000, // some microseconds, so that a bad start decides nothing
};

typedef struct gs_stretch {
  u64 first; // the upper half of the lanes' rows
  u64 row, end;
  int finishing; // how many samples wait for that
} gs_stretch;

// With a margin, since the costs are rough.
GS_FN bool gs_lanes_pay(const gs_group *s) {
  return !GS_WEIGHS_GROUPS ||
         s->costs.single + GS_MOST_LOSS > s->costs.grouped + s->costs.grouped / 8;
}

GS_FN gs_flow gs_begin_rows(gs_thread *t, gs_group *s, gs_stretch *rows) {
  const u32 row = rows->row;
  const int count = rows->end - rows->row < GS_GROUP ? rows->end - rows->row : GS_GROUP;
  const gs_mask active = GS_FULL_MASK >> (GS_GROUP - count);
  rows->row += count;
  GS_EACH_LANE(i) s->starts.rows[i] = row + i;
  if (GS_DRAWS) gs_seed_lanes(&s->starts.rng);
  if (gs_begin_group(t, s, rows->first, active) == GS_FAILED) return GS_FAILED;
  if (GS_DRAWS) gs_draw_ahead(&s->starts.rng);
  return GS_DONE;
}

GS_FN gs_mask gs_busy_lanes(const gs_group *s) {
  return s->walking | s->paused;
}

GS_GROUP_FN void gs_fill_lanes(gs_group *s) {
  gs_mask vacant = ~gs_busy_lanes(s), begun = s->begun;
  for (; vacant && begun; vacant &= vacant - 1, begun &= begun - 1)
    gs_enter_walk(s, __builtin_ctz(vacant), __builtin_ctz(begun));
  s->walking = ~(vacant | s->paused);
  s->begun = begun;
}

GS_FN bool gs_has_work_for_lanes(const gs_group *s, const gs_stretch *rows) {
  return gs_lanes_pay(s) &&
         (s->begun || rows->row < rows->end || gs_count_of(gs_busy_lanes(s)) >= GS_FEWEST_WALKING);
}

// Paused lanes join the others in the step's loop, or go on alone if none comes to it.
GS_FN gs_flow gs_take_step(gs_thread *t, gs_group *s, u64 first) {
  const gs_mask active = s->walking;
  s->resuming = s->paused;
  s->walking = s->paused = 0;
  if (active && gs_step_group(t, s, first, active) == GS_FAILED) return GS_FAILED;
  return s->resuming ? gs_step_group(t, s, first, 0) : GS_DONE;
}

GS_FN gs_flow gs_walk_until_refill(gs_thread *t, gs_group *s, u64 first) {
  gs_waiting waiting = {s->costs.grouped, 0};
  while (gs_busy_lanes(s) && gs_lanes_pay(s)) {
    if (gs_take_step(t, s, first) == GS_FAILED) return GS_FAILED;
    if (gs_has_lost(&waiting, &s->costs, gs_busy_lanes(s), GS_REFILL_COST)) break;
  }
  s->costs.grouped += GS_REFILL_COST;
  return GS_DONE;
}

GS_FN gs_flow gs_empty_lanes(gs_thread *t, gs_group *s, gs_stretch *rows) {
  gs_mask ended = s->ended;
  s->ended = 0;
  do {
    for (; ended && rows->finishing < GS_GROUP; ended &= ended - 1)
      gs_leave_walk(s, rows->finishing++, __builtin_ctz(ended));
    if (rows->finishing < (s->is_ending ? 1 : GS_GROUP)) break;
    const gs_mask active = GS_FULL_MASK >> (GS_GROUP - rows->finishing);
    rows->finishing = 0;
    if (gs_finish_group(t, s, rows->first, active) == GS_FAILED) return GS_FAILED;
  } while (ended);
  return GS_DONE;
}

GS_FN void gs_prepare_lanes(gs_lanes *lanes, const gs_key *key, u64 first) {
  gs_start_blocks(&lanes->rng.blocks, key, first);
  lanes->rng.blocks.rows = lanes->rows;
}

// Takes the walks that are left in lanes to their ends, one by one.
GS_GROUP_FN gs_flow gs_walk_on_singly(gs_thread *t, gs_group *s, u64 first) {
  for (gs_fill_lanes(s); s->walking; gs_fill_lanes(s)) {
    const int lane = __builtin_ctz(s->walking);
    gs_state state;
    gs_lists lists;
    gs_flow flow = GS_AGAIN;
    t->row = first + s->walks.rows[lane];
    t->rng = gs_rng_of_lane(&s->walks.rng, lane);
    gs_copy_lane(&state, &lists, s, lane);
    while (flow == GS_AGAIN) flow = gs_step(t, &state, &lists);
    if (flow == GS_FAILED || gs_finish(t, &state, &lists) == GS_FAILED) return GS_FAILED;
    s->walking &= s->walking - 1;
  }
  return GS_DONE;
}

// May leave rows.
GS_GROUP_FN gs_flow gs_walk_in_lanes(gs_thread *t, gs_group *s, gs_stretch *rows) {
  gs_prepare_lanes(&s->starts, &t->args->launch.key, rows->first);
  gs_prepare_lanes(&s->walks, &t->args->launch.key, rows->first);
  gs_prepare_lanes(&s->ends, &t->args->launch.key, rows->first);
  for (s->is_ending = false; !s->is_ending;) {
    for (;;) {
      gs_fill_lanes(s);
      if (gs_busy_lanes(s) == GS_FULL_MASK || rows->row == rows->end) break;
      if (gs_begin_rows(t, s, rows) == GS_FAILED) return GS_FAILED;
    }
    if (gs_walk_until_refill(t, s, rows->first) == GS_FAILED) return GS_FAILED;
    s->is_ending = !gs_has_work_for_lanes(s, rows);
    // A walk can go on singly only from the start of a step.
    if (s->is_ending && s->paused && gs_take_step(t, s, rows->first) == GS_FAILED) return GS_FAILED;
    if (gs_empty_lanes(t, s, rows) == GS_FAILED) return GS_FAILED;
  }
  return GS_WEIGHS_GROUPS ? gs_walk_on_singly(t, s, rows->first) : GS_DONE;
}

// On copies, so that the C compiler can keep the originals in registers for single samples.
GS_FN bool gs_lanes_fail(gs_thread *t, gs_group *s, gs_stretch *rows) {
  const gs_args args = *t->args;
  gs_thread copy = *t;
  copy.args = &args;
  const gs_flow flow = gs_walk_in_lanes(&copy, s, rows);
  copy.args = t->args;
  *t = copy;
  return flow == GS_FAILED;
}

// All rows from `start` to this one are done. Idle lanes' rows only make it lower than need be.
GS_GROUP_FN u64 gs_lowest_row_in_lanes(const gs_group *s, u64 start) {
  u32 lowest = s->starts.rows[0];
  for (int i = 0; i < GS_GROUP; i++) {
    lowest = s->walks.rows[i] < lowest ? s->walks.rows[i] : lowest;
    lowest = s->ends.rows[i] < lowest ? s->ends.rows[i] : lowest;
  }
  return lowest < (u32)start ? start : start >> 32 << 32 | lowest;
}

// False if a sample failed. Lower rows in other lanes may fail further on, so those are then run
// again. That they add to the reducers twice does not matter: a failed run has no results.
GS_FN bool gs_run_stretch(gs_thread *t, gs_group *s, u64 row, u64 end) {
  gs_stretch rows = {row >> 32 << 32, row, end, 0};
  if (end >> 32 != row >> 32) rows.end = rows.first + (1ULL << 32);
  const bool has_failed =
      rows.end - row >= GS_FEWEST_TO_START && gs_lanes_pay(s) && gs_lanes_fail(t, s, &rows);
  if (has_failed) {
    gs_report_failure(t);
    end = t->row;
  }
  for (row = has_failed ? gs_lowest_row_in_lanes(s, row) : rows.row; row < end; row++)
    if (!gs_run_sample(t, row, 0)) return false;
  return !has_failed;
}

#endif
