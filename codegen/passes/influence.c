// Finds out whether a param has any say in what a kernel adds to its reducers.
#include "codegen/passes/passes.h"
#include "codegen/passes/pipeline.h"

static void drop_other_effects(gs_region *region) {
  int kept = 0;
  GS_IR_EACH(at, region) {
    gs_node *node = *at;
    if (node->body) drop_other_effects(node->body);
    bool is_effect = node->op == GS_OP_STORE || node->op == GS_OP_CLAIM ||
                     node->op == GS_OP_CHECK || node->op == GS_OP_PRINT ||
                     node->op == GS_OP_TRAP_NAN;
    if (!is_effect || node->type != GS_VOID) region->nodes.items[kept++] = node;
  }
  region->nodes.count = kept;
}

typedef struct search {
  int slot;
  bool is_found;
} search;

static void note_param(gs_node *node, void *data) {
  search *s = data;
  GS_EACH(operand, node->operands)
    s->is_found |= (*operand)->op == GS_OP_PARAM && (*operand)->slot == s->slot;
}

bool gs_param_reaches_reducers(gs_program *program, int slot) {
  gs_inline_calls(program->body); // a call would hide which of its arguments matter
  gs_optimise(program, false);
  drop_other_effects(program->body);
  // An emptied branch may empty the one around it.
  for (int turn = 0; turn < 3; turn++) {
    gs_remove_dead_code(program, program->body);
    gs_restructure(program, program->body);
  }
  gs_remove_dead_code(program, program->body);
  search s = {.slot = slot};
  gs_ir_walk(program->body, note_param, &s);
  return s.is_found;
}
