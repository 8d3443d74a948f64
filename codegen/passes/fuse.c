// Under fast math, fuses products into the sums that use them, in kernels that are short of
// registers. The CUDA compiler would keep a product that two sums share, which takes one
// instruction more than computing it twice, and often a spill.
#include "codegen/ir/liveness.h"
#include "codegen/passes/passes.h"

enum { MOST_UNFUSED_WORDS = 2 * GS_FEW_WORDS };

typedef struct fuser {
  gs_program *program;
  const gs_region **region_of; // by the id of a product
} fuser;

// The product that a value is, or is the negative of. One from before a loop stays there.
static gs_node *product_in(const fuser *f, const gs_region *region, gs_node *value) {
  if (value->op == GS_OP_NEG) value = gs_operand(value, 0);
  return value->op == GS_OP_MUL && f->region_of[value->id] == region ? value : NULL;
}

static gs_node *signed_by(gs_builder *builder, gs_node *value, bool is_negative) {
  return is_negative ? gs_ir_unary(builder, GS_OP_NEG, value) : value;
}

static void fuse_sum(const fuser *f, gs_region *region, gs_node *sum) {
  gs_node *first = product_in(f, region, gs_operand(sum, 0));
  gs_node *second = product_in(f, region, gs_operand(sum, 1));
  if (!first && !second) return;
  int side = second != NULL;
  gs_node *product = side ? second : first;
  bool subtracts = sum->op == GS_OP_SUB;
  gs_builder builder = {f->program, region, sum->span};
  gs_node *left = signed_by(&builder, gs_operand(product, 0),
                            (gs_operand(sum, side) != product) != (subtracts && side));
  gs_node *rest = signed_by(&builder, gs_operand(sum, !side), subtracts && !side);
  sum->op = GS_OP_FMA;
  sum->operands = (gs_nodes){0};
  GS_PUSH(f->program->context, sum->operands, left);
  GS_PUSH(f->program->context, sum->operands, gs_operand(product, 1));
  GS_PUSH(f->program->context, sum->operands, rest);
}

static void fuse_region(const fuser *f, gs_region *region) {
  gs_region before = gs_ir_take_nodes(f->program, region);
  GS_IR_EACH(at, &before) {
    gs_node *node = *at;
    if (node->op == GS_OP_MUL) f->region_of[node->id] = region;
    if ((node->op == GS_OP_ADD || node->op == GS_OP_SUB) && gs_is_float(node->type))
      fuse_sum(f, region, node);
    GS_PUSH(f->program->context, region->nodes, node);
    if (node->body) fuse_region(f, node->body);
  }
}

void gs_fuse(gs_program *program, gs_region *region) {
  if (!program->fast_math || gs_find_liveness(program, region).peak_words <= MOST_UNFUSED_WORDS)
    return;
  fuser f = {program, GS_NEW_ARRAY(program->scratch, const gs_region *, program->node_count)};
  fuse_region(&f, region);
  gs_remove_dead_code(program, region);
}
