// What a walk leaves for the sample's end is mostly the next step's state. Handing it over through
// that state's own variables lets a finished lane wait without holding a second set of registers.
#include "codegen/passes/passes.h"

typedef struct handover {
  gs_program *program;
  gs_node *block, *walk;
  gs_nodes results; // for each of the walk's values, what the block gives in place of its next one
} handover;

static void note_reads(gs_node *node, void *is_read) {
  GS_EACH(operand, node->operands) ((bool *)is_read)[(*operand)->id] = true;
}

static void use_results(gs_node *node, void *data) {
  const handover *h = data;
  const gs_node *again = GS_LAST(h->walk->body->nodes);
  GS_EACH(operand, node->operands)
    for (int i = 0; i < h->results.count; i++)
      if (h->results.items[i] && *operand == gs_operand(again, i)) *operand = h->results.items[i];
}

static void note_defined(gs_node *node, void *is_defined) {
  ((bool *)is_defined)[node->id] = !node->is_walk;
  GS_EACH(joined, node->joined) ((bool *)is_defined)[(*joined)->id] = !node->is_walk;
}

void gs_share_walk_results(gs_program *program, int walk) {
  gs_context *context = program->context;
  gs_nodes *nodes = &program->body->nodes;
  handover h = {program, nodes->items[walk], nodes->items[walk]->body->nodes.items[0], {0}};
  const gs_node *again = GS_LAST(h.walk->body->nodes);
  if (again->op != GS_OP_JUMP || again->target != h.walk) return;
  gs_region finish = {{.items = nodes->items + walk + 1, .count = nodes->count - walk - 1}};
  bool *is_read = GS_NEW_ARRAY(context, bool, program->node_count);
  bool *is_of_step = GS_NEW_ARRAY(context, bool, program->node_count);
  gs_ir_walk(&finish, note_reads, is_read);
  gs_ir_walk(h.block->body, note_defined, is_of_step);
  gs_ir_collect_jumps(context, program->body);
  for (int i = 0; i < h.walk->joined.count; i++) {
    gs_node *carried = h.walk->joined.items[i], *next = gs_operand(again, i), *result = NULL;
    if (is_of_step[next->id] && is_read[next->id] && !is_read[carried->id] &&
        next->type == carried->type) {
      is_read[next->id] = false;
      result = gs_ir_add_joined(&(gs_builder){program, .span = next->span}, h.block, next->type);
      result->range = next->range;
      result->shares_with = carried;
      GS_EACH(exit, h.block->jumps) GS_PUSH(context, (*exit)->operands, next);
    }
    GS_PUSH(context, h.results, result);
  }
  gs_ir_walk(&finish, use_results, &h);
}
