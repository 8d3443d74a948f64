// gs.collect: records are appended in any order, each with its sample, and are sorted later.
#ifndef GS_COLLECT_H
#define GS_COLLECT_H

#include "templates/common/thread.h"

// Records past the capacity are counted but not kept.
#define GS_DEFINE_COLLECTOR(name)                                                                  \
  GS_FN void name##_collect(gs_thread *t, name##_cell record) {                                    \
    typedef struct {                                                                               \
      u64 sample;                                                                                  \
      name##_cell record;                                                                          \
    } entry;                                                                                       \
    i64 *count = (i64 *)t->args->name.cells;                                                       \
    u64 position = gs_atomic_add_i64(count, 1);                                                    \
    entry added = {t->row * GS_LANES + t->lane, record};                                           \
    if (position < t->args->name.size) ((entry *)(count + 1))[position] = added;                   \
  }

#endif
