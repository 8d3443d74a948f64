// Statements, other than `for`.
#include "dsl/eval/eval.h"

static const gs_values NOTHING = {0};

void gs_declare(gs_eval *ev, const gs_variable *variable, gs_value value) {
  if (!ev->is_live) return;
  if (variable->is_to_be_closed && gs_may_be_true(value))
    gs_reject(ev, "a kernel cannot have the <close> variable '%s'; call its __close yourself",
              variable->name);
  if (!gs_is_library(variable->span.source)) gs_name(value, variable->name);
  gs_slot *slot = &ev->frame->slots[variable->slot];
  *slot = (gs_slot){.value = value};
  if (variable->is_captured || ev->frame->goto_loops > 0) {
    slot->cell = gs_new_lasting_cell(ev, variable->name, value);
    slot->cell->outlives_loop = ev->frame->goto_loops > 0;
  } else if (variable->is_assigned || value.kind == GS_CHOICE) { // a test can narrow a choice
    slot->cell = gs_new_cell(ev, variable->name, value);
  }
}

static void assign_variable(gs_eval *ev, const gs_variable *variable, gs_value value) {
  if (!ev->is_live) return;
  gs_cell *cell = gs_variable_cell(ev, variable);
  if (cell->is_read_only)
    gs_reject(ev,
              "a kernel cannot write to the captured variable '%s', which all samples share; "
              "declare it inside the function, or add to a reducer",
              variable->name);
  gs_name(value, variable->name);
  gs_assign(ev, cell, value);
}

static uint64_t tested_bit(const gs_variable *variable, int position) {
  return position < 64 ? (uint64_t)variable->is_tested << position : 0;
}

static void execute_assignment(gs_eval *ev, const gs_stat *statement) {
  gs_expr_list targets = statement->as.assign.targets;
  gs_value *objects = GS_NEW_ARRAY(ev->scratch, gs_value, 2 * targets.count);
  gs_value *keys = objects + targets.count;
  uint64_t tested = 0;
  for (int i = 0; i < targets.count; i++) {
    if (targets.items[i]->kind == GS_EXPR_VARIABLE)
      tested |= tested_bit(targets.items[i]->as.variable, i);
    if (targets.items[i]->kind != GS_EXPR_INDEX) continue;
    objects[i] = gs_evaluate(ev, targets.items[i]->as.index.object);
    keys[i] = gs_evaluate(ev, targets.items[i]->as.index.key);
  }
  gs_values values = gs_evaluate_list(ev, statement->as.assign.values, tested);
  if (targets.count == 1 && targets.items[0]->kind == GS_EXPR_INDEX) {
    objects[0] = gs_read_late(ev, targets.items[0]->as.index.object, objects[0]);
    keys[0] = gs_read_late(ev, targets.items[0]->as.index.key, keys[0]);
  }
  for (int i = targets.count - 1; i >= 0 && ev->is_live; i--) {
    const gs_expr *target = targets.items[i];
    gs_at(ev, target->span);
    if (target->kind == GS_EXPR_VARIABLE) {
      assign_variable(ev, target->as.variable, gs_nth(values, i));
      continue;
    }
    ev->operands[0] = target->as.index.object;
    gs_store(ev, objects[i], keys[i], gs_nth(values, i), false);
  }
}

static void execute_local(gs_eval *ev, const gs_stat *statement) {
  gs_variable_list variables = statement->as.local.variables;
  if (statement->kind == GS_STAT_LOCAL_FUNCTION) {
    gs_declare(ev, variables.items[0], gs_nil());
    assign_variable(ev, variables.items[0], gs_evaluate(ev, statement->as.local.values.items[0]));
    return;
  }
  uint64_t tested = 0;
  for (int i = 0; i < variables.count; i++) tested |= tested_bit(variables.items[i], i);
  gs_values values = gs_evaluate_list(ev, statement->as.local.values, tested);
  for (int i = 0; i < variables.count; i++) gs_declare(ev, variables.items[i], gs_nth(values, i));
}

static const gs_stat *elseif_of(const gs_stat *statement) {
  gs_block otherwise = statement->as.branch.otherwise;
  return otherwise.count == 1 && otherwise.items[0]->kind == GS_STAT_IF ? otherwise.items[0] : NULL;
}

static bool is_plain(gs_value leaf) {
  return !gs_is_table(leaf) && leaf.kind != GS_CLOSURE;
}

// A closure could have changed it since the test, and the next join would copy a table.
static void rule_out_nil(gs_eval *ev, const gs_expr *expr) {
  if (expr->kind != GS_EXPR_VARIABLE) return;
  gs_cell *cell = gs_variable_cell(ev, expr->as.variable);
  if (cell && cell->value.kind == GS_CHOICE && !cell->is_captured &&
      gs_all_leaves(cell->value, is_plain))
    gs_assign(ev, cell, gs_assume_passes(ev, cell->value, gs_is_not_nil));
}

// Where a condition has this truth, some of the variables in it cannot be nil.
static void learn_from(gs_eval *ev, const gs_expr *condition, bool truth) {
  if (!ev->is_live) return;
  while (condition->kind == GS_EXPR_PARENS) condition = condition->as.inner;
  if (truth) rule_out_nil(ev, condition);
  if (condition->kind != GS_EXPR_UNARY && condition->kind != GS_EXPR_BINARY) return;
  gs_operator kind = condition->as.operation.kind;
  const gs_expr *left = condition->as.operation.left;
  const gs_expr *right = condition->as.operation.right;
  if (kind == GS_OPERATOR_NOT) learn_from(ev, left, !truth);
  if (kind == (truth ? GS_OPERATOR_NE : GS_OPERATOR_EQ) && right->kind == GS_EXPR_NIL)
    rule_out_nil(ev, left);
  if (kind != (truth ? GS_OPERATOR_AND : GS_OPERATOR_OR)) return;
  learn_from(ev, left, truth);
  learn_from(ev, right, truth);
}

static void execute_if(gs_eval *ev, const gs_stat *statement) {
  gs_label done;
  gs_open_label(ev, &done);
  for (const gs_stat *clause = statement; clause && ev->is_live; clause = elseif_of(clause)) {
    gs_node *condition = gs_evaluate_condition(ev, clause->as.branch.condition);
    gs_at(ev, clause->span);
    if (ev->is_live && !gs_is_constant(condition)) {
      gs_mark fork = gs_begin_fork(ev, condition);
      learn_from(ev, clause->as.branch.condition, true);
      gs_execute(ev, clause->as.branch.then);
      gs_jump(ev, &done, NOTHING);
      gs_end_fork(ev, fork);
      learn_from(ev, clause->as.branch.condition, false);
    } else if (condition->integer) {
      gs_execute(ev, clause->as.branch.then);
      break;
    }
    if (!elseif_of(clause)) gs_execute(ev, clause->as.branch.otherwise);
  }
  gs_close_label(ev, &done, NOTHING);
}

void gs_open_loop(gs_eval *ev, gs_loop *loop, const gs_stat *statement) {
  gs_at(ev, statement->span);
  loop->span = ev->builder.span;
  gs_open_label(ev, &loop->exit);
  loop->exit.statement = statement;
}

static void conditional_turn(gs_eval *ev, gs_loop *loop) {
  const gs_stat *statement = loop->exit.statement;
  bool is_while = statement->kind == GS_STAT_WHILE;
  if (!is_while) gs_execute(ev, statement->as.loop.body);
  gs_node *condition = gs_evaluate_condition(ev, statement->as.loop.values.items[0]);
  gs_leave_loop_unless(ev, loop,
                       is_while ? condition : gs_ir_unary(&ev->builder, GS_OP_NOT, condition));
  if (!is_while) return;
  if (!gs_is_constant(condition)) learn_from(ev, statement->as.loop.values.items[0], true);
  gs_execute(ev, statement->as.loop.body);
}

static void execute_conditional_loop(gs_eval *ev, const gs_stat *statement) {
  gs_loop loop = {.turn = conditional_turn, .turns = GS_UNKNOWN_TURNS};
  gs_open_loop(ev, &loop, statement);
  gs_run_loop(ev, &loop);
  gs_close_label(ev, &loop.exit, NOTHING);
}

void gs_execute_statement(gs_eval *ev, const gs_stat *statement) {
  gs_at(ev, statement->span);
  gs_spend(ev);
  gs_level level = gs_level_of(ev->scratch);
  switch (statement->kind) {
  case GS_STAT_LOCAL:
  case GS_STAT_LOCAL_FUNCTION: execute_local(ev, statement); break;
  case GS_STAT_ASSIGN: execute_assignment(ev, statement); break;
  case GS_STAT_CALL: gs_evaluate_call(ev, statement->as.call, false); break;
  case GS_STAT_DO: gs_execute(ev, statement->as.block); break;
  case GS_STAT_IF: execute_if(ev, statement); break;
  case GS_STAT_WHILE:
  case GS_STAT_REPEAT: execute_conditional_loop(ev, statement); break;
  case GS_STAT_NUMERIC_FOR: gs_execute_numeric_for(ev, statement); break;
  case GS_STAT_GENERIC_FOR: gs_execute_generic_for(ev, statement); break;
  case GS_STAT_RETURN:
    gs_jump(ev, ev->frame->returns,
            gs_evaluate_list(ev, statement->as.results, ev->frame->is_tested));
    break;
  case GS_STAT_BREAK:
  case GS_STAT_GOTO: gs_execute_jump(ev, statement); break;
  case GS_STAT_LABEL: break;
  }
  if (ev->is_live) gs_release(ev->scratch, level); // else a label may be waiting for some values
}
