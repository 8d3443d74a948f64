// Folds every node again with what is now known, and merges those that compute the same value.
#include "codegen/ir/twins.h"
#include "codegen/passes/passes.h"

typedef struct simplifier {
  gs_program *program;
  gs_twins in_view; // the nodes that are sure to have run
} simplifier;

static void replace(gs_node *node, gs_node *replacement) {
  node->replacement = replacement;
  if (replacement->name || gs_has_flag(replacement, GS_IS_LEAF)) return;
  replacement->name = node->name;
  replacement->holder = node->holder;
}

static void place(simplifier *s, gs_region *into, gs_node *node) {
  gs_ir_update_operands(node);
  if (gs_is_repeatable(s->program, node)) {
    gs_node *twin = gs_find_twin(&s->in_view, node);
    if (twin) {
      replace(node, twin);
      return;
    }
    gs_add_twin(&s->in_view, node);
  }
  GS_PUSH(s->program->context, into->nodes, node);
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
  int depth = s->in_view.entries.count;
  gs_region before = gs_ir_take_nodes(s->program, region);
  GS_IR_EACH(node, &before) {
    gs_ir_update_operands(*node);
    if (!fold_into(s, region, *node)) place(s, region, *node);
    if ((*node)->body) simplify_region(s, (*node)->body);
  }
  gs_forget_twins(&s->in_view, depth);
}

void gs_simplify(gs_program *program, gs_region *region) {
  simplifier s = {program, {.arena = program->scratch}};
  gs_reserve_twins(&s.in_view, region->nodes.count);
  simplify_region(&s, region);
}
