// Rough costs in GPU instructions, for choices that have to be made before compiling.
#ifndef GS_CODEGEN_SCHEDULE_COST_H
#define GS_CODEGEN_SCHEDULE_COST_H

#include "codegen/ir/ir.h"

// With all that is nested in it: a warp takes every branch that one of its lanes takes.
int gs_cost(const gs_program *program, const gs_node *node);
// Of the nodes from `start` up to `end`.
int gs_cost_between(const gs_program *program, const gs_region *region, int start, int end);
// The same with each loop counted once.
int gs_code_size(const gs_program *program, const gs_region *region);

#endif
