// The steps of operations on whole arrays. A step is many tasks that do not depend on each other:
// a GPU gives each a thread, and the host runs them in a loop. So both get the same bits.
#ifndef GS_BULK_TASKS_H
#define GS_BULK_TASKS_H

#include "templates/bulk/sort.h"

enum { GS_BULK_BLOCK = 256 };

// X(name, type of its arguments, which begin with the number of tasks)
#define GS_BULK_STEPS(X)                                                                           \
  X(move, gs_move)                                                                                 \
  X(move_tiled, gs_move_tiled)                                                                     \
  X(check_indices, gs_check_indices)                                                               \
  X(sum_chunks, gs_sums)                                                                           \
  X(sum_groups, gs_sum_groups)                                                                     \
  X(finish_sums, gs_sums)                                                                          \
  X(find_parents, gs_find_parents)                                                                 \
  X(start_runs, gs_start_runs)                                                                     \
  X(merge_runs, gs_merge_runs)

#endif
