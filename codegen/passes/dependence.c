#include "codegen/passes/dependence.h"

#include "codegen/ir/slopes.h"

#include <string.h>

typedef struct analysis {
  gs_dependence found;
  bool has_grown;
} analysis;

static void include(analysis *a, gs_param_set *set, gs_param_set more) {
  a->has_grown |= (more & ~*set) != 0;
  *set |= more;
}

static gs_param_set of_operand(const analysis *a, const gs_node *node, int index) {
  return gs_depends_on(&a->found, gs_operand(node, index));
}

static gs_param_set of_value(const analysis *a, const gs_node *node) {
  switch (node->op) {
  case GS_OP_TO_FLOAT:
  case GS_OP_BARRIER:
  case GS_OP_SCORE: return of_operand(a, node, 0);
  case GS_OP_WITH_SLOPE: return of_operand(a, node, 0) | of_operand(a, node, 1);
  case GS_OP_SELECT: return of_operand(a, node, 1) | of_operand(a, node, 2);
  case GS_OP_LOCAL_LOAD: return a->found.of_locals[node->slot];
  default: break;
  }
  gs_param_set set = 0;
  for (int i = 0; i < node->operands.count; i++)
    if (gs_has_slope(node->op, i)) set |= of_operand(a, node, i);
  return set;
}

static void propagate(gs_node *node, void *data) {
  analysis *a = data;
  if (node->op == GS_OP_JUMP || node->op == GS_OP_LOOP) {
    const gs_nodes *joined = node->op == GS_OP_JUMP ? &node->target->joined : &node->joined;
    for (int i = 0; i < joined->count; i++)
      include(a, &a->found.of_nodes[joined->items[i]->id], of_operand(a, node, i));
  } else if (node->op == GS_OP_LOCAL_STORE) {
    include(a, &a->found.of_locals[node->slot], of_operand(a, node, 1));
  } else if (gs_is_float(node->type)) {
    include(a, &a->found.of_nodes[node->id], of_value(a, node));
  }
}

gs_dependence gs_find_dependence(gs_program *program) {
  analysis a = {{GS_NEW_ARRAY(program->scratch, gs_param_set, program->node_count),
                 GS_NEW_ARRAY(program->scratch, gs_param_set, program->locals.count)},
                true};
  GS_EACH(leaf, program->leaves)
    for (int i = 0; (*leaf)->op == GS_OP_PARAM && i < program->derivatives.count; i++)
      if (strcmp(program->params.items[(*leaf)->slot].name, program->derivatives.items[i]) == 0)
        a.found.of_nodes[(*leaf)->id] = (gs_param_set)1 << i;
  while (a.has_grown) {
    gs_throw_if_stopped(program->context);
    a.has_grown = false;
    gs_ir_walk(program->body, propagate, &a);
  }
  return a.found;
}
