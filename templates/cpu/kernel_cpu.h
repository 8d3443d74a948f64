// The CPU kernel: each block takes one stretch of the rows.
#include "templates/common/thread.h"

// Blocks start with a group, unless so few samples had better be spread over all threads. There
// are at least four blocks for each thread. Lanes that refill may start anywhere.
GS_FN u32 gs_block_start(const gs_launch *launch, int block, int blocks) {
  const u64 start = launch->count * block / blocks;
#if GS_REFILLS
  return start;
#else
  const u64 into_group = (launch->first + start) % GS_VECTOR_LANES;
  const bool has_group_for_each_thread = launch->count / blocks >= GS_VECTOR_LANES / 4;
  if (block == blocks || (GS_RUNS_SINGLY && !has_group_for_each_thread)) return start;
  return start < into_group ? 0 : start - into_group;
#endif
}

GS_ENTRY(GS_KERNEL) {
  const gs_args args = *GS_ARGS; // a copy, which stores through the model's pointers cannot change
  gs_thread thread = {&args}, *t = &thread;
  const u32 start = gs_block_start(&args.launch, block, blocks);
  const u32 end = gs_block_start(&args.launch, block + 1, blocks);
  if (start == end || gs_failed_before(&args.launch, start)) return;
  GS_REDUCERS(GS_BEGIN_REDUCER)
#if GS_VECTOR_LANES > 1
  gs_group group = {0}; // idle lanes compute too, and stale bytes could be slow subnormals
  gs_run_stretch(t, &group, args.launch.first + start, args.launch.first + end);
#else
  for (u32 i = start; i < end; i++)
    if (!gs_run_sample(t, gs_row_at(&args.launch, i), 0)) break;
#endif
  GS_REDUCERS(GS_END_REDUCER)
}
