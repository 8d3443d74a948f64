// Settles which checks the kernel makes. A conversion to an integer gets its check only now, so
// that `x - math.floor(x)`, whose integer has folded away, needs none.
#include "codegen/passes/passes.h"

static void guard_conversion(gs_builder *builder, const gs_node *conversion) {
  gs_node *value = gs_operand(conversion, 0);
  gs_node *above =
      gs_ir_binary(builder, GS_OP_LE, gs_ir_float(builder->program, value->type, -0x1p63), value);
  gs_node *below =
      gs_ir_binary(builder, GS_OP_LT, value, gs_ir_float(builder->program, value->type, 0x1p63));
  gs_node *fits = gs_ir_binary(builder, GS_OP_AND, above, below);
  gs_ir_emit(builder, GS_OP_CHECK, GS_VOID, fits, value)->slot = conversion->slot;
}

static void place_in(gs_program *program, gs_region *region) {
  gs_region before = gs_ir_take_nodes(program, region);
  GS_IR_EACH(at, &before) {
    gs_node *node = *at;
    gs_builder builder = {program, region, node->span};
    if (node->op == GS_OP_TO_INT && !program->unchecked) guard_conversion(&builder, node);
    if (node->op == GS_OP_CHECK && program->unchecked &&
        !program->sites.items[node->slot].is_essential) {
      node->op = GS_OP_ASSUME;
      node->operands.count = 1;
    }
    if (node->body) place_in(program, node->body);
    gs_ir_append(&builder, node);
  }
}

void gs_place_checks(gs_program *program, gs_region *region) {
  place_in(program, region);
}

void gs_drop_assumptions(gs_program *program, gs_region *region) {
  int kept = 0;
  GS_IR_EACH(node, region) {
    if ((*node)->body) gs_drop_assumptions(program, (*node)->body);
    if ((*node)->op != GS_OP_ASSUME) region->nodes.items[kept++] = *node;
  }
  region->nodes.count = kept;
}
