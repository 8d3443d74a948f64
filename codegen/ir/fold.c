// Constant folding and algebraic identities, for one node at a time.
#include "codegen/ir/ir.h"
#include "templates/common/arithmetic.h"

enum { LONGEST_CHAIN = 3 };

static bool is_integer(const gs_node *node, int64_t value) {
  return gs_is_constant(node) && node->integer == value;
}
static bool is_float(const gs_node *node, double value) {
  return gs_is_constant(node) && node->number == value;
}

static bool evaluate_integer(gs_op op, i64 a, i64 b, i64 *result) {
  bool divides = op == GS_OP_FLOOR_DIV || op == GS_OP_MOD || op == GS_OP_REM;
  if (divides && b == 0) return false; // its check fails first
  switch (op) {
  case GS_OP_ADD: *result = gs_add(a, b); break;
  case GS_OP_SUB: *result = gs_sub(a, b); break;
  case GS_OP_MUL: *result = gs_mul(a, b); break;
  case GS_OP_NEG: *result = gs_neg(a); break;
  case GS_OP_ABS: *result = gs_abs(a); break;
  case GS_OP_FLOOR_DIV: *result = gs_floor_div(a, b); break;
  case GS_OP_MOD: *result = gs_mod(a, b); break;
  case GS_OP_REM: *result = gs_rem(a, b); break;
  case GS_OP_BIT_AND: *result = a & b; break;
  case GS_OP_BIT_OR: *result = a | b; break;
  case GS_OP_BIT_XOR: *result = a ^ b; break;
  case GS_OP_SHL: *result = gs_shl(a, b); break;
  case GS_OP_SHR: *result = gs_shr(a, b); break;
  case GS_OP_SAR: *result = a >> b; break;
  default: return false;
  }
  return true;
}

// Negative, zero or positive as a is below, at or above b; NaN if they have no order.
static double order(const gs_node *a, const gs_node *b) {
  if (!gs_is_float(a->type) && !gs_is_float(b->type))
    return (a->integer > b->integer) - (a->integer < b->integer);
  if (!gs_is_float(a->type)) return gs_compare(a->integer, b->number);
  if (!gs_is_float(b->type)) return -gs_compare(b->integer, a->number);
  return a->number == b->number ? 0 : a->number - b->number;
}

static gs_node *evaluate(gs_program *program, const gs_node *node) {
  const gs_node *a = gs_operand(node, 0);
  const gs_node *b = GS_LAST(node->operands);
  switch (node->op) {
  case GS_OP_EQ: return gs_ir_bool(program, order(a, b) == 0);
  case GS_OP_LT: return gs_ir_bool(program, order(a, b) < 0);
  case GS_OP_LE: return gs_ir_bool(program, order(a, b) <= 0);
  case GS_OP_NOT: return gs_ir_bool(program, !a->integer);
  case GS_OP_IS_FINITE: return gs_ir_bool(program, isfinite(a->number));
  case GS_OP_TO_FLOAT:
    if (gs_is_float(a->type)) return gs_ir_float(program, node->type, a->number);
    return gs_ir_float(program, node->type,
                       node->type == GS_F32 ? (float)a->integer : (double)a->integer);
  case GS_OP_TO_INT:
    return a->number >= -0x1p63 && a->number < 0x1p63 ? gs_ir_integer(program, (int64_t)a->number)
                                                      : NULL;
  case GS_OP_LOOKUP: {
    const gs_nodes *values = &program->tables.items[node->slot].values;
    return a->integer >= 0 && a->integer < values->count ? values->items[a->integer] : NULL;
  }
  default: break;
  }
  if (gs_is_float(a->type))
    return gs_ir_float(program, node->type, gs_op_evaluate_float(node->op, a->number, b->number));
  i64 result = 0;
  return evaluate_integer(node->op, a->integer, b->integer, &result)
             ? gs_ir_integer(program, result)
             : NULL;
}

static gs_node *with_integer(gs_builder *builder, gs_op op, gs_node *a, int64_t b) {
  return gs_ir_binary(builder, op, a, gs_ir_integer(builder->program, b));
}

static gs_node *fold_integer(gs_builder *builder, gs_op op, gs_node *a, gs_node *b) {
  if (op == GS_OP_SUB && a == b) return gs_ir_integer(builder->program, 0);
  if (!gs_is_constant(b)) return NULL;
  int64_t value = b->integer;
  bool is_power_of_two = value > 0 && (value & (value - 1)) == 0;
  bool is_offset = a->op == GS_OP_ADD && gs_is_constant(gs_operand(a, 1));
  switch (op) {
  case GS_OP_SUB: return with_integer(builder, GS_OP_ADD, a, gs_neg(value));
  case GS_OP_ADD:
    if (is_offset)
      return with_integer(builder, op, gs_operand(a, 0), gs_add(gs_operand(a, 1)->integer, value));
    return value == 0 ? a : NULL;
  case GS_OP_MUL: return value == 0 ? b : value == 1 ? a : NULL;
  case GS_OP_FLOOR_DIV:
    return is_power_of_two ? with_integer(builder, GS_OP_SAR, a, __builtin_ctzll(value)) : NULL;
  case GS_OP_MOD:
    return is_power_of_two ? with_integer(builder, GS_OP_BIT_AND, a, value - 1) : NULL;
  case GS_OP_BIT_AND: return value == 0 ? b : value == -1 ? a : NULL;
  case GS_OP_BIT_OR:
  case GS_OP_BIT_XOR:
  case GS_OP_SHL:
  case GS_OP_SHR:
  case GS_OP_SAR: return value == 0 ? a : NULL;
  default: return NULL;
  }
}

static gs_node *negated(gs_builder *builder, gs_node *node) {
  return gs_ir_unary(builder, GS_OP_NEG, node);
}

static gs_node *scaled(gs_builder *builder, gs_node *node, double factor) {
  return gs_ir_binary(builder, GS_OP_MUL, node, gs_ir_float(builder->program, node->type, factor));
}

static bool is_normal(gs_type type, double value) {
  return type == GS_F32 ? isnormal((float)value) : isnormal(value);
}

// Whole powers by squaring differ from pow by rounding alone, and cost far less.
static gs_node *fold_power(gs_builder *builder, gs_node *base, double exponent) {
  gs_program *program = builder->program;
  gs_node *one = gs_ir_float(program, base->type, 1);
  if (program->fast_math && fabs(exponent) <= 8 && fabs(fmod(exponent, 1)) == 0.5) {
    gs_node *root = gs_ir_unary(builder, GS_OP_SQRT, base);
    gs_node *power =
        gs_ir_binary(builder, GS_OP_MUL, fold_power(builder, base, floor(fabs(exponent))), root);
    return exponent < 0 ? gs_ir_binary(builder, GS_OP_DIV, one, power) : power;
  }
  if (exponent == 0.5) {
    // Unlike sqrt, pow takes -0 to 0 and -infinity to infinity.
    gs_node *is_lowest =
        gs_ir_binary(builder, GS_OP_EQ, base, gs_ir_float(program, base->type, -INFINITY));
    gs_node *root = gs_ir_unary(builder, GS_OP_ABS, gs_ir_unary(builder, GS_OP_SQRT, base));
    return gs_ir_select(builder, is_lowest, gs_ir_float(program, base->type, INFINITY), root);
  }
  if (exponent != floor(exponent) || fabs(exponent) > (program->fast_math ? 64 : 8)) return NULL;
  if (exponent < 0)
    return fold_power(builder, gs_ir_binary(builder, GS_OP_DIV, one, base), -exponent);
  if (exponent <= 1) return exponent == 0 ? one : base;
  gs_node *half = fold_power(builder, base, floor(exponent / 2));
  gs_node *square = gs_ir_binary(builder, GS_OP_MUL, half, half);
  return fmod(exponent, 2) == 0 ? square : gs_ir_binary(builder, GS_OP_MUL, square, base);
}

static gs_node *fold_float_by_constant(gs_builder *builder, gs_op op, gs_node *a, gs_node *b) {
  bool fast = builder->program->fast_math;
  double value = b->number;
  int exponent = 0;
  switch (op) {
  case GS_OP_ADD: return value == 0 && (fast || signbit(value)) ? a : NULL;
  case GS_OP_SUB: return value == 0 && (fast || !signbit(value)) ? a : NULL;
  case GS_OP_MUL:
    if (fabs(value) == 1) return value == 1 ? a : negated(builder, a);
    if (fast && value == 0) return b;
    if (fast && a->op == GS_OP_MUL && gs_is_constant(gs_operand(a, 1)) &&
        is_normal(a->type, gs_operand(a, 1)->number * value))
      return scaled(builder, gs_operand(a, 0), gs_operand(a, 1)->number * value);
    return NULL;
  case GS_OP_DIV:
    if (!is_normal(a->type, 1 / value)) return NULL;
    return fast || fabs(frexp(value, &exponent)) == 0.5 ? scaled(builder, a, 1 / value) : NULL;
  case GS_OP_POW: return fold_power(builder, a, value);
  default: return NULL;
  }
}

// Signs move outward until a sum absorbs them, so that a * b and -a * b share their product.
static gs_node *fold_signs(gs_builder *builder, gs_op op, gs_node *a, gs_node *b) {
  bool scales = op == GS_OP_MUL || op == GS_OP_DIV;
  if (b->op == GS_OP_NEG) {
    if (scales) return negated(builder, gs_ir_binary(builder, op, a, gs_operand(b, 0)));
    if (op == GS_OP_ADD || op == GS_OP_SUB)
      return gs_ir_binary(builder, op == GS_OP_ADD ? GS_OP_SUB : GS_OP_ADD, a, gs_operand(b, 0));
  }
  if (a->op != GS_OP_NEG) return NULL;
  if (scales) return negated(builder, gs_ir_binary(builder, op, gs_operand(a, 0), b));
  if (op == GS_OP_ADD) return gs_ir_binary(builder, GS_OP_SUB, b, gs_operand(a, 0));
  if (op == GS_OP_SUB && builder->program->fast_math)
    return negated(builder, gs_ir_binary(builder, GS_OP_ADD, gs_operand(a, 0), b));
  return NULL;
}

// In f32, the CUDA compiler has approximations of its own.
static bool is_fast_f64(const gs_builder *builder, const gs_node *node) {
  return builder->program->fast_math && node->type == GS_F64;
}

static gs_node *fold_float(gs_builder *builder, gs_op op, gs_node *a, gs_node *b) {
  gs_node *folded = gs_is_constant(b) ? fold_float_by_constant(builder, op, a, b) : NULL;
  if (folded) return folded;
  if (builder->program->fast_math && is_float(a, 0)) {
    if (op == GS_OP_SUB) return negated(builder, b);
    if (op == GS_OP_DIV) return a;
  }
  if (op == GS_OP_DIV && b->op == GS_OP_SQRT && is_fast_f64(builder, b))
    return gs_ir_binary(builder, GS_OP_MUL, a, gs_ir_unary(builder, GS_OP_RSQRT, gs_operand(b, 0)));
  return fold_signs(builder, op, a, b);
}

// An angle of pi x or 2 pi x is reduced exactly, and without the branch for huge ones.
static gs_node *fold_angle(gs_builder *builder, gs_op op, gs_node *angle) {
  if (!is_fast_f64(builder, angle) || angle->op != GS_OP_MUL) return NULL;
  const gs_node *factor = gs_operand(angle, 1);
  if (!is_float(factor, GS_PI) && !is_float(factor, 2 * GS_PI)) return NULL;
  return gs_ir_unary(builder, op, scaled(builder, gs_operand(angle, 0), factor->number / GS_PI));
}

static gs_node *fold_select(gs_builder *builder, gs_node *condition, gs_node *yes, gs_node *no) {
  if (gs_is_constant(condition)) return condition->integer ? yes : no;
  if (yes == no) return yes;
  if (condition->op == GS_OP_NOT) return gs_ir_select(builder, gs_operand(condition, 0), no, yes);
  if (yes->type != GS_BOOL) return NULL;
  if (yes == condition || is_integer(yes, 1)) return gs_ir_binary(builder, GS_OP_OR, condition, no);
  if (no == condition || is_integer(no, 0)) return gs_ir_binary(builder, GS_OP_AND, condition, yes);
  if (!gs_is_constant(yes) && !gs_is_constant(no)) return NULL;
  gs_node *unless = gs_ir_unary(builder, GS_OP_NOT, condition);
  return is_integer(yes, 0) ? gs_ir_binary(builder, GS_OP_AND, unless, no)
                            : gs_ir_binary(builder, GS_OP_OR, unless, yes);
}

// Such as the position of the least of a few numbers.
static bool chains_constants(const gs_node *node, int depth) {
  if (node->op != GS_OP_SELECT || depth == 0) return false;
  const gs_node *yes = gs_operand(node, 1), *no = gs_operand(node, 2);
  if (gs_is_constant(yes)) return gs_is_constant(no) || chains_constants(no, depth - 1);
  return gs_is_constant(no) && chains_constants(yes, depth - 1);
}

static gs_node *fold_comparison(gs_builder *builder, gs_op op, gs_node *a, gs_node *b) {
  if (a == b && (!gs_is_float(a->type) || op == GS_OP_LT))
    return gs_ir_bool(builder->program, op != GS_OP_LT);
  if (!gs_is_constant(b)) return NULL;
  if (a->type == GS_BOOL) return b->integer ? a : gs_ir_unary(builder, GS_OP_NOT, a);
  if (!chains_constants(a, LONGEST_CHAIN)) return NULL;
  return gs_ir_select(builder, gs_operand(a, 0), gs_ir_binary(builder, op, gs_operand(a, 1), b),
                      gs_ir_binary(builder, op, gs_operand(a, 2), b));
}

static gs_node *fold_conversion(gs_builder *builder, gs_node *from, gs_type type) {
  if (chains_constants(from, 1))
    return gs_ir_select(builder, gs_operand(from, 0),
                        gs_ir_convert(builder, gs_operand(from, 1), type),
                        gs_ir_convert(builder, gs_operand(from, 2), type));
  if (from->op == GS_OP_TO_FLOAT && from->type == GS_F64 && gs_operand(from, 0)->type == GS_F32)
    return gs_operand(from, 0);
  if (from->op != GS_OP_TO_INT) return NULL;
  // The operand of TO_INT is whole already. Adding zero turns -0 into the integer's 0.
  gs_node *whole = gs_ir_convert(builder, gs_operand(from, 0), type);
  return gs_ir_binary(builder, GS_OP_ADD, whole, gs_ir_zero(builder->program, type));
}

static gs_node *fold_unary(gs_builder *builder, const gs_node *node, gs_node *a) {
  switch (node->op) {
  case GS_OP_NEG: return a->op == GS_OP_NEG ? gs_operand(a, 0) : NULL;
  case GS_OP_ABS:
    return a->op == GS_OP_NEG ? gs_ir_unary(builder, GS_OP_ABS, gs_operand(a, 0)) : NULL;
  case GS_OP_SIN: return fold_angle(builder, GS_OP_SIN_PI, a);
  case GS_OP_COS: return fold_angle(builder, GS_OP_COS_PI, a);
  case GS_OP_NOT: return a->op == GS_OP_NOT ? gs_operand(a, 0) : NULL;
  case GS_OP_TO_FLOAT: return fold_conversion(builder, a, node->type);
  default: return NULL;
  }
}

gs_node *gs_fold(gs_builder *builder, gs_node *node) {
  gs_op op = node->op;
  gs_node *a = gs_operand(node, 0);
  gs_node *b = GS_LAST(node->operands);
  if (op == GS_OP_SELECT) return fold_select(builder, a, gs_operand(node, 1), b);
  if (gs_has_flag(node, GS_COMMUTES) && gs_is_constant(a)) {
    node->operands.items[0] = b;
    node->operands.items[1] = a;
    b = a;
    a = gs_operand(node, 0);
  }
  if (op == GS_OP_AND || op == GS_OP_OR) {
    if (gs_is_constant(b)) return b->integer == (op == GS_OP_OR) ? b : a;
    return a == b ? a : NULL;
  }
  if (gs_is_constant(a) && gs_is_constant(b)) return evaluate(builder->program, node);
  if (node->operands.count == 1) return fold_unary(builder, node, a);
  if (node->type == GS_BOOL) return fold_comparison(builder, op, a, b);
  return gs_is_float(node->type) ? fold_float(builder, op, a, b) : fold_integer(builder, op, a, b);
}
