#include "codegen/ir/ops.h"

#include "templates/common/arithmetic.h"
#include "templates/common/digamma.h"
#include "templates/common/quantile.h"

#define INFO(id, op_name, ...) [GS_OP_##id] = {#op_name, __VA_ARGS__},
const gs_op_info gs_ops[GS_OP_COUNT] = {GS_IR_OPS(INFO)};

#define UNARY(unused, id, name, function)                                                          \
  if (op == GS_OP_##id) return function(a);
#define BINARY(unused, id, name, function)                                                         \
  if (op == GS_OP_##id) return function(a, b);

double gs_op_evaluate_float(gs_op op, double a, double b) {
  GS_IR_MATH_1(UNARY, )
  GS_IR_MATH_2(BINARY, )
  switch (op) {
  case GS_OP_ADD: return a + b;
  case GS_OP_SUB: return a - b;
  case GS_OP_MUL: return a * b;
  case GS_OP_DIV: return a / b;
  case GS_OP_NEG: return -a;
  case GS_OP_MOD: return gs_float_mod(a, b);
  case GS_OP_REM: return fmod(a, b);
  case GS_OP_ABS: return fabs(a);
  default: return GS_NAN;
  }
}
