// Under fast math, a uniform number in f32 whose low bits no use can show takes the cheaper form
// with 23 bits. It then moves by at most 2^-24, which is the rounding of x - 0.5 or of an angle.
#include "codegen/passes/passes.h"

#include <math.h>

static const double WHOLE_TURN = 6.2832;

// The constant beside `operand` in a binary operation; NaN if there is none.
static double constant_beside(const gs_node *node, const gs_node *operand) {
  const gs_node *other = gs_operand(node, gs_operand(node, 0) == operand);
  return other->op == GS_OP_CONSTANT ? fabs(other->number) : NAN;
}

// The draw that the value is a constant multiple of, if there is one.
static gs_node *draw_behind(gs_node *value, double *scale) {
  *scale = 1;
  if (value->op == GS_OP_UNIFORM) return value;
  for (int i = 0; value->op == GS_OP_MUL && i < 2; i++) {
    *scale = constant_beside(value, gs_operand(value, i));
    if (gs_operand(value, i)->op == GS_OP_UNIFORM && !isnan(*scale)) return gs_operand(value, i);
  }
  return NULL;
}

static bool hides_low_bits(const gs_node *use, const gs_node *operand, double scale) {
  switch (use->op) {
  case GS_OP_ADD:
  case GS_OP_SUB: return constant_beside(use, operand) >= scale / 2;
  case GS_OP_MUL: return operand->op == GS_OP_UNIFORM && !isnan(constant_beside(use, operand));
  case GS_OP_SIN:
  case GS_OP_COS: return scale >= 1 && scale <= WHOLE_TURN;
  case GS_OP_SIN_PI:
  case GS_OP_COS_PI: return scale >= 1 && scale <= 2;
  default: return false;
  }
}

// A draw comes before its uses.
static void visit(gs_node *node, void *data) {
  (void)data;
  if (node->op == GS_OP_UNIFORM && node->slot == GS_DRAW_WHOLE) node->slot = GS_DRAW_COARSE;
  for (int i = 0; i < gs_own_operand_count(node); i++) {
    double scale = 1;
    gs_node *draw = draw_behind(gs_operand(node, i), &scale);
    if (draw && draw->slot == GS_DRAW_COARSE && !hides_low_bits(node, gs_operand(node, i), scale))
      draw->slot = GS_DRAW_WHOLE;
  }
}

void gs_coarsen_draws(gs_program *program, gs_region *region) {
  if (program->fast_math && program->real == GS_F32 && program->uniform_bits > GS_COARSE_BITS)
    gs_ir_walk(region, visit, NULL);
}
