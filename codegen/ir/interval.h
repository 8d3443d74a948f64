// Interval arithmetic: from the ranges of a node's operands to its own.
#ifndef GS_CODEGEN_IR_INTERVAL_H
#define GS_CODEGEN_IR_INTERVAL_H

#include "codegen/ir/ir.h"

gs_range gs_range_of_type(gs_type type);
gs_range gs_range_of_integers(int64_t least, int64_t greatest);
gs_range gs_range_of_leaf(const gs_program *program, const gs_node *leaf);
gs_range gs_range_of_table(const gs_program *program, const gs_ir_table *table);
gs_range gs_range_join(gs_range a, gs_range b);
bool gs_range_contains(gs_range outer, gs_range inner);

// For any node but a SELECT or a JOINED value. `*is_plain` says whether C's own operator, in a
// type that holds operands and result, would be right for all operands in range.
gs_range gs_range_of_operation(const gs_program *program, const gs_node *node, bool *is_plain);

// The narrowest integer type that holds the range.
gs_type gs_range_type(gs_range range);

#endif
