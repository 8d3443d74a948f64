// Runs a stretch of rows in groups.
#ifndef GS_GROUP_RUN_H
#define GS_GROUP_RUN_H

#include "templates/cpu/group.h"

// Fewer rows run faster one by one, where there is code for that.
enum { GS_FEWEST_IN_GROUP = GS_RUNS_SINGLY ? 8 : 1 };

// False if a sample failed. A lower lane may fail further on, so those are then run again. That
// they add to the reducers twice does not matter: a failed run has no results.
GS_FN bool gs_run_stretch(gs_thread *t, gs_group *group, u64 row, u64 end) {
  bool has_failed = false;
  while (end - row >= GS_FEWEST_IN_GROUP && group->costs.single >= group->costs.grouped) {
    // Without segments a group starts at a multiple of its size, which the model's code counts on.
    const u64 first = t->args->launch.offsets ? row : row - row % GS_GROUP;
    u64 next = end - first < GS_GROUP ? end : first + GS_GROUP;
    if (next >> 32 != first >> 32) next = next >> 32 << 32; // which the generator counts on
    const gs_mask active = GS_FULL_MASK >> (GS_GROUP - (next - row)) << (row - first);
    gs_start_group_rng(&group->samples.rng, &t->args->launch.key, first);
    if (gs_sample_group(t, group, first, active) == GS_FAILED) {
      gs_report_failure(t);
      has_failed = true;
      end = t->row;
    } else {
      row = next;
    }
  }
#if GS_RUNS_SINGLY
  for (; row < end; row++)
    if (!gs_run_sample(t, row, 0)) return false;
#endif
  return !has_failed;
}

#endif
