// Expressions, evaluated from left to right.
#include "dsl/eval/eval.h"

static gs_value evaluate(gs_eval *ev, const gs_expr *expr, bool is_tested);

static void begin_operation(gs_eval *ev, const gs_expr *expr, const gs_expr *first,
                            const gs_expr *second) {
  gs_at(ev, expr->span);
  ev->operands[0] = first;
  ev->operands[1] = second;
}

static bool is_operation(const gs_expr *expr, gs_operator kind) {
  return (expr->kind == GS_EXPR_BINARY || expr->kind == GS_EXPR_UNARY) &&
         expr->as.operation.kind == kind;
}

static void add_results(gs_eval *ev, const gs_expr *expr, bool is_last, bool is_tested,
                        gs_values *values) {
  if (is_last && (expr->kind == GS_EXPR_CALL || expr->kind == GS_EXPR_VARARG)) {
    gs_values results =
        expr->kind == GS_EXPR_CALL ? gs_evaluate_call(ev, expr, is_tested) : ev->frame->varargs;
    GS_EACH(result, results) GS_PUSH(ev->scratch, *values, gs_unpoisoned(ev, *result));
    return;
  }
  gs_value value = evaluate(ev, expr, is_tested);
  value.is_padding = false;
  GS_PUSH(ev->scratch, *values, value);
}

gs_values gs_evaluate_list(gs_eval *ev, gs_expr_list list, uint64_t tested) {
  gs_values values = {0};
  for (int i = 0; i < list.count; i++, tested >>= 1)
    add_results(ev, list.items[i], i == list.count - 1, tested & 1, &values);
  return values;
}

gs_value gs_read_late(gs_eval *ev, const gs_expr *operand, gs_value early) {
  while (operand->kind == GS_EXPR_PARENS) operand = operand->as.inner;
  bool is_local = operand->kind == GS_EXPR_VARIABLE &&
                  operand->as.variable->owner == ev->frame->closure->function;
  return is_local && ev->is_live ? gs_read_variable(ev, operand->as.variable) : early;
}

gs_values gs_evaluate_call(gs_eval *ev, const gs_expr *call, bool is_tested) {
  const gs_expr *method = call->as.call.method;
  gs_expr_list list = call->as.call.arguments;
  gs_value callee = gs_evaluate(ev, call->as.call.callee);
  gs_values arguments = {0};
  if (method) {
    GS_PUSH(ev->scratch, arguments, callee);
    gs_value name = gs_evaluate(ev, method);
    begin_operation(ev, call, call->as.call.callee, NULL);
    callee = gs_index(ev, callee, name, false);
    // Indexing has checked that the receiver is not nil.
    if (arguments.items[0].kind == GS_CHOICE)
      arguments.items[0] = gs_assume_passes(ev, arguments.items[0], gs_may_be_true);
  }
  for (int i = 0; i < list.count; i++)
    add_results(ev, list.items[i], i == list.count - 1, false, &arguments);
  begin_operation(ev, call, method ? method : call->as.call.callee, method);
  ev->is_call_tested = is_tested;
  gs_values results = gs_call(ev, callee, arguments);
  ev->is_call_tested = false;
  return results;
}

static int store_items(gs_eval *ev, gs_table *table, gs_values items, int first) {
  for (int i = first; i < items.count && ev->is_live; i++)
    gs_set_field(ev, table, gs_integer(i + 1), items.items[i]);
  return items.count;
}

// Lua stores positional items in batches, which shows where an item's own key names one of them.
static gs_value construct_table(gs_eval *ev, const gs_expr *expr) {
  enum { BATCH = 50 };
  gs_table *table = gs_new_table(ev);
  gs_values positional = {0};
  int stored = 0;
  GS_EACH(item, expr->as.table) {
    if (positional.count == stored + BATCH) stored = store_items(ev, table, positional, stored);
    if (!item->key) {
      add_results(ev, item->value, item == &GS_LAST(expr->as.table), false, &positional);
      continue;
    }
    gs_value key = gs_evaluate(ev, item->key);
    gs_value value = gs_evaluate(ev, item->value);
    begin_operation(ev, item->key, NULL, NULL);
    gs_store(ev, gs_table_value(table), key, value, true);
  }
  store_items(ev, table, positional, stored);
  return gs_table_value(table);
}

static gs_value with_known_truth(gs_eval *ev, gs_value value, bool truth) {
  if (gs_is_boolean(value)) return gs_boolean(truth);
  return value.kind == GS_CHOICE
             ? gs_assume_passes(ev, value, truth ? gs_may_be_true : gs_may_be_false)
             : value;
}

// Jumps to `done` with the value of `expr` if its truth is `truth`, and otherwise goes on. Taking
// `and` and `or` apart here means that `c and a or b` never has to join `false` with `a`.
static void jump_if_truth(gs_eval *ev, const gs_expr *expr, bool truth, gs_label *done,
                          bool keeps_value) {
  while (expr->kind == GS_EXPR_PARENS && expr->as.inner->kind == GS_EXPR_BINARY)
    expr = expr->as.inner;
  if (!ev->is_live) return;
  gs_spend(ev);
  if (is_operation(expr, truth ? GS_OPERATOR_OR : GS_OPERATOR_AND)) {
    jump_if_truth(ev, expr->as.operation.left, truth, done, keeps_value);
    jump_if_truth(ev, expr->as.operation.right, truth, done, keeps_value);
  } else if (is_operation(expr, truth ? GS_OPERATOR_AND : GS_OPERATOR_OR)) {
    gs_label skip;
    gs_open_label(ev, &skip);
    gs_node *left = gs_evaluate_condition(ev, expr->as.operation.left);
    gs_jump_if(ev, truth ? gs_ir_unary(&ev->builder, GS_OP_NOT, left) : left, &skip,
               (gs_values){0});
    jump_if_truth(ev, expr->as.operation.right, truth, done, keeps_value);
    gs_close_label(ev, &skip, (gs_values){0});
  } else {
    gs_value value = evaluate(ev, expr, true);
    gs_node *is_true = gs_truth(ev, value);
    gs_values carried =
        gs_one(ev, keeps_value ? with_known_truth(ev, value, truth) : gs_boolean(truth));
    gs_jump_if(ev, truth ? is_true : gs_ir_unary(&ev->builder, GS_OP_NOT, is_true), done, carried);
  }
}

static gs_value short_circuit(gs_eval *ev, const gs_expr *expr, bool keeps_value, bool is_tested) {
  gs_label done;
  gs_open_label(ev, &done);
  jump_if_truth(ev, expr->as.operation.left, is_operation(expr, GS_OPERATOR_OR), &done,
                keeps_value);
  const gs_expr *right = expr->as.operation.right;
  gs_value last = keeps_value ? evaluate(ev, right, is_tested)
                              : gs_from_node(ev, gs_evaluate_condition(ev, right));
  gs_value value = gs_nth(gs_close_label(ev, &done, gs_one(ev, last)), 0);
  gs_at(ev, expr->span);
  return gs_unpoisoned(ev, value);
}

gs_node *gs_evaluate_condition(gs_eval *ev, const gs_expr *expr) {
  while (expr->kind == GS_EXPR_PARENS) expr = expr->as.inner;
  bool is_logical =
      ev->is_live && (is_operation(expr, GS_OPERATOR_AND) || is_operation(expr, GS_OPERATOR_OR));
  return gs_truth(ev, is_logical ? short_circuit(ev, expr, false, true) : evaluate(ev, expr, true));
}

static gs_value evaluate_operation(gs_eval *ev, const gs_expr *expr, bool is_tested) {
  gs_operator kind = expr->as.operation.kind;
  const gs_expr *left = expr->as.operation.left;
  const gs_expr *right = expr->as.operation.right;
  if (kind == GS_OPERATOR_AND || kind == GS_OPERATOR_OR)
    return short_circuit(ev, expr, true, is_tested);
  bool compares = kind == GS_OPERATOR_EQ || kind == GS_OPERATOR_NE;
  gs_value a = kind == GS_OPERATOR_NOT ? gs_from_node(ev, gs_evaluate_condition(ev, left))
                                       : evaluate(ev, left, compares && right->kind == GS_EXPR_NIL);
  gs_value b = right ? evaluate(ev, right, compares && left->kind == GS_EXPR_NIL) : a;
  if (right && kind != GS_OPERATOR_CONCAT) a = gs_read_late(ev, left, a);
  bool is_mirrored = kind == GS_OPERATOR_GT || kind == GS_OPERATOR_GE;
  begin_operation(ev, expr, is_mirrored ? right : left, is_mirrored ? left : right);
  return gs_unpoisoned(ev, gs_operate(ev, kind, a, b));
}

static gs_value evaluate_index(gs_eval *ev, const gs_expr *expr, bool is_tested) {
  gs_value object = gs_evaluate(ev, expr->as.index.object);
  gs_value key = gs_evaluate(ev, expr->as.index.key);
  object = gs_read_late(ev, expr->as.index.object, object);
  begin_operation(ev, expr, expr->as.index.object, NULL);
  return gs_unpoisoned(ev, gs_index(ev, object, key, is_tested));
}

// `is_tested` says that the code asks whether the value is nil.
static gs_value evaluate(gs_eval *ev, const gs_expr *expr, bool is_tested) {
  if (!ev->is_live) return gs_nil();
  gs_at(ev, expr->span);
  gs_spend(ev);
  switch (expr->kind) {
  case GS_EXPR_TRUE:
  case GS_EXPR_FALSE: return gs_boolean(expr->kind == GS_EXPR_TRUE);
  case GS_EXPR_INTEGER: return gs_integer(expr->as.integer);
  case GS_EXPR_FLOAT: return gs_float(expr->as.number);
  case GS_EXPR_STRING: return gs_literal(ev, expr->as.string.bytes, expr->as.string.length);
  case GS_EXPR_VARARG: return gs_nth(ev->frame->varargs, 0);
  case GS_EXPR_VARIABLE: return gs_read_variable(ev, expr->as.variable);
  case GS_EXPR_INDEX: return evaluate_index(ev, expr, is_tested);
  case GS_EXPR_CALL: return gs_unpoisoned(ev, gs_nth(gs_evaluate_call(ev, expr, is_tested), 0));
  case GS_EXPR_FUNCTION: return gs_make_closure(ev, expr->as.function);
  case GS_EXPR_TABLE: return construct_table(ev, expr);
  case GS_EXPR_UNARY:
  case GS_EXPR_BINARY: return evaluate_operation(ev, expr, is_tested);
  case GS_EXPR_PARENS: return evaluate(ev, expr->as.inner, is_tested);
  default: return gs_nil();
  }
}

gs_value gs_evaluate(gs_eval *ev, const gs_expr *expr) {
  return evaluate(ev, expr, false);
}
