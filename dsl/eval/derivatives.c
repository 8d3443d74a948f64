// The primitives that mark values for passes/differentiate.c. gpusim/kernel/primitives.lua says
// what each means. In a kernel without derivatives they leave no trace.
#include "dsl/eval/eval.h"

static bool may_vary(const gs_eval *ev, gs_value value) {
  return ev->program->derivatives.count > 0 && !ev->is_combining && !gs_is_known(value);
}

static gs_node *mark(gs_eval *ev, gs_op op, gs_value scalar, bool is_float) {
  gs_values given = gs_one(ev, scalar);
  gs_type type = is_float ? gs_common_type(ev, given, true) : gs_scalar_type(ev, given);
  return gs_ir_emit(&ev->builder, op, op == GS_OP_HAS_DERIVATIVE ? GS_BOOL : type,
                    gs_to_node(ev, scalar, type), NULL);
}

static gs_values result(gs_eval *ev, gs_node *node) {
  return gs_one(ev, gs_from_node(ev, node));
}

gs_value gs_detached(gs_eval *ev, gs_value value) {
  if (!may_vary(ev, value)) return value;
  value = gs_resolve(ev, value);
  bool is_computed = gs_is_scalar(value) && !gs_is_known(value);
  return is_computed ? gs_from_node(ev, mark(ev, GS_OP_DETACH, value, false)) : value;
}

static gs_values primitive_detach(gs_eval *ev, gs_values arguments) {
  return gs_one(ev, gs_detached(ev, gs_nth(arguments, 0)));
}

static gs_value number_argument(gs_eval *ev, gs_values arguments, int index) {
  return gs_need_number(ev, gs_nth(arguments, index), "what has a derivative");
}

static gs_values primitive_has_derivative(gs_eval *ev, gs_values arguments) {
  if (!may_vary(ev, gs_nth(arguments, 0))) return gs_one(ev, gs_boolean(false));
  gs_value number = number_argument(ev, arguments, 0);
  return ev->is_live ? result(ev, mark(ev, GS_OP_HAS_DERIVATIVE, number, false)) : (gs_values){0};
}

static gs_values primitive_with_slope(gs_eval *ev, gs_values arguments) {
  if (!may_vary(ev, gs_nth(arguments, 1))) return gs_one(ev, gs_nth(arguments, 0));
  gs_value value = number_argument(ev, arguments, 0), x = number_argument(ev, arguments, 1);
  gs_value slope = number_argument(ev, arguments, 2);
  if (!ev->is_live) return (gs_values){0};
  gs_type type = gs_common_type(ev, GS_VALUES(ev, gs_is_known(value) ? x : value), true);
  gs_node *operands[3];
  operands[0] = gs_to_node(ev, value, type);
  operands[1] = gs_to_node(ev, x, type);
  operands[2] = gs_to_node(ev, slope, type);
  return result(ev, gs_ir_append(&ev->builder, gs_ir_new(&ev->builder, GS_OP_WITH_SLOPE, type,
                                                         operands[0], operands[1], operands[2])));
}

static gs_values primitive_score_term(gs_eval *ev, gs_values arguments) {
  gs_value log_p = number_argument(ev, arguments, 0);
  if (!ev->is_live) return (gs_values){0};
  gs_node *node = mark(ev, GS_OP_SCORE, log_p, true);
  node->slot = gs_may_be_true(gs_nth(arguments, 1)) ? GS_SCORE_OF_MODEL : GS_SCORE_OF_DRAW;
  return result(ev, node);
}

static gs_values primitive_derivative(gs_eval *ev, gs_values arguments) {
  gs_node *node = mark(ev, GS_OP_DERIVATIVE, arguments.items[0], true);
  node->slot = (int)arguments.items[1].integer - 1;
  node->integer = arguments.items[2].integer;
  return result(ev, node);
}

const gs_named_builtin gs_derivative_primitives[] = {
    {"detach", primitive_detach},         {"has_derivative", primitive_has_derivative},
    {"with_slope", primitive_with_slope}, {"score_term", primitive_score_term},
    {"derivative", primitive_derivative}, {0},
};
