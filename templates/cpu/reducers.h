// Where the CPU keeps a reducer's cells during a launch.
#ifndef GS_REDUCERS_H
#define GS_REDUCERS_H

#include "templates/common/launch.h"
#include "templates/common/operators.h"

enum {
  GS_LAYOUT_scalar,     // in a variable, then in the block's own copy
  GS_LAYOUT_private,    // in the block's own copy
  GS_LAYOUT_replicated, // in copies that blocks share, by atomics
  GS_LAYOUT_run,        // the open segment's cell in a variable
};

#define GS_DECLARE_REDUCER(name, op, ...)                                                          \
  struct {                                                                                         \
    op##_cell held, *cells;                                                                        \
    bool is_present;                                                                               \
  } name;

#define GS_DEFINE_REDUCER(name, op, layout, per_segment, cells_each, batches, ...)                 \
  GS_FN void name##_begin(gs_thread *t, int block) {                                               \
    const gs_output *output = &t->args->name;                                                      \
    t->name.held = op##_identity();                                                                \
    t->name.is_present = false;                                                                    \
    t->name.cells = (op##_cell *)output->cells + block % output->copies * (batches)*output->size;  \
  }                                                                                                \
  GS_FN void name##_reduce(gs_thread *t, u32 batch, u64 cell, op##_item item) {                    \
    if (GS_LAYOUT_##layout == GS_LAYOUT_scalar || GS_LAYOUT_##layout == GS_LAYOUT_run) {           \
      t->name.held = op##_add(t->name.held, item);                                                 \
      t->name.is_present = true;                                                                   \
      return;                                                                                      \
    }                                                                                              \
    if (per_segment) __atomic_store_n(&t->args->name.present[cell], 1, __ATOMIC_RELAXED);          \
    op##_cell *to =                                                                                \
        t->name.cells + batch * ((per_segment) ? t->args->name.size : (cells_each)) + cell;        \
    if (GS_LAYOUT_##layout == GS_LAYOUT_private)                                                   \
      *to = op##_add(*to, item);                                                                   \
    else                                                                                           \
      op##_merge(to, op##_from_item(item));                                                        \
  }

// Blocks that run at the same time have neighbouring copies. Small ones share cache lines, so a
// block works on those in its stack.
#define GS_STACKED_CELLS(op, layout, cells)                                                        \
  (GS_LAYOUT_##layout == GS_LAYOUT_private && (cells) * sizeof(op##_cell) <= 4096 ? (cells) : 0)

#define GS_BEGIN_REDUCER(name, op, layout, per_segment, cells_each, batches, ...)                  \
  name##_begin(t, block);                                                                          \
  enum { name##_stacked = GS_STACKED_CELLS(op, layout, (i64)(cells_each) * (batches)) };           \
  op##_cell *const name##_home = t->name.cells, name##_stack[name##_stacked + 1];                  \
  if (name##_stacked)                                                                              \
    t->name.cells = __builtin_memcpy(name##_stack, name##_home, name##_stacked * sizeof(op##_cell));
#define GS_END_REDUCER(name, op, layout, ...)                                                      \
  if (name##_stacked)                                                                              \
    __builtin_memcpy(name##_home, name##_stack, name##_stacked * sizeof(op##_cell));               \
  if (GS_LAYOUT_##layout == GS_LAYOUT_scalar)                                                      \
    *t->name.cells = op##_combine(*t->name.cells, t->name.held);

#define GS_ENTRY(name) void name(const gs_args *shared_args, int block, int blocks)
#define GS_ARGS shared_args
#define GS_THREAD_NUMBER ((u64)block)
#define GS_THREAD_COUNT ((u64)blocks)

#endif
