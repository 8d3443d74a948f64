// Folds every node again with what is now known, and merges those that compute the same value.
#include "codegen/passes/passes.h"

typedef struct simplifier {
  gs_program *program;
  gs_map twins;     // by hash; an entry counts while its node is marked
  gs_nodes in_view; // the marked nodes: those that are sure to have run
} simplifier;

static bool can_merge(const gs_program *program, const gs_node *node) {
  if (node->op == GS_OP_LOAD) return !program->arrays.items[node->slot].is_written;
  return gs_has_flag(node, GS_IS_PURE);
}

// A conversion's slot is only the site of its check.
static int slot_of(const gs_node *node) {
  return node->op == GS_OP_TO_INT ? 0 : node->slot;
}

static const gs_node *sorted_operand(const gs_node *node, int index) {
  bool is_swapped =
      gs_has_flag(node, GS_COMMUTES) && gs_operand(node, 0)->id > gs_operand(node, 1)->id;
  return gs_operand(node, is_swapped ? 1 - index : index);
}

static uint64_t hash(const gs_node *node) {
  uint64_t sum = (uint64_t)slot_of(node) << 24 | node->element << 16 | node->type << 8 | node->op;
  for (int i = 0; i < node->operands.count; i++)
    sum = sum * 0x9E3779B97F4A7C15U + (uint64_t)sorted_operand(node, i)->id;
  return sum;
}

static bool are_twins(const gs_node *a, const gs_node *b) {
  if (a->op != b->op || a->type != b->type || slot_of(a) != slot_of(b) || a->element != b->element)
    return false;
  for (int i = 0; i < a->operands.count; i++)
    if (sorted_operand(a, i) != sorted_operand(b, i)) return false;
  return true;
}

static void replace(gs_node *node, gs_node *replacement) {
  node->replacement = replacement;
  if (replacement->name || gs_has_flag(replacement, GS_IS_LEAF)) return;
  replacement->name = node->name;
  replacement->holder = node->holder;
}

static void place(simplifier *s, gs_region *into, gs_node *node) {
  gs_context *context = s->program->context;
  gs_ir_update_operands(node);
  if (can_merge(s->program, node)) {
    gs_node *twin = gs_map_get(&s->twins, hash(node));
    if (twin && twin->mark && are_twins(twin, node)) {
      replace(node, twin);
      return;
    }
    gs_map_put(context, &s->twins, hash(node), node);
    GS_PUSH(context, s->in_view, node);
    node->mark = true;
  }
  GS_PUSH(context, into->nodes, node);
}

static bool fold_into(simplifier *s, gs_region *into, gs_node *node) {
  if (!gs_has_flag(node, GS_IS_PURE)) return false;
  gs_region added = {0};
  gs_builder builder = {s->program, &added, node->span};
  gs_node *folded = gs_fold(&builder, node);
  if (!folded) return false;
  replace(node, folded);
  GS_IR_EACH(part, &added) place(s, into, *part);
  return true;
}

static void simplify_region(simplifier *s, gs_region *region) {
  int depth = s->in_view.count;
  gs_region before = *region;
  *region = (gs_region){0};
  GS_IR_EACH(node, &before) {
    gs_ir_update_operands(*node);
    if (!fold_into(s, region, *node)) place(s, region, *node);
    if ((*node)->body) simplify_region(s, (*node)->body);
  }
  while (s->in_view.count > depth) s->in_view.items[--s->in_view.count]->mark = false;
}

void gs_simplify(gs_program *program, gs_region *region) {
  simplify_region(&(simplifier){.program = program}, region);
}
