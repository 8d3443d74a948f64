// Turns the evaluator's TRAP_NAN nodes into checks, unless there are so many that they had better
// stay calls (see templates/common/nan_notes.h).
#include "codegen/passes/passes.h"

enum { MOST_CHECKED_TRAPS = 256 };

static void count_trap(gs_node *node, void *count) {
  *(int *)count += node->op == GS_OP_TRAP_NAN;
}

static gs_node *is_number(gs_builder *builder, gs_node *node) {
  return gs_ir_binary(builder, GS_OP_EQ, node, node);
}

static void turn_into_check(gs_builder *builder, gs_node *trap) {
  gs_node *are_numbers = gs_ir_binary(builder, GS_OP_AND, is_number(builder, gs_operand(trap, 1)),
                                      is_number(builder, gs_operand(trap, 2)));
  trap->operands.items[0] = gs_ir_binary(builder, GS_OP_OR, is_number(builder, gs_operand(trap, 0)),
                                         gs_ir_unary(builder, GS_OP_NOT, are_numbers));
  trap->op = GS_OP_CHECK;
}

static void place_in(gs_program *program, gs_region *region, bool makes_checks) {
  gs_region before = gs_ir_take_nodes(program, region);
  bool has_notes = false;
  GS_IR_EACH(at, &before) {
    gs_node *node = *at;
    gs_builder builder = {program, region, node->span};
    if (node->op == GS_OP_TRAP_NAN) {
      if (makes_checks) turn_into_check(&builder, node);
      has_notes = !makes_checks;
    } else if (has_notes && (!gs_has_flag(node, GS_IS_PURE) || gs_has_flag(node, GS_IS_GUARDED))) {
      gs_ir_emit(&builder, GS_OP_REPORT_NAN, GS_VOID, NULL, NULL);
      has_notes = false;
    }
    if (node->body) place_in(program, node->body, makes_checks);
    gs_ir_append(&builder, node);
  }
}

void gs_place_nan_traps(gs_program *program, gs_region *region) {
  if (!program->traps_nan) return;
  int traps = 0;
  gs_ir_walk(region, count_trap, &traps);
  bool makes_checks = traps <= MOST_CHECKED_TRAPS;
  // A combine has no thread to take notes in.
  GS_EACH(reducer, program->reducers)
    makes_checks |= reducer->combine == region || reducer->add == region;
  if (traps > 0) place_in(program, region, makes_checks);
}
