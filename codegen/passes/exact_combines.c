// A model's own reducer gives the same bits in any order only if it never rounds. Choosing between
// values, as for an argmax, and integer arithmetic are fine.
#include "codegen/passes/passes.h"

typedef struct search {
  const gs_node **origins; // by id: the operation whose rounding a value has
  const gs_node *found;
} search;

static const gs_node *rounding_in(const search *s, const gs_node *node) {
  if (!gs_is_float(node->type)) return NULL;
  switch (node->op) {
  case GS_OP_JOINED: return s->origins[node->id];
  case GS_OP_SELECT: {
    const gs_node *first = s->origins[gs_operand(node, 1)->id];
    return first ? first : s->origins[gs_operand(node, 2)->id];
  }
  case GS_OP_NEG:
  case GS_OP_ABS:
  case GS_OP_TO_FLOAT: return s->origins[gs_operand(node, 0)->id];
  case GS_OP_LOOKUP:
  case GS_OP_LOCAL_LOAD: return NULL;
  default: return node;
  }
}

static void follow(gs_node *node, void *data) {
  search *s = data;
  s->origins[node->id] = rounding_in(s, node);
  const gs_node *target = node->op == GS_OP_LOOP ? node : node->target;
  for (int i = 0; i < node->operands.count; i++) {
    const gs_node *origin = s->origins[gs_operand(node, i)->id];
    if (!origin) continue;
    if (node->op == GS_OP_RETURN || node->op == GS_OP_LOCAL_STORE) s->found = origin;
    if (node->op == GS_OP_JUMP || node->op == GS_OP_LOOP)
      s->origins[target->joined.items[i]->id] = origin;
  }
}

static void require_exact(gs_program *program, search *s, const char *name, const char *role,
                          gs_region *region) {
  // A second pass sees what a loop carries into its next turn.
  gs_ir_walk(region, follow, s);
  gs_ir_walk(region, follow, s);
  if (s->found)
    gs_throw(program->context,
             "%s: the reducer '%s' cannot be reproducible: this operation of its %s rounds, "
             "so the result depends on the threads' order. Use gs.sum, gs.mean or integers%s",
             gs_span_position(program->context, s->found->span), name, role,
             gs_span_excerpt(program->context, s->found->span));
}

void gs_require_exact_combines(gs_program *program) {
  search s = {.origins = GS_NEW_ARRAY(program->context, const gs_node *, program->node_count)};
  GS_EACH(reducer, program->reducers) {
    if (reducer->combine) require_exact(program, &s, reducer->name, "combine", reducer->combine);
    if (reducer->add) require_exact(program, &s, reducer->name, "add", reducer->add);
  }
}
