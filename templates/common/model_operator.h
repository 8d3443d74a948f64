// Completes an operator whose cell, identity and combine come from the model.
//
// Its cells are too wide for an atomic, so each is guarded by a version, which is odd while the
// cell is being written. A merge that would change nothing, as most do for an extreme, only reads.
#ifndef GS_MODEL_OPERATOR_H
// Without an `add` of the model's, an item is a cell.
#define GS_CELL_ITEMS_H

#include "templates/common/operators.h"

enum { GS_VERSIONS = 4093, GS_BLOCK_VERSIONS = 251, GS_LONGEST_PAUSE = 1 << 16 };
GS_DATA u64 gs_versions[GS_VERSIONS];

// The site, plus 1, of a check that failed inside a model's combine, which belongs to no sample.
GS_DATA u64 gs_combine_failure;

#ifdef __CUDACC__

#define GS_HAS_BLOCK_VERSIONS
__shared__ u64 gs_block_versions[GS_BLOCK_VERSIONS];

GS_FN u64 *gs_version_of(const void *cell) {
  if (__isShared(cell)) return &gs_block_versions[(u32)(u64)cell % GS_BLOCK_VERSIONS];
  return &gs_versions[(u32)(u64)cell % GS_VERSIONS];
}

GS_FN void gs_fence(const void *cell) {
  if (__isShared(cell))
    __threadfence_block();
  else
    __threadfence();
}

GS_FN void gs_pause(u32 nanoseconds) {
  __nanosleep(nanoseconds);
}

#else

#include <string.h>
#include <threads.h>

GS_FN u64 *gs_version_of(const void *cell) {
  return &gs_versions[(u64)cell % GS_VERSIONS];
}
GS_FN void gs_fence(const void *cell) {
  __atomic_thread_fence(__ATOMIC_ACQ_REL);
}
GS_FN void gs_pause(u32 nanoseconds) {
  thrd_yield();
}

#endif

// False if a write got in the way.
GS_FN bool gs_read_cell(const u64 *cell, u64 *words, int count, u64 *version) {
  *version = gs_atomic_read(gs_version_of(cell));
  if (*version % 2 == 1) return false;
  gs_fence(cell);
  GS_UNROLL
  for (int i = 0; i < count; i++) words[i] = gs_atomic_read(cell + i);
  gs_fence(cell);
  return gs_atomic_read(gs_version_of(cell)) == *version;
}

// False if the cell has been written since it was read.
GS_FN bool gs_update_cell(u64 *cell, const u64 *before, const u64 *after, int count, u64 version) {
  bool has_changed = false;
  GS_UNROLL
  for (int i = 0; i < count; i++) has_changed |= before[i] != after[i];
  if (!has_changed) return true;
  if (gs_atomic_swap_if(gs_version_of(cell), version, version + 1) != version) return false;
  gs_fence(cell);
  GS_UNROLL
  for (int i = 0; i < count; i++) ((volatile u64 *)cell)[i] = after[i];
  gs_fence(cell);
  gs_atomic_swap_if(gs_version_of(cell), version + 1, version + 2);
  return true;
}

#define GS_CELL_ITEMS(op)                                                                          \
  typedef op##_cell op##_item;                                                                     \
  GS_FN op##_cell op##_from_item(op##_cell item) {                                                 \
    return item;                                                                                   \
  }                                                                                                \
  GS_FN op##_cell op##_add(op##_cell a, op##_cell b) {                                             \
    return op##_combine(a, b);                                                                     \
  }

#define GS_OWN_ITEMS(op)                                                                           \
  GS_FN op##_cell op##_from_item(op##_item item) {                                                 \
    return op##_add(op##_identity(), item);                                                        \
  }

#define GS_MODEL_OPERATOR(op)                                                                      \
  GS_FN void op##_merge(op##_cell *to, op##_cell value) {                                          \
    enum { WORDS = sizeof value / 8 };                                                             \
    for (u32 pause = 32;; pause += pause < GS_LONGEST_PAUSE ? pause : 0) {                         \
      u64 before[WORDS], after[WORDS], version;                                                    \
      if (gs_read_cell((u64 *)to, before, WORDS, &version)) {                                      \
        op##_cell total;                                                                           \
        memcpy(&total, before, sizeof total);                                                      \
        total = op##_combine(total, value);                                                        \
        memcpy(after, &total, sizeof total);                                                       \
        if (gs_update_cell((u64 *)to, before, after, WORDS, version)) return;                      \
      }                                                                                            \
      gs_pause(pause);                                                                             \
    }                                                                                              \
  }

#endif
