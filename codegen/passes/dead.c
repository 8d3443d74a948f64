// Removes the values, joined values and local stores that nothing observes.
#include "codegen/passes/passes.h"

typedef struct marker {
  gs_program *program;
  gs_nodes pending;
  gs_nodes *stores; // for each local array, those that wait for a load to need them
} marker;

static void keep(marker *m, gs_node *node) {
  if (node->mark || gs_has_flag(node, GS_IS_LEAF)) return;
  node->mark = true;
  GS_PUSH(m->program->scratch, m->pending, node);
}

static void find_root(gs_node *node, void *data) {
  marker *m = data;
  node->mark = false;
  if (node->body) node->jumps.count = 0;
  if (node->op == GS_OP_JUMP) GS_PUSH(m->program->context, node->target->jumps, node);
  for (int i = 0; i < node->joined.count; i++) {
    node->joined.items[i]->mark = false;
    node->joined.items[i]->slot = i;
  }
  if (node->op == GS_OP_LOCAL_STORE)
    GS_PUSH(m->program->scratch, m->stores[node->slot], node);
  else if (!gs_has_flag(node, GS_IS_PURE | GS_IS_READ))
    keep(m, node);
}

static void keep_stores(marker *m, int local) {
  GS_EACH(store, m->stores[local]) keep(m, *store);
  m->stores[local].count = 0;
}

static void keep_needs(marker *m, const gs_node *node) {
  if (node->op == GS_OP_JOINED) {
    GS_EACH(jump, node->target->jumps) keep(m, gs_operand(*jump, node->slot));
    if (node->target->op == GS_OP_LOOP) keep(m, gs_operand(node->target, node->slot));
  } else if (node->op != GS_OP_JUMP && node->op != GS_OP_LOOP) {
    GS_EACH(operand, node->operands) keep(m, *operand);
  }
  if (node->op == GS_OP_LOCAL_LOAD) keep_stores(m, node->slot);
  if (node->op == GS_OP_CALL || node->op == GS_OP_RETURN)
    GS_EACH(local, node->lists) keep_stores(m, *local);
}

static bool is_marked(const gs_node *node) {
  return node->mark;
}

static void sweep(gs_region *region) {
  int kept = 0;
  GS_IR_EACH(node, region) {
    if (!(*node)->mark) continue;
    if ((*node)->joined.count > 0) gs_ir_filter_joined(*node, is_marked);
    if ((*node)->body) sweep((*node)->body);
    region->nodes.items[kept++] = *node;
  }
  region->nodes.count = kept;
}

void gs_remove_dead_code(gs_program *program, gs_region *region) {
  marker m = {program, .stores = GS_NEW_ARRAY(program->scratch, gs_nodes, program->locals.count)};
  gs_ir_walk(region, find_root, &m);
  while (m.pending.count > 0) keep_needs(&m, m.pending.items[--m.pending.count]);
  sweep(region);
}
