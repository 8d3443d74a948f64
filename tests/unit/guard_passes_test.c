// The passes that add, drop or refuse checks, and those that only look at a program.
#include "tests/unit/ir_sketch.h"

// The value of a condition on `input`, by C's own arithmetic.
static double value_at(const gs_node *value, const gs_node *const *inputs, const double *numbers) {
  for (int i = 0; inputs[i]; i++) // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.UndefReturn)
    if (value == inputs[i]) return numbers[i];
  if (gs_is_constant(value))
    return gs_is_float(value->type) ? value->number : (double)value->integer;
  double a = value_at(gs_operand(value, 0), inputs, numbers);
  double b = value_at(GS_LAST(value->operands), inputs, numbers);
  switch (value->op) {
  case GS_OP_NOT: return a == 0;
  case GS_OP_AND: return a != 0 && b != 0;
  case GS_OP_OR: return a != 0 || b != 0;
  case GS_OP_EQ: return a == b;
  case GS_OP_LT: return a < b;
  case GS_OP_LE: return a <= b;
  case GS_OP_ADD: return a + b;
  case GS_OP_MUL: return a * b;
  default: check_fail(__FILE__, __LINE__, "unexpected %s", gs_ops[value->op].name);
  }
}

static bool passes_at(const gs_node *guard, const gs_node *input, double number) {
  return value_at(gs_operand(guard, 0), (const gs_node *[]){input, NULL}, &number) != 0;
}

// ---- place_checks and drop_assumptions ----

static void a_conversion_gets_a_check_for_the_integers_range(sketch *s) {
  gs_node *x = unknown(s, GS_F64), *conversion = node(s, GS_OP_TO_INT, GS_I64, x, NULL);
  new_site(s, false);
  conversion->slot = new_site(s, false);
  finish(s);
  run(s, gs_place_checks);
  const gs_node *guard = only(s, GS_OP_CHECK);
  CHECK(position(s, guard) < position(s, conversion) && guard->slot == conversion->slot);
  CHECK(passes_at(guard, x, -0x1p63) && passes_at(guard, x, nextafter(0x1p63, 0)));
  CHECK(!passes_at(guard, x, 0x1p63) && !passes_at(guard, x, nextafter(-0x1p63, -INFINITY)));
  CHECK(!passes_at(guard, x, NAN));
}

static void unchecked_keeps_only_essential_checks(sketch *s) {
  s->program.unchecked = true;
  gs_node *x = unknown(s, GS_F64);
  node(s, GS_OP_TO_INT, GS_I64, x, NULL);
  gs_node *branch = enter(s, GS_OP_IF, pure(s, GS_OP_LT, x, real(s, 3)));
  gs_node *ordinary = check(s, pure(s, GS_OP_LT, x, real(s, 1)));
  gs_node *essential = check(s, pure(s, GS_OP_LT, x, real(s, 2)));
  essential->slot = new_site(s, true);
  finish(s);
  leave(s, branch);
  finish(s);
  run(s, gs_place_checks);
  CHECK(only(s, GS_OP_ASSUME) == ordinary && only(s, GS_OP_CHECK) == essential);
  int size = all_nodes(s).count;
  run(s, gs_drop_assumptions);
  CHECK(!is_kept(s, ordinary) && all_nodes(s).count == size - 1);
}

// ---- place_nan_traps ----

static gs_node *trapped_difference(sketch *s, gs_node *a, gs_node *b) {
  s->program.traps_nan = true;
  gs_node *difference = pure(s, GS_OP_SUB, a, b);
  gs_ir_append(&s->builder, gs_ir_new(&s->builder, GS_OP_TRAP_NAN, GS_VOID, difference, a, b));
  return difference;
}

static void a_trap_fails_only_where_a_nan_is_new(sketch *s) {
  gs_node *a = unknown(s, GS_F64), *b = unknown(s, GS_F64);
  const gs_node *inputs[] = {trapped_difference(s, a, b), a, b, NULL};
  finish(s);
  run(s, gs_place_nan_traps);
  const gs_node *condition = gs_operand(only(s, GS_OP_CHECK), 0);
  CHECK(value_at(condition, inputs, (double[]){NAN, INFINITY, INFINITY}) == 0);
  CHECK(value_at(condition, inputs, (double[]){1, 3, 2}) == 1);
  CHECK(value_at(condition, inputs, (double[]){NAN, NAN, 2}) == 1);
  CHECK(value_at(condition, inputs, (double[]){NAN, 3, NAN}) == 1);
}

static void many_traps_share_one_report_before_the_next_effect(sketch *s) {
  enum { TRAPS = 1000 };
  gs_node *value = unknown(s, GS_F64);
  for (int i = 0; i < TRAPS; i++) value = trapped_difference(s, value, real(s, 1));
  gs_node *result = observe(s, value);
  finish(s);
  run(s, gs_place_nan_traps);
  CHECK(count(s, GS_OP_TRAP_NAN) == TRAPS && count(s, GS_OP_CHECK) == 0);
  CHECK_INT(position(s, only(s, GS_OP_REPORT_NAN)), position(s, result) - 1);
}

// ---- guard_against_races ----

// Stores into a new array of results, at an index from 0.
static gs_node *store_result(sketch *s, gs_node *index, gs_node *value) {
  static const int64_t shape[] = {1000};
  static const gs_ir_access access = {.site.calls = ""};
  s->program.row_limit = shape[0];
  int slot = new_array(s, shape[0], true);
  gs_ir_array *array = &s->program.arrays.items[slot];
  array->result_name = "cells";
  array->rank = array->field_count = 1;
  array->shape = shape;
  gs_node *offset = pure(s, GS_OP_MUL, index, integer(s, 8));
  gs_node *store = gs_ir_new(&s->builder, GS_OP_STORE, GS_VOID, offset, value, index);
  store->slot = slot;
  store->access = &access;
  return gs_ir_append(&s->builder, store);
}

static bool is_watched(const sketch *s, const gs_node *store) {
  return s->program.arrays.items[store->slot].is_watched;
}

static void only_cells_that_samples_may_share_are_watched(sketch *s) {
  gs_node *half = pure(s, GS_OP_FLOOR_DIV, row(s), integer(s, 2));
  gs_node *own = store_result(s, row(s), draw(s)), *flag = store_result(s, half, real(s, 1));
  gs_node *shared = store_result(s, half, draw(s));
  finish(s);
  gs_guard_against_races(&s->program);
  verify(s);
  CHECK(!is_watched(s, own) && !is_watched(s, flag) && is_watched(s, shared));
  const gs_node *claim = only(s, GS_OP_CLAIM), *guard = only(s, GS_OP_CHECK);
  CHECK(claim->slot == shared->slot && gs_operand(guard, 0) == claim);
  CHECK_INT(position(s, guard), position(s, shared) - 1);
  CHECK_INT(s->program.shadow_count, 1000);
}

static void lanes_of_one_row_may_share_its_cell(sketch *s) {
  s->program.lanes = 2;
  gs_node *store = store_result(s, row(s), draw(s));
  finish(s);
  gs_guard_against_races(&s->program);
  CHECK(is_watched(s, store));
}

// ---- begin_logs ----

static void a_sample_begins_its_log_only_if_it_prints(sketch *s) {
  s->program.lanes = 4;
  gs_node *first = draw(s);
  finish(s);
  gs_begin_logs(&s->program);
  CHECK_INT(all_nodes(s).count, 2);
  GS_PUSH(&s->context, s->program.pieces, (gs_ir_piece){"x", 1, GS_VOID});
  gs_begin_logs(&s->program);
  verify(s);
  const gs_node *begin = only(s, GS_OP_BEGIN_LOG);
  const gs_node *inputs[] = {row(s), gs_ir_input(&s->program, GS_OP_LANE, GS_I64, 0), NULL};
  CHECK(position(s, begin) < position(s, first));
  CHECK(value_at(gs_operand(begin, 0), inputs, (double[]){5, 3}) == 5 * 4 + 3);
}

// ---- Passes that only look ----

static void require_exact_combines(sketch *s) {
  gs_require_exact_combines(&s->program);
}

// Makes the body a reducer's combine, which returns a < b and op(a, b) or a.
static const char *refusal_of_combine(sketch *s, gs_op op, gs_type type) {
  gs_node *a = gs_ir_input(&s->program, GS_OP_ARGUMENT, type, 0);
  gs_node *b = gs_ir_input(&s->program, GS_OP_ARGUMENT, type, 1);
  *s->program.body = (gs_region){0};
  gs_node *is_less = pure(s, GS_OP_LT, a, b), *value = pure(s, op, a, op == GS_OP_NEG ? NULL : b);
  node(s, GS_OP_RETURN, GS_VOID, gs_ir_select(&s->builder, is_less, value, a), NULL);
  s->program.reducers.count = 0;
  GS_PUSH(&s->context, s->program.reducers,
          (gs_ir_reducer){.name = "own", .combine = s->program.body});
  return error_of(s, require_exact_combines);
}

static void only_a_combine_that_rounds_is_not_reproducible(sketch *s) {
  CHECK(!refusal_of_combine(s, GS_OP_NEG, GS_F64) && !refusal_of_combine(s, GS_OP_ADD, GS_I64));
  CHECK_CONTAINS(refusal_of_combine(s, GS_OP_ADD, GS_F64), "'own' cannot be reproducible");
}

static void a_param_in_a_check_alone_has_no_say(sketch *s) {
  check(s, pure(s, GS_OP_LT, draw(s), unknown(s, GS_F64)));
  observe(s, draw(s));
  finish(s);
  CHECK(!gs_param_reaches_reducers(&s->program, 0));
}

static void a_param_that_decides_whether_to_add_has_a_say(sketch *s) {
  gs_node *branch = enter(s, GS_OP_IF, pure(s, GS_OP_LT, draw(s), unknown(s, GS_F64)));
  observe(s, real(s, 1));
  finish(s);
  leave(s, branch);
  finish(s);
  CHECK(gs_param_reaches_reducers(&s->program, 0));
}

int main(void) {
  const sketch_test tests[] = {
      a_conversion_gets_a_check_for_the_integers_range,
      unchecked_keeps_only_essential_checks,
      a_trap_fails_only_where_a_nan_is_new,
      many_traps_share_one_report_before_the_next_effect,
      only_cells_that_samples_may_share_are_watched,
      lanes_of_one_row_may_share_its_cell,
      a_sample_begins_its_log_only_if_it_prints,
      only_a_combine_that_rounds_is_not_reproducible,
      a_param_in_a_check_alone_has_no_say,
      a_param_that_decides_whether_to_add_has_a_say,
  };
  run_tests(tests, GS_COUNT(tests));
  return 0;
}
