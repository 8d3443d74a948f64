// How long values live, with a program's nodes numbered in the order in which they are printed.
#ifndef GS_CODEGEN_IR_LIVENESS_H
#define GS_CODEGEN_IR_LIVENESS_H

#include "codegen/ir/ir.h"

enum { GS_FEW_WORDS = 96 }; // as a peak, this needs no care

// Both lists go by node id. A value that a loop reads from outside lives to the end of that loop.
typedef struct gs_liveness {
  int *position, *last_use;
  int peak_words; // the most 32-bit registers that the values take at one time
} gs_liveness;

gs_liveness gs_find_liveness(gs_program *program, gs_region *region);

// The registers that a value takes. Booleans have predicates instead.
static inline int gs_words_of(const gs_node *value) {
  if (gs_has_flag(value, GS_IS_LEAF) || value->type == GS_VOID || value->type == GS_BOOL) return 0;
  return value->type == GS_F64 || value->type == GS_I64 ? 2 : 1;
}

#endif
