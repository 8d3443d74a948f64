// Finds nodes that do the same operation on the same operands.
#ifndef GS_CODEGEN_IR_TWINS_H
#define GS_CODEGEN_IR_TWINS_H

#include "codegen/ir/ir.h"

typedef struct gs_twin_entry {
  gs_node *node;
  uint32_t hash;
  int previous; // 1 + the entry before it in its bucket, or 0
} gs_twin_entry;

// A stack of nodes. It is empty with only its arena set.
typedef struct gs_twins {
  gs_context *arena;
  GS_LIST(gs_twin_entry) entries;
  int *buckets; // 1 + the latest entry, or 0
  uint32_t bucket_count;
} gs_twins;

// Makes room for so many nodes at once.
void gs_reserve_twins(gs_twins *twins, int count);
// The latest that was added, or NULL.
gs_node *gs_find_twin(const gs_twins *twins, const gs_node *node);
void gs_add_twin(gs_twins *twins, gs_node *node);
// Keeps the first `count`.
void gs_forget_twins(gs_twins *twins, int count);

#endif
