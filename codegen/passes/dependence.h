// Which of a program's named params each float has a derivative by.
#ifndef GS_CODEGEN_PASSES_DEPENDENCE_H
#define GS_CODEGEN_PASSES_DEPENDENCE_H

#include "codegen/ir/ir.h"

// A bit for each of the program's `derivatives`.
typedef uint64_t gs_param_set;

typedef struct gs_dependence {
  gs_param_set *of_nodes;  // by id
  gs_param_set *of_locals; // by slot
} gs_dependence;

static inline gs_param_set gs_depends_on(const gs_dependence *dependence, const gs_node *node) {
  return dependence->of_nodes[node->id];
}

// The result lies in the scratch arena.
gs_dependence gs_find_dependence(gs_program *program);

// Throws where the derivative along a sample's path would not be that of the mean.
void gs_require_differentiable(gs_program *program, const gs_dependence *dependence);

#endif
