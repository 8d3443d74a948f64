// Proves that no two samples can use the same cell of an array.
#ifndef GS_CODEGEN_PASSES_OWNERSHIP_H
#define GS_CODEGEN_PASSES_OWNERSHIP_H

#include "codegen/ir/ir.h"

// `axes` has a list for each axis, with that index of every access. It needs their ranges.
bool gs_cells_have_one_owner(const gs_program *program, const gs_nodes *axes, int rank);

// Whether two nodes are sure to have one value in all samples of a launch.
bool gs_are_same_in_all_samples(const gs_node *a, const gs_node *b);

#endif
