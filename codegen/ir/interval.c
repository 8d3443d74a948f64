#include "codegen/ir/interval.h"

#include <math.h>

typedef __int128 wide;

static int64_t least_of(int64_t a, int64_t b) {
  return a < b ? a : b;
}
static int64_t greatest_of(int64_t a, int64_t b) {
  return a > b ? a : b;
}

gs_range gs_range_of_integers(int64_t least, int64_t greatest) {
  return (gs_range){.least = least, .greatest = greatest};
}

static gs_range floats(double low, double high, bool may_be_nan) {
  return (gs_range){.low = low, .high = high, .may_be_nan = may_be_nan};
}

gs_range gs_range_of_type(gs_type type) {
  if (gs_is_float(type)) return floats(-INFINITY, INFINITY, true);
  return type == GS_BOOL ? gs_range_of_integers(0, 1) : gs_range_of_integers(INT64_MIN, INT64_MAX);
}

static gs_range of_element(gs_element element, gs_type type) {
  const gs_element_info *info = &gs_elements[element];
  return gs_is_integer(type) ? gs_range_of_integers(info->least, info->greatest)
                             : gs_range_of_type(type);
}

gs_range gs_range_of_leaf(const gs_program *program, const gs_node *leaf) {
  switch (leaf->op) {
  case GS_OP_CONSTANT:
    if (!gs_is_float(leaf->type)) return gs_range_of_integers(leaf->integer, leaf->integer);
    return isnan(leaf->number) ? gs_range_of_type(leaf->type)
                               : floats(leaf->number, leaf->number, false);
  case GS_OP_ROW:
  case GS_OP_SEGMENT_START: return gs_range_of_integers(0, program->row_limit - 1);
  case GS_OP_SEGMENT_END:
  case GS_OP_TOTAL_ROWS: return gs_range_of_integers(1, program->row_limit);
  case GS_OP_SEGMENT: return gs_range_of_integers(0, INT32_MAX - 1);
  case GS_OP_LANE: return gs_range_of_integers(0, program->lanes - 1);
  case GS_OP_PARAM: return of_element(program->params.items[leaf->slot].element, leaf->type);
  case GS_OP_FETCHED: return of_element(program->fetches.items[leaf->slot]->element, leaf->type);
  default: return gs_range_of_type(leaf->type);
  }
}

gs_range gs_range_join(gs_range a, gs_range b) {
  return (gs_range){least_of(a.least, b.least), greatest_of(a.greatest, b.greatest),
                    fmin(a.low, b.low), fmax(a.high, b.high), a.may_be_nan || b.may_be_nan};
}

bool gs_range_contains(gs_range outer, gs_range inner) {
  return outer.least <= inner.least && inner.greatest <= outer.greatest && outer.low <= inner.low &&
         inner.high <= outer.high && outer.may_be_nan >= inner.may_be_nan;
}

gs_type gs_range_type(gs_range range) {
  if (range.least >= INT32_MIN && range.greatest <= INT32_MAX) return GS_I32;
  return range.least >= 0 && range.greatest <= UINT32_MAX ? GS_U32 : GS_I64;
}

// ---- Integers ----

static gs_range unless_overflow(wide least, wide greatest, bool *is_plain) {
  *is_plain = least >= INT64_MIN && greatest <= INT64_MAX;
  return *is_plain ? gs_range_of_integers((int64_t)least, (int64_t)greatest)
                   : gs_range_of_type(GS_I64);
}

static gs_range integer_product(gs_range a, gs_range b, bool *is_plain) {
  wide corners[] = {(wide)a.least * b.least, (wide)a.least * b.greatest, (wide)a.greatest * b.least,
                    (wide)a.greatest * b.greatest};
  wide least = corners[0];
  wide greatest = corners[0];
  for (int i = 1; i < GS_COUNT(corners); i++) {
    if (corners[i] < least) least = corners[i];
    if (corners[i] > greatest) greatest = corners[i];
  }
  return unless_overflow(least, greatest, is_plain);
}

// A divisor of zero has failed its check.
static gs_range integer_division(gs_op op, gs_range a, gs_range b, bool *is_plain) {
  *is_plain = b.least >= 0 && b.greatest > 0 && (a.least >= 0 || op == GS_OP_REM);
  if (b.least < 0 || b.greatest == 0) return gs_range_of_type(GS_I64);
  int64_t smallest = greatest_of(b.least, 1);
  if (op == GS_OP_FLOOR_DIV)
    return gs_range_of_integers(a.least < 0 ? a.least : a.least / b.greatest,
                                greatest_of(a.greatest, 0) / smallest);
  if (a.least >= 0) return gs_range_of_integers(0, least_of(a.greatest, b.greatest - 1));
  return gs_range_of_integers(op == GS_OP_REM ? 1 - b.greatest : 0, b.greatest - 1);
}

static gs_range integer_shift(gs_op op, gs_range a, gs_range b, bool *is_plain) {
  *is_plain = b.least >= 0 && b.greatest < 63 && (a.least >= 0 || op == GS_OP_SAR);
  if (op == GS_OP_SHR && !*is_plain && b.least > 0 && b.least < 64)
    return gs_range_of_integers(0, (int64_t)(UINT64_MAX >> b.least));
  if (!*is_plain) return gs_range_of_type(GS_I64);
  if (op == GS_OP_SHL)
    return unless_overflow((wide)a.least << b.least, (wide)a.greatest << b.greatest, is_plain);
  return gs_range_of_integers(a.least >> b.greatest,
                              a.greatest >> b.least); // SAR shifts by a constant
}

static gs_range integer_bits(gs_op op, gs_range a, gs_range b) {
  if (op == GS_OP_BIT_AND && (a.least >= 0 || b.least >= 0))
    return gs_range_of_integers(
        0, least_of(a.least >= 0 ? a.greatest : INT64_MAX, b.least >= 0 ? b.greatest : INT64_MAX));
  gs_range both = gs_range_join(a, b);
  int64_t magnitude = greatest_of(greatest_of(both.greatest, ~both.least), 1);
  int64_t ones = (int64_t)(UINT64_MAX >> __builtin_clzll((uint64_t)magnitude));
  return gs_range_of_integers(both.least < 0 ? ~ones : 0, ones);
}

static gs_range integer_operation(gs_op op, gs_range a, gs_range b, bool *is_plain) {
  switch (op) {
  case GS_OP_ADD:
    return unless_overflow((wide)a.least + b.least, (wide)a.greatest + b.greatest, is_plain);
  case GS_OP_SUB:
    return unless_overflow((wide)a.least - b.greatest, (wide)a.greatest - b.least, is_plain);
  case GS_OP_NEG: return unless_overflow(-(wide)a.greatest, -(wide)a.least, is_plain);
  case GS_OP_MUL: return integer_product(a, b, is_plain);
  case GS_OP_ABS:
    return unless_overflow(0, -(wide)a.least > a.greatest ? -(wide)a.least : a.greatest, is_plain);
  case GS_OP_FLOOR_DIV:
  case GS_OP_MOD:
  case GS_OP_REM: return integer_division(op, a, b, is_plain);
  case GS_OP_SHL:
  case GS_OP_SHR:
  case GS_OP_SAR: return integer_shift(op, a, b, is_plain);
  default: return integer_bits(op, a, b);
  }
}

// ---- Floats ----

// Covers rounding, fused multiply-adds, approximate intrinsics, overflow and flushing to zero.
static double pushed_up(double bound, gs_type type) {
  double slack = type == GS_F32 ? 0x1p-20 : 0x1p-48;
  double huge = type == GS_F32 ? 1e37 : 1e300;
  if (bound == 0) return 0;
  if (fabs(bound) < 1 / huge) return bound < 0 ? 0 : 1 / huge;
  if (fabs(bound) > huge) return bound < 0 ? -huge : INFINITY;
  return bound + fabs(bound) * slack;
}

static gs_range rounded(double low, double high, bool may_be_nan, gs_type type) {
  if (isnan(low) || isnan(high)) return gs_range_of_type(type);
  return floats(-pushed_up(-low, type), pushed_up(high, type), may_be_nan);
}

static bool is_bounded(gs_range a) {
  return isfinite(a.low) && isfinite(a.high);
}

static gs_range magnitude(gs_range a) {
  return floats(fmax(0, fmax(a.low, -a.high)), fmax(-a.low, a.high), a.may_be_nan);
}

static gs_range float_product(gs_range a, gs_range b, gs_type type) {
  if (!is_bounded(a) || !is_bounded(b))
    return floats(a.low >= 0 && b.low >= 0 ? 0 : -INFINITY, INFINITY, true);
  double corners[] = {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high};
  return rounded(fmin(fmin(corners[0], corners[1]), fmin(corners[2], corners[3])),
                 fmax(fmax(corners[0], corners[1]), fmax(corners[2], corners[3])),
                 a.may_be_nan || b.may_be_nan, type);
}

static gs_range float_quotient(gs_range a, gs_range b, gs_type type) {
  double nearest = magnitude(b).low;
  if (nearest < 1e-30) return gs_range_of_type(type);
  return float_product(a, rounded(1 / b.high, 1 / b.low, b.may_be_nan, type), type);
}

static bool is_ordinary(gs_range a) {
  return !a.may_be_nan && magnitude(a).low > 1e-100 && magnitude(a).high < 1e100;
}

static gs_range float_operation(const gs_node *node, gs_range a, gs_range b) {
  gs_type type = node->type;
  bool may_cancel = a.may_be_nan || b.may_be_nan || (!is_bounded(a) && !is_bounded(b));
  switch (node->op) {
  case GS_OP_ADD: return rounded(a.low + b.low, a.high + b.high, may_cancel, type);
  case GS_OP_SUB: return rounded(a.low - b.high, a.high - b.low, may_cancel, type);
  case GS_OP_MUL:
    if (gs_operand(node, 0) == gs_operand(node, 1)) a = b = magnitude(a);
    return float_product(a, b, type);
  case GS_OP_DIV: return float_quotient(a, b, type);
  case GS_OP_NEG: return floats(-a.high, -a.low, a.may_be_nan);
  case GS_OP_ABS: return magnitude(a);
  case GS_OP_FLOOR:
  case GS_OP_CEIL:
  case GS_OP_TRUNC:
    return floats(gs_op_evaluate_float(node->op, a.low, 0),
                  gs_op_evaluate_float(node->op, a.high, 0), a.may_be_nan);
  case GS_OP_SQRT: return rounded(0, sqrt(fmax(a.high, 0)), a.may_be_nan || a.low < 0, type);
  case GS_OP_RSQRT: return floats(a.low > 0 ? 0 : -INFINITY, INFINITY, a.may_be_nan || a.low < 0);
  case GS_OP_EXP: return rounded(0, 2 * exp(fmax(a.high, 0)), a.may_be_nan, type);
  default: return gs_range_of_type(type);
  }
}

static gs_range conversion(const gs_node *node, gs_range a) {
  if (node->op == GS_OP_TO_INT)
    return gs_range_of_integers(fabs(a.low) < 0x1p63 ? (int64_t)a.low : INT64_MIN,
                                fabs(a.high) < 0x1p63 ? (int64_t)a.high : INT64_MAX);
  if (gs_is_float(gs_operand(node, 0)->type))
    return rounded(a.low, a.high, a.may_be_nan, node->type);
  if (a.least >= -(1 << 24) && a.greatest <= 1 << 24) // exact in either type
    return floats((double)a.least, (double)a.greatest, false);
  return rounded((double)a.least, (double)a.greatest, false, node->type);
}

// ---- Conditions ----

static gs_range truth(bool always, bool never) {
  return gs_range_of_integers(always, !never);
}

static gs_range comparison(const gs_node *node, gs_range a, gs_range b, bool *is_plain) {
  gs_type left = gs_operand(node, 0)->type;
  gs_type right = gs_operand(node, 1)->type;
  if (gs_is_float(left) != gs_is_float(right)) {
    int64_t exact = left == GS_F32 || right == GS_F32 ? 1 << 24 : (int64_t)1 << 53;
    gs_range whole = gs_is_float(left) ? b : a;
    *is_plain = whole.least >= -exact && whole.greatest <= exact;
    return gs_range_of_type(GS_BOOL);
  }
  if (gs_is_float(left)) {
    // A margin keeps numbers that a GPU flushes to zero from deciding anything.
    bool is_below = a.high + 1e-37 < b.low;
    bool is_above = b.high + 1e-37 < a.low;
    if (node->op == GS_OP_EQ) return truth(false, is_below || is_above);
    bool holds = node->op == GS_OP_LT ? is_below : a.high <= b.low;
    return truth(holds && !a.may_be_nan && !b.may_be_nan,
                 node->op == GS_OP_LT ? a.low >= b.high : is_above);
  }
  if (node->op == GS_OP_LT) return truth(a.greatest < b.least, a.least >= b.greatest);
  if (node->op == GS_OP_LE) return truth(a.greatest <= b.least, a.least > b.greatest);
  return truth(a.least == b.greatest && a.greatest == b.least,
               a.greatest < b.least || b.greatest < a.least);
}

static gs_range condition(const gs_node *node, gs_range a, gs_range b, bool *is_plain) {
  switch (node->op) {
  case GS_OP_NOT: return truth(!a.greatest, a.least);
  case GS_OP_AND: return truth(a.least && b.least, !a.greatest || !b.greatest);
  case GS_OP_OR: return truth(a.least || b.least, !a.greatest && !b.greatest);
  case GS_OP_IS_FINITE: return truth(is_bounded(a) && !a.may_be_nan, false);
  default: return comparison(node, a, b, is_plain);
  }
}

gs_range gs_range_of_table(const gs_program *program, const gs_ir_table *table) {
  gs_range range = gs_range_of_leaf(program, table->values.items[0]);
  GS_EACH(value, table->values) range = gs_range_join(range, gs_range_of_leaf(program, *value));
  return range;
}

gs_range gs_range_of_operation(const gs_program *program, const gs_node *node, bool *is_plain) {
  *is_plain = true;
  if (node->op == GS_OP_UNIFORM) {
    if (node->slot == GS_DRAW_SIGNED) return floats(-0.5, 0.5, false);
    if (node->type == GS_F32 && program->uniform_bits > GS_COARSE_BITS)
      return floats(0x1p-56, 1 - 0x1p-24, false);
    double margin = ldexp(0.5, -program->uniform_bits);
    return floats(margin, 1 - margin, false);
  }
  gs_range a = gs_operand(node, 0)->range;
  gs_range b = GS_LAST(node->operands)->range;
  switch (node->op) {
  case GS_OP_LOOKUP: return program->tables.items[node->slot].range;
  case GS_OP_LOAD: return of_element(node->element, node->type);
  case GS_OP_DIV: *is_plain = is_ordinary(a) && is_ordinary(b); break;
  case GS_OP_BARRIER: return a;
  case GS_OP_CLAIM:
  case GS_OP_LOCAL_LOAD: return gs_range_of_type(node->type);
  case GS_OP_RANDOM_INTEGER: return gs_range_of_integers(1, greatest_of(a.greatest, 1));
  case GS_OP_TO_INT:
  case GS_OP_TO_FLOAT: return conversion(node, a);
  default: break;
  }
  if (node->type == GS_BOOL) return condition(node, a, b, is_plain);
  return gs_is_float(node->type) ? float_operation(node, a, b)
                                 : integer_operation(node->op, a, b, is_plain);
}
