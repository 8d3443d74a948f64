// The passes that change branches, loops and calls, and the verifier and pipeline around all
// passes.
#include "codegen/passes/pipeline.h"
#include "codegen/schedule/group.h"
#include "tests/unit/ir_sketch.h"

static gs_node *unknown_condition(sketch *s) {
  return pure(s, GS_OP_LT, unknown(s, GS_F64), real(s, 1));
}

// ---- restructure ----

static void decided_branches_and_checks_go(sketch *s) {
  gs_node *results[2];
  check(s, gs_ir_bool(&s->program, true));
  gs_node *failing = check(s, gs_ir_bool(&s->program, false));
  for (int holds = 0; holds < 2; holds++) {
    gs_node *branch = enter(s, GS_OP_IF, gs_ir_bool(&s->program, holds));
    results[holds] = observe(s, real(s, holds));
    finish(s);
    leave(s, branch);
  }
  gs_node *unreached = observe(s, real(s, 2));
  finish(s);
  run(s, gs_restructure);
  CHECK(!is_kept(s, results[0]) && is_kept(s, results[1]) && !is_kept(s, unreached));
  CHECK(count(s, GS_OP_IF) == 0 && only(s, GS_OP_CHECK) == failing);
}

// Observes `condition and op(x, y) or y`.
static gs_node *observe_choice(sketch *s, gs_node *condition, gs_op op, gs_node *x, gs_node *y) {
  gs_node *block = enter(s, GS_OP_BLOCK, NULL), *branch = enter(s, GS_OP_IF, condition);
  jump(s, block, op == GS_OP_UNIFORM ? draw(s) : pure(s, op, x, y), NULL);
  leave(s, branch);
  jump(s, block, y, NULL);
  leave(s, block);
  return observe(s, joined(s, block, y->type));
}

static void a_cheap_choice_becomes_a_select(sketch *s) {
  gs_node *condition = unknown_condition(s), *y = unknown(s, GS_F64);
  gs_node *result = observe_choice(s, condition, GS_OP_ADD, unknown(s, GS_F64), y);
  finish(s);
  run(s, gs_restructure);
  const gs_node *select = only(s, GS_OP_SELECT);
  const gs_node *test = gs_operand(select, 0);
  bool is_negated = test->op == GS_OP_NOT; // either way round is right
  CHECK(observed(result) == select && (is_negated ? gs_operand(test, 0) : test) == condition);
  CHECK(gs_operand(select, 1 + is_negated)->op == GS_OP_ADD);
  CHECK(gs_operand(select, 2 - is_negated) == y);
  CHECK_INT(count(s, GS_OP_IF) + count(s, GS_OP_BLOCK), 0);
}

static void a_draw_or_a_division_stays_under_its_condition(sketch *s) {
  gs_node *x = unknown(s, GS_F64), *n = unknown(s, GS_I64);
  observe_choice(s, unknown_condition(s), GS_OP_UNIFORM, x, x);
  observe_choice(s, unknown_condition(s), GS_OP_FLOOR_DIV, integer(s, 7), n);
  finish(s);
  run(s, gs_restructure);
  CHECK(count(s, GS_OP_SELECT) == 0 && count(s, GS_OP_IF) == 2);
}

static void a_branch_that_only_fails_becomes_a_check(sketch *s) {
  gs_node *x = unknown(s, GS_F64), *condition = pure(s, GS_OP_LT, x, real(s, 0));
  gs_node *branch = enter(s, GS_OP_IF, condition);
  new_site(s, false);
  int site = node(s, GS_OP_FAIL, GS_VOID, x, NULL)->slot = new_site(s, false);
  leave(s, branch);
  finish(s);
  run(s, gs_restructure);
  const gs_node *made = only(s, GS_OP_CHECK), *negation = gs_operand(made, 0);
  CHECK(made->slot == site && gs_operand(made, 1) == x);
  CHECK(negation->op == GS_OP_NOT && gs_operand(negation, 0) == condition); // NaN passes
}

static void a_loop_value_that_never_changes_is_its_first_value(sketch *s) {
  gs_node *x = unknown(s, GS_F64), *loop = enter(s, GS_OP_LOOP, x);
  GS_PUSH(&s->context, loop->operands, x);
  gs_node *fixed = joined(s, loop, GS_F64), *changing = joined(s, loop, GS_F64);
  gs_node *sum = pure(s, GS_OP_ADD, fixed, changing);
  jump(s, loop, fixed, sum);
  run(s, gs_restructure);
  CHECK(gs_operand(sum, 0) == x && gs_operand(sum, 1) == changing && loop->joined.count == 1);
}

static void a_loop_that_never_repeats_is_straight_code(sketch *s) {
  gs_node *block = enter(s, GS_OP_BLOCK, NULL), *loop = enter(s, GS_OP_LOOP, real(s, 3));
  jump(s, block, joined(s, loop, GS_F64), NULL);
  leave(s, block);
  gs_node *result = observe(s, joined(s, block, GS_F64));
  finish(s);
  run(s, gs_restructure);
  CHECK(observed(result) == real(s, 3) && all_nodes(s).count == 2);
}

// ---- close_loops and share_walk_results ----

typedef struct walk {
  gs_node *block, *place, *next, *exit;
} walk;

// repeat next = place + draw until next > 9
static walk random_walk(sketch *s) {
  gs_node *block = enter(s, GS_OP_BLOCK, NULL), *loop = enter(s, GS_OP_LOOP, real(s, 0));
  loop->is_walk = true;
  gs_node *place = joined(s, loop, GS_F64), *next = pure(s, GS_OP_ADD, place, draw(s));
  gs_node *exit = jump_if(s, pure(s, GS_OP_LT, real(s, 9), next), block, NULL);
  jump(s, loop, next, NULL);
  leave(s, block);
  return (walk){block, place, next, exit};
}

static void only_what_a_loop_computes_is_carried_out_of_it(sketch *s) {
  gs_node *before = draw(s);
  walk w = random_walk(s);
  gs_node *first = observe(s, w.next), *second = observe(s, w.next), *other = observe(s, before);
  finish(s);
  gs_close_loops(&s->program);
  verify(s);
  CHECK(w.block->joined.count == 1 && gs_operand(w.exit, 0) == w.next);
  CHECK(observed(first) == w.block->joined.items[0] && observed(second) == observed(first));
  CHECK(observed(other) == before);
}

static void a_result_takes_over_the_variable_of_the_state(sketch *s) {
  walk w = random_walk(s);
  gs_node *result = observe(s, w.next);
  finish(s);
  gs_share_walk_results(&s->program, 0);
  verify(s);
  CHECK(observed(result)->shares_with == w.place && gs_operand(w.exit, 0) == w.next);
}

static void a_state_that_is_read_later_keeps_its_variable(sketch *s) {
  walk w = random_walk(s);
  gs_node *step = pure(s, GS_OP_SUB, w.next, w.place);
  finish(s);
  gs_share_walk_results(&s->program, 0);
  CHECK(gs_operand(step, 0) == w.next && w.block->joined.count == 0);
}

// ---- outline_calls ----

static gs_node *observe_call(sketch *s, gs_op op, gs_node *argument) {
  gs_node *hidden = node(s, GS_OP_BARRIER, GS_F64, argument, NULL);
  gs_node *begin = node(s, GS_OP_BEGIN_CALL, GS_VOID, NULL, NULL);
  gs_node *value = pure(s, op, hidden, NULL);
  node(s, GS_OP_END_CALL, GS_VOID, NULL, NULL)->target = begin;
  return observe(s, value);
}

static void calls_share_a_function_only_if_their_code_is_the_same(sketch *s) {
  gs_node *x = unknown(s, GS_F64);
  const gs_node *results[] = {observe_call(s, GS_OP_SIN, x), NULL, NULL};
  results[1] = observe_call(s, GS_OP_SIN, real(s, 2));
  results[2] = observe_call(s, GS_OP_COS, x);
  finish(s);
  gs_outline_calls(&s->program);
  verify(s);
  const gs_node *calls[3];
  for (int i = 0; i < 3; i++) calls[i] = observed(results[i])->target;
  CHECK_INT(s->program.functions.count, 2);
  CHECK(calls[0]->slot == calls[1]->slot && calls[0]->slot != calls[2]->slot);
  CHECK(gs_operand(calls[0], 0) == x && gs_operand(calls[1], 0) == real(s, 2));
  CHECK_INT(all_nodes(s).count, 3 + 3 + 1); // calls, additions to the reducer, and the end
}

// ---- The verifier ----

static void the_verifier_refuses_a_value_from_one_branch(sketch *s) {
  gs_node *condition = unknown_condition(s);
  gs_node *block = enter(s, GS_OP_BLOCK, NULL);
  jump_if(s, condition, block, NULL);
  gs_node *value = draw(s);
  jump(s, block, NULL, NULL);
  leave(s, block);
  observe(s, value);
  finish(s);
  CHECK_CONTAINS(error_of(s, verify), "operands are computed before their use");
}

static void the_verifier_refuses_a_region_without_an_end(sketch *s) {
  draw(s);
  CHECK_CONTAINS(error_of(s, verify), "after the test");
  CHECK_CONTAINS(error_of(s, verify), "the last node of a region is final");
}

static void the_verifier_refuses_mixed_types(sketch *s) {
  pure(s, GS_OP_ADD, real(s, 1), integer(s, 1));
  finish(s);
  CHECK_CONTAINS(error_of(s, verify), "operands agree in type");
}

// ---- The pipeline ----

static void a_pipeline_stops_after_the_pass_that_is_named(sketch *s) {
  gs_node *unused = pure(s, GS_OP_SIN, unknown(s, GS_F64), NULL);
  gs_node *sum = pure(s, GS_OP_ADD, integer(s, 2), integer(s, 3)), *result = observe(s, sum);
  finish(s);
  gs_optimise_until(&s->program, false, gs_find_pass(&s->context, "evaluate"));
  CHECK(is_kept(s, unused) && observed(result) == sum);
  gs_optimise_until(&s->program, false, gs_find_pass(&s->context, "remove_dead_code"));
  CHECK(!is_kept(s, unused) && observed(result) == sum);
  gs_optimise_until(&s->program, false, gs_find_pass(&s->context, "simplify"));
  CHECK(observed(result) == integer(s, 5));
}

static void find_misspelt_pass(sketch *s) {
  gs_find_pass(&s->context, "simplfy");
}

static void a_pass_that_runs_again_has_a_number(sketch *s) {
  CHECK(gs_find_pass(&s->context, "simplify.2") > gs_find_pass(&s->context, "place_checks"));
  CHECK(gs_find_pass(&s->context, "simplify") < gs_find_pass(&s->context, "place_checks"));
  const char *error = error_of(s, find_misspelt_pass);
  CHECK_CONTAINS(error, "did you mean 'simplify'?");
  CHECK_CONTAINS(error, "place_checks, simplify.2, apply_ranges");
}

int main(void) {
  const sketch_test tests[] = {
      decided_branches_and_checks_go,
      a_cheap_choice_becomes_a_select,
      a_draw_or_a_division_stays_under_its_condition,
      a_branch_that_only_fails_becomes_a_check,
      a_loop_value_that_never_changes_is_its_first_value,
      a_loop_that_never_repeats_is_straight_code,
      only_what_a_loop_computes_is_carried_out_of_it,
      a_result_takes_over_the_variable_of_the_state,
      a_state_that_is_read_later_keeps_its_variable,
      calls_share_a_function_only_if_their_code_is_the_same,
      the_verifier_refuses_a_value_from_one_branch,
      the_verifier_refuses_a_region_without_an_end,
      the_verifier_refuses_mixed_types,
      a_pipeline_stops_after_the_pass_that_is_named,
      a_pass_that_runs_again_has_a_number,
  };
  run_tests(tests, GS_COUNT(tests));
  return 0;
}
