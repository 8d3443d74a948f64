// The CPU kernel: each block takes one stretch of the rows.
#include "templates/sample.h"

GS_ENTRY(GS_KERNEL) {
  const gs_args args = *GS_ARGS; // a copy, which stores through the model's pointers cannot change
  gs_thread thread = {&args}, *t = &thread;
  u32 start = args.launch.count * block / blocks;
  u32 end = args.launch.count * (block + 1) / blocks;
  if (start == end || gs_failed_before(&args.launch, start)) return;
  GS_REDUCERS(GS_BEGIN_REDUCER)
  for (u32 i = start; i < end; i++)
    if (!gs_run_sample(t, gs_row_at(&args.launch, i), 0)) break;
  GS_REDUCERS(GS_END_REDUCER)
}
