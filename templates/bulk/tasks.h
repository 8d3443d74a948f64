// The steps of operations on whole arrays. A step is many tasks that do not depend on each other.
// The host runs them in a loop, and a GPU gives each a thread, so both get the same bits. A task
// that takes a tile gets a whole block, which does the same in templates/cuda/bulk_tiles.cuh.
#ifndef GS_BULK_TASKS_H
#define GS_BULK_TASKS_H

#include "templates/bulk/sort.h"
#include "templates/bulk/tallies.h"

enum { GS_BULK_BLOCK = 256 };

// X(name, type of its arguments, which begin with the number of tasks)
#define GS_BULK_THREAD_STEPS(X)                                                                    \
  X(move, gs_move)                                                                                 \
  X(move_tiled, gs_move_tiled)                                                                     \
  X(check_indices, gs_check_indices)                                                               \
  X(sum_chunks, gs_sums)                                                                           \
  X(finish_sums, gs_sums)                                                                          \
  X(make_keys, gs_make_keys)

#define GS_BULK_TILE_STEPS(X)                                                                      \
  X(sum_groups, gs_sum_groups)                                                                     \
  X(find_parents, gs_find_parents)                                                                 \
  X(count_digits, gs_radix_pass)                                                                   \
  X(place_digits, gs_radix_pass)

#define GS_BULK_TALLY_STEPS(X) X(finish_tally, gs_finish_tally)

#define GS_BULK_STEPS(X) GS_BULK_THREAD_STEPS(X) GS_BULK_TILE_STEPS(X) GS_BULK_TALLY_STEPS(X)

#endif
