// Where the CPU keeps a reducer's cells during a launch.
#ifndef GS_REDUCERS_H
#define GS_REDUCERS_H

#include "templates/common/launch.h"
#include "templates/common/operators.h"

#define GS_DECLARE_REDUCER(name, op, ...)                                                          \
  struct {                                                                                         \
    op##_cell held, *cells;                                                                        \
    bool is_present;                                                                               \
    u32 queued;                                                                                    \
    struct {                                                                                       \
      op##_cell *to;                                                                               \
      op##_item item;                                                                              \
    } * queue;                                                                                     \
  } name;

// Each layout has the macros GS_ADD_layout, GS_BEGIN_layout and GS_END_layout.

// In a variable, then in the block's own copy.
#define GS_ADD_scalar(name, op, ...)                                                               \
  t->name.held = op##_add(t->name.held, item);                                                     \
  t->name.is_present = true;
#define GS_BEGIN_scalar(...)
#define GS_END_scalar(name, op) *t->name.cells = op##_combine(*t->name.cells, t->name.held);

// The open segment's cell in a variable.
#define GS_ADD_run(name, op, ...) GS_ADD_scalar(name, op, )
#define GS_BEGIN_run(...)
#define GS_END_run(...)

#define GS_FIND_CELL(name, op, per_segment, cells_each)                                            \
  if (per_segment) __atomic_store_n(&t->args->name.present[cell], 1, __ATOMIC_RELAXED);            \
  op##_cell *to = t->name.cells + batch * (per_segment ? t->args->name.size : cells_each) + cell;

// In copies that blocks share, by atomics. An atomic waits for its cell to come from memory, so
// adds to a large reducer stand in a queue while their cells are fetched.
enum { GS_QUEUED_ADDS = 32, GS_LEAST_QUEUED_BYTES = 1 << 20 };
#define GS_ADD_replicated(name, op, per_segment, cells_each, batches)                              \
  GS_FIND_CELL(name, op, per_segment, cells_each)                                                  \
  if (name##_is_large) {                                                                           \
    __builtin_prefetch(to, 1);                                                                     \
    __auto_type place = t->name.queue + t->name.queued++ % GS_QUEUED_ADDS;                         \
    if (place->to) op##_merge(place->to, op##_from_item(place->item));                             \
    place->to = to;                                                                                \
    place->item = item;                                                                            \
  } else {                                                                                         \
    op##_merge(to, op##_from_item(item));                                                          \
  }
#define GS_BEGIN_replicated(name, op, all_cells)                                                   \
  __typeof__(*t->name.queue) name##_queue[name##_is_large ? GS_QUEUED_ADDS : 1] = {{0}};           \
  t->name.queue = name##_queue;
#define GS_END_replicated(name, op)                                                                \
  for (u32 k = 0; name##_is_large && k < GS_QUEUED_ADDS; k++) {                                    \
    __auto_type place = name##_queue + (t->name.queued + k) % GS_QUEUED_ADDS;                      \
    if (place->to) op##_merge(place->to, op##_from_item(place->item));                             \
  }

// In the block's own copy. Blocks that run at the same time have neighbouring copies. Small ones
// share cache lines, so a block works on those in its stack.
#define GS_ADD_private(name, op, per_segment, cells_each, batches)                                 \
  GS_FIND_CELL(name, op, per_segment, cells_each)                                                  \
  *to = op##_add(*to, item);
#define GS_BEGIN_private(name, op, all_cells)                                                      \
  enum { name##_stacked = all_cells * sizeof(op##_cell) <= 4096 ? all_cells : 0 };                 \
  op##_cell *const name##_home = t->name.cells, name##_stack[name##_stacked + 1];                  \
  if (name##_stacked)                                                                              \
    t->name.cells = __builtin_memcpy(name##_stack, name##_home, name##_stacked * sizeof(op##_cell));
#define GS_END_private(name, op)                                                                   \
  if (name##_stacked)                                                                              \
    __builtin_memcpy(name##_home, name##_stack, name##_stacked * sizeof(op##_cell));

// The places of gs.top, which all blocks share.
#define GS_ADD_ranked(name, op, per_segment, cells_each, batches)                                  \
  GS_FIND_CELL(name, op, per_segment, cells_each)                                                  \
  gs_top_insert(to, t->args->name.size, batches, item);
#define GS_BEGIN_ranked(...)
#define GS_END_ranked(...)

#define GS_DEFINE_REDUCER(name, op, layout, per_segment, cells_each, batches, ...)                 \
  enum {                                                                                           \
    name##_is_large = sizeof(op##_cell) * (cells_each) * (batches) >= GS_LEAST_QUEUED_BYTES        \
  };                                                                                               \
  GS_FN void name##_begin(gs_thread *t, int block) {                                               \
    const gs_output *output = &t->args->name;                                                      \
    t->name.held = op##_identity();                                                                \
    t->name.is_present = false;                                                                    \
    t->name.cells = (op##_cell *)output->cells + block % output->copies * (batches)*output->size;  \
  }                                                                                                \
  GS_FN void name##_reduce(gs_thread *t, u32 batch, u64 cell, op##_item item) {                    \
    GS_ADD_##layout(name, op, per_segment, cells_each, batches)                                    \
  }

#define GS_BEGIN_REDUCER(name, op, layout, per_segment, cells_each, batches, ...)                  \
  name##_begin(t, block);                                                                          \
  GS_BEGIN_##layout(name, op, (i64)cells_each *batches)
#define GS_END_REDUCER(name, op, layout, ...) GS_END_##layout(name, op)

#define GS_ENTRY(name) extern void name(const gs_args *shared_args, int block, int blocks)
#define GS_ARGS shared_args
#define GS_THREAD_NUMBER ((u64)block)
#define GS_THREAD_COUNT ((u64)blocks)

#endif
